/* Races on a folder, and on a file that a failed command named but never opened. */
#include "analysis/jobs/failures.h"
#include "analysis/races/search.h"
#include "base/arrays.h"
#include "base/order.h"

#include <string.h>

struct making {
    int64_t ts_ns;
    uint32_t job;
    uint8_t op; /* enum file_op: MKDIR, or the RENAME or SYMLINK that put it there */
};

struct folders {
    struct race_search *search;
    GHashTable *made;   /* path -> GArray of struct making, in order of time */
    GArray *maker_ends; /* int64_t, ascending: the ends of the jobs that can make a folder */
    bool *can_make;     /* by job */
};

DEFINE_ORDER(by_time, struct making, ts_ns, ASCENDING)

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void sort_makings(void *path, void *makings, void *data)
{
    (void)path, (void)data;
    g_array_sort(makings, by_time);
}

/* Returns the path at which @access put a folder, or a link that may lead to one; or 0. */
static uint32_t folder_made_by(const struct file_access *access)
{
    if (access->op == FILE_SYMLINK || (access->op == FILE_RENAME && access->flags & FILE_DIRECTORY))
        return access->to;
    return access->op == FILE_MKDIR ? access->path : 0;
}

/* Also lists, in @failures, each struct race that is a failed attempt to create a file. */
static void survey(const struct folders *folders, GArray *failures)
{
    const struct jobs *jobs = folders->search->jobs;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        uint32_t job = jobs->job_of[id];
        FOR_ACCESSES (access, &jobs->recording->processes[id]) {
            if (job && access->op == FILE_MISS && access->flags == FILE_CREATED)
                g_array_append_val(
                    failures,
                    ((struct race){.path = access->path, .job = job, .ts_ns = access->ts_ns}));
            uint32_t folder = folder_made_by(access);
            if (!folder)
                continue;
            GArray *makings = g_hash_table_lookup(folders->made, GUINT_TO_POINTER(folder));
            if (!makings) {
                makings = g_array_new(FALSE, FALSE, sizeof(struct making));
                g_hash_table_insert(folders->made, GUINT_TO_POINTER(folder), makings);
            }
            g_array_append_val(makings, ((struct making){access->ts_ns, job, access->op}));
        }
    }
    g_hash_table_foreach(folders->made, sort_makings, NULL);
    for (uint32_t id = 1; g_hash_table_size(folders->made) && id <= jobs->count; id++)
        if ((folders->can_make[id] = job_can_make_folders(jobs, &jobs->jobs[id])))
            g_array_append_val(folders->maker_ends, jobs->jobs[id].end_ns);
    g_array_sort(folders->maker_ends, by_value);
}

/* Returns the last making of @folder up to @ts_ns, or with @after the first one since; or NULL. */
static const struct making *find_making(const struct folders *folders, uint32_t folder,
                                        int64_t ts_ns, bool after)
{
    const GArray *makings = g_hash_table_lookup(folders->made, GUINT_TO_POINTER(folder));
    if (!makings)
        return NULL;
    const struct making *all = (const struct making *)makings->data;
    size_t count = order_count_until(&all->ts_ns, sizeof *all, makings->len, ts_ns);
    if (after)
        return count < makings->len ? &all[count] : NULL;
    return count ? &all[count - 1] : NULL;
}

static bool was_unordered(struct race_search *search, uint32_t job, uint32_t maker)
{
    const struct job *a = race_search_job(search, job), *b = race_search_job(search, maker);
    return maker && (race_order_overlap(search, a, b) || race_order_failed_before(search, a, b));
}

/* Looks for the folder, at or above @path, that was not yet there for @job at @ts_ns. A job that
 * @only_looked there would have found nothing in a new, empty folder either. */
static void check_absent_folder(const struct folders *folders, uint32_t job, const char *path,
                                int64_t ts_ns, bool only_looked)
{
    struct race_search *search = folders->search;
    g_autofree char *name = g_strdup(path);
    for (char *slash = name + strlen(name); slash && slash > name; slash = strrchr(name, '/')) {
        *slash = '\0';
        uint32_t folder = string_table_find(search->jobs->paths, name);
        const struct making *making = find_making(folders, folder, ts_ns, true);
        if (making && (!only_looked || making->op == FILE_SYMLINK) &&
            !find_making(folders, folder, ts_ns, false) &&
            was_unordered(search, job, making->job)) {
            /* mkdir cannot stand in for a link, or for a folder that comes whole. */
            enum race_kind kind = making->op == FILE_MKDIR ? RACE_NO_FOLDER : RACE_TOO_EARLY;
            race_search_add(search, (struct race){kind, folder, job, making->job, .verb = "needed",
                                                  .ts_ns = ts_ns, .other_ns = making->ts_ns});
            return;
        }
    }
}

/* Without -p, mkdir fails if another job has just made the folder. */
static bool check_second_mkdir(const struct folders *folders, const struct process *process,
                               uint32_t folder)
{
    struct race_search *search = folders->search;
    const struct job *job = race_search_job(search, search->jobs->job_of[process->id]);
    const struct making *making = find_making(folders, folder, process->end_ns, false);
    if (!tool_is(search->jobs->programs[process->id].tool, "mkdir") || !making || !making->job ||
        !race_order_overlap(search, job, race_search_job(search, making->job)))
        return false;
    race_search_add(search, (struct race){RACE_SAME_FOLDER, folder, job->id, making->job,
                                          .verb = "tried to make", .ts_ns = process->start_ns,
                                          .other_ns = making->ts_ns});
    return true;
}

/* cp, mv, cd and test fail on a missing file without ever opening it. */
static void check_word(const struct folders *folders, const struct process *process,
                       const char *word)
{
    struct race_search *search = folders->search;
    uint32_t job = search->jobs->job_of[process->id], count;
    if (!*word || *word == '-' || !process->cwd)
        return;
    g_autofree char *text =
        g_canonicalize_filename(word, recording_path(search->recording, process->cwd));
    uint32_t path = string_table_find(search->jobs->paths, text);
    if (check_second_mkdir(folders, process, path))
        return;
    check_absent_folder(folders, job, text, process->start_ns, false);
    const struct file_change *made = file_history_changes(search->history, path, &count);
    if (count && search->may_race[path] && made->version && made->ts_ns > process->start_ns &&
        (made->op != FILE_WRITE || made->version->flags & FILE_CREATED) &&
        was_unordered(search, job, made->job))
        race_search_add(search,
                        (struct race){RACE_TOO_EARLY, path, job, made->job, .verb = "needed",
                                      .ts_ns = process->start_ns, .other_ns = made->ts_ns});
}

/* ln and install fail if another job has just made the name that they are to make. */
static bool check_second_maker(struct race_search *search, const struct program *program)
{
    const struct process *process = program->process;
    guint count = g_strv_length(program_args(program));
    if (!count || !process->cwd ||
        !(tool_is(program->tool, "ln") || tool_is(program->tool, "install")))
        return false;
    g_autofree char *text = g_canonicalize_filename(
        program_args(program)[count - 1], recording_path(search->recording, process->cwd));
    uint32_t path = string_table_find(search->jobs->paths, text);
    const struct job *job = race_search_job(search, search->jobs->job_of[process->id]);
    const struct file_change *made = file_history_at(search->history, path, job->end_ns);
    if (!search->may_race[path] || !made || !made->version || !made->job ||
        !race_order_overlap(search, job, race_search_job(search, made->job)))
        return false;
    race_search_add(search,
                    (struct race){RACE_SAME_FILE, path, job->id, made->job, .verb = "tried to make",
                                  .ts_ns = process->start_ns, .other_ns = made->ts_ns});
    return true;
}

static bool has_failed_child(const struct recording *recording, const struct process *process)
{
    for (uint32_t id = process->first_child; id; id = recording->processes[id].next_sibling)
        if (process_exit_code(recording_last_exec(recording, id)) > 0)
            return true;
    return false;
}

/* A compiler opens all that it needs, and is given folders that need not exist. */
static void check_failed_command(const struct folders *folders, const struct process *process)
{
    const struct program *program = &folders->search->jobs->programs[process->id];
    if (process_exit_code(process) <= 0 || !process->execed || program_is_toolchain(program) ||
        has_failed_child(folders->search->recording, process) ||
        check_second_maker(folders->search, program))
        return;
    const char *recipe = program_recipe(program);
    g_auto(GStrv) words =
        recipe ? g_strsplit_set(recipe, " \t\n;&|()<>\"'", -1) : g_strdupv(program_args(program));
    for (char **word = words; *word; word++) {
        if (recipe && strstr(*word, "mkdir")) /* it might have made the rest itself */
            return;
        /* A shell fails by itself at cd or test, and its other words may not have been reached. */
        if (!recipe || (word > words &&
                        g_strv_contains(WORDS("cd", "-d", "-e", "-f", "-r", "-s", "-x"), word[-1])))
            check_word(folders, process, *word);
    }
}

/* A script may ignore that a copy failed, but other commands fail as a way to answer a question. */
static void check_failed_job(const struct folders *folders, const struct job *job)
{
    const struct jobs *jobs = folders->search->jobs;
    bool stopped_build = jobs->recording->end.exit_code && job_failed(jobs, job);
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        if (stopped_build || tool_has(jobs->programs[process->id].tool, TOOL_MAKES_LAST_ARGUMENT))
            check_failed_command(folders, process);
        if (!stopped_build || process_exit_code(process) <= 0)
            continue;
        FOR_ACCESSES (access, process)
            if (access->op == FILE_MISS || access->op == FILE_EXEC_MISS)
                check_absent_folder(folders, job->id, jobs_path(jobs, access->path), access->ts_ns,
                                    true);
    }
}

/* Whether nothing that @job could have waited for can have seen the folder of @making. */
static bool was_lucky(const struct folders *folders, const struct job *job,
                      const struct making *making)
{
    const struct race_search *search = folders->search;
    if (!making->job || folders->can_make[job->id] ||
        !race_order_overlap(search, job, race_search_job(search, making->job)))
        return false;
    if (job->start_ns < making->ts_ns)
        return true;
    /* Ninja makes the folders of outputs itself, and a make that started later may have looked. */
    const int64_t *ends = (const int64_t *)folders->maker_ends->data;
    guint count = folders->maker_ends->len;
    return tool_has(search->jobs->programs[job->driver].tool, TOOL_WORKS_IN_PASSES) &&
           search->recording->processes[job->driver].start_ns < making->ts_ns &&
           order_count_until(ends, sizeof *ends, count, making->ts_ns) ==
               order_count_until(ends, sizeof *ends, count, job->start_ns);
}

static void check_new_file(const struct folders *folders, uint32_t path)
{
    struct race_search *search = folders->search;
    uint32_t count;
    const struct file_change *made = file_history_changes(search->history, path, &count);
    if (!search->may_race[path] || !made->job || !made->version || folders->can_make[made->job])
        return;
    g_autofree char *name = g_path_get_dirname(jobs_path(search->jobs, path));
    uint32_t folder = string_table_find(search->jobs->paths, name);
    const struct making *making = find_making(folders, folder, made->ts_ns, false);
    if (making && making->op == FILE_MKDIR &&
        was_lucky(folders, race_search_job(search, made->job), making))
        race_search_add(search, (struct race){RACE_FOLDER_WON, folder, made->job, making->job,
                                              .verb = "wrote into", .ts_ns = made->ts_ns,
                                              .other_ns = making->ts_ns});
}

void races_in_folders(struct race_search *search)
{
    const struct jobs *jobs = search->jobs;
    g_autoptr(GHashTable) made =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) maker_ends = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) failures = g_array_new(FALSE, FALSE, sizeof(struct race));
    g_autofree bool *can_make = g_new0(bool, jobs->count + 1);
    const struct folders folders = {search, made, maker_ends, can_make};
    survey(&folders, failures);
    /* A program that meets a missing folder may well make it and try again. */
    FOR_ROWS (const struct race, failure, failures)
        if (!can_make[failure->job] || job_failed(jobs, &jobs->jobs[failure->job]))
            check_absent_folder(&folders, failure->job, jobs_path(jobs, failure->path),
                                failure->ts_ns, false);
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (job_exit_code(jobs, &jobs->jobs[id]) > 0)
            check_failed_job(&folders, &jobs->jobs[id]);
    for (uint32_t path = 1; g_hash_table_size(made) && path < string_table_end(jobs->paths); path++)
        check_new_file(&folders, path);
}
