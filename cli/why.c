/* Explains one file or job: where it came from, who used it, and why it started when it did. */
#include "analysis/build.h"
#include "analysis/jobs/redirection.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "cli/path_argument.h"
#include "render/page.h"
#include "render/terminal.h"

#include <string.h>
#include <unistd.h>

enum {
    MAX_LINES = 20,   /* of one list, without --all */
    MAX_SUBJECTS = 5, /* files or jobs that one word names, likewise */
    LABEL_WIDTH = 12,
};

struct explainer {
    const struct build *build;
    const struct graph *graph;
    const struct recording *recording;
    FILE *out;
    bool all;
    bool *is_explained; /* by job */
    guint sections;
    const char *label; /* of the list being printed */
    guint lines;       /* in it so far, shown or not */
};

G_GNUC_PRINTF(2, 3) static void heading(struct explainer *why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *safe = terminal_printable(raw);
    bool bold = terminal_wants_colour(why->out);
    fprintf(why->out, "%s%s%s%s\n", why->sections++ ? "\n" : "", bold ? BOLD : "", safe,
            bold ? STYLE_END : "");
}

/* Ends the current list, and makes @label that of the next. An empty list is not printed. */
static void list(struct explainer *why, const char *label)
{
    if (!why->all && why->lines > MAX_LINES)
        fprintf(why->out, "  %*s and %u more (--all lists them)\n", LABEL_WIDTH, "",
                why->lines - MAX_LINES);
    why->label = label;
    why->lines = 0;
}

G_GNUC_PRINTF(2, 3) static void item(struct explainer *why, const char *format, ...)
{
    if (why->lines++ >= MAX_LINES && !why->all)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    /* In a pipe an item stays one line, for grep. */
    int columns = isatty(fileno(why->out)) ? terminal_columns(why->out) : G_MAXINT;
    g_autofree char *safe = terminal_wrap(raw, LABEL_WIDTH + 3, columns);
    fprintf(why->out, "  %-*s %s\n", LABEL_WIDTH, why->lines == 1 ? why->label : "", safe);
}

static char *job_title(const struct explainer *why, uint32_t job)
{
    return g_strdup_printf("%s (job %u)", why->graph->jobs->jobs[job].name, job);
}

static char *actor_title(const struct explainer *why, uint32_t job, uint32_t process)
{
    if (job)
        return job_title(why, job);
    return g_strdup_printf("%s (pid %d)", why->graph->jobs->programs[process].name,
                           why->recording->processes[process].pid);
}

static void list_jobs(struct explainer *why, const char *label, const GArray *ids)
{
    list(why, label);
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *title = job_title(why, g_array_index(ids, uint32_t, i));
        item(why, "%s", title);
    }
}

static void explain_readiness(struct explainer *why, const struct job *job)
{
    const struct graph_node *node = &why->graph->nodes[job->id];
    struct short_text ready = units_duration(node->ready_ns);
    if (!node->last_awaited) {
        item(why, "ready at %s: it waited for no other job", ready.text);
        return;
    }
    g_autofree char *awaited = job_title(why, node->last_awaited);
    for (guint i = 0; i < node->needs->len; i++) {
        const struct need *need = &g_array_index(node->needs, struct need, i);
        if (need->job == node->last_awaited) {
            item(why, "ready at %s: it waited for %s to make %s", ready.text, awaited,
                 jobs_short_path(why->graph->jobs, need->path));
            return;
        }
    }
    item(why, "ready at %s: its parent ran it after %s", ready.text, awaited);
}

static void explain_start(struct explainer *why, const struct job *job)
{
    const struct jobs *jobs = why->graph->jobs;
    const struct step_graph *steps = why->graph->steps;
    const struct step *step = &steps->all[steps->of_job[job->id]];
    int64_t ready_ns = why->graph->nodes[job->id].ready_ns, wait_ns = step->start_ns - ready_ns;
    uint32_t freed_by = 0;
    for (uint32_t id = 1; id < job->id; id++) {
        int64_t end_ns = jobs->jobs[id].end_ns;
        if (end_ns > ready_ns && end_ns <= job->start_ns && end_ns >= jobs->jobs[freed_by].end_ns)
            freed_by = id;
    }
    const char *driver = job->driver ? jobs->programs[job->driver].name : "the driver";
    list(why, "started");
    explain_readiness(why, job);
    if (wait_ns < PROMPT_NS) {
        item(why, "and started at once");
    } else if (freed_by && wait_ns > 2 * step->lead_ns) {
        g_autofree char *title = job_title(why, freed_by);
        item(why, "then waited %s for a job slot, until %s ended", units_duration(wait_ns).text,
             title);
    } else {
        item(why, "then %s took %s to start it", driver, units_duration(wait_ns).text);
    }
}

static void explain_job(struct explainer *why, uint32_t id)
{
    const struct job *job = &why->graph->jobs->jobs[id];
    const struct graph_node *node = &why->graph->nodes[id];
    if (why->is_explained[id])
        return;
    why->is_explained[id] = true;
    heading(why, "Job %u: %s", id, job->name);
    if (job->root) {
        g_autofree char *command = g_strjoinv(" ", why->recording->processes[job->root].argv);
        g_autofree char *cut =
            terminal_fit(command, MAX(terminal_columns(why->out) - LABEL_WIDTH - 3, 40));
        list(why, "command");
        item(why, "%s", why->all ? command : g_strchomp(cut));
    }
    list(why, "ran");
    /* A job from a Ninja log has no process, and so no CPU time of its own. */
    g_autofree char *cpu = g_strdup_printf("; %s of CPU", units_duration(job->cpu_ns).text);
    item(why, "for %s, from %s%s", units_duration(job_duration_ns(job)).text,
         units_duration(job->start_ns).text, job->root ? cpu : "");
    if (node->slack_ns)
        item(why, "off the critical path: it could take %s longer",
             units_duration(node->slack_ns).text);
    else
        item(why, "on the critical path");
    explain_start(why, job);
    list(why, "needs");
    for (guint i = 0; i < node->needs->len; i++) {
        const struct need *need = &g_array_index(node->needs, struct need, i);
        g_autofree char *title = job_title(why, need->job);
        item(why, "%s from %s", jobs_short_path(why->graph->jobs, need->path), title);
    }
    list_jobs(why, "after", node->after);
    list(why, "made");
    for (guint i = 0; i < job->outputs->len; i++)
        item(why, "%s", jobs_short_path(why->graph->jobs, job_output(job, i)));
    list_jobs(why, "needed by", node->needed_by);
    list(why, NULL);
}

static void explain_change(struct explainer *why, const struct file_change *change, uint32_t path)
{
    static const char *const verbs[FILE_OP_COUNT] = {
        [FILE_WRITE] = "written",  [FILE_RENAME] = "renamed", [FILE_LINK] = "linked",
        [FILE_SYMLINK] = "linked", [FILE_UNLINK] = "deleted",
    };
    const struct file_version *version = change->version;
    g_autofree char *actor = actor_title(why, change->job, change->process);
    g_autoptr(GString) line = g_string_new(verbs[change->op]);
    if (!version && change->op == FILE_RENAME)
        g_string_append(line, " away");
    g_string_append_printf(line, " by %s at %s", actor, units_duration(change->ts_ns).text);
    if (version && version->target) {
        g_string_append_printf(line, ", to %s", jobs_short_path(why->graph->jobs, version->target));
    } else if (version && version->path != path) {
        g_autofree char *writer = actor_title(why, version->job, version->process);
        g_string_append_printf(line, "; %s wrote it as %s", writer,
                               jobs_short_path(why->graph->jobs, version->path));
    }
    item(why, "%s", line->str);
}

/* Lists each job or driver once, and returns how many there were. */
static guint list_uses(struct explainer *why, const char *label, uint32_t path, enum file_op op)
{
    const struct jobs *jobs = why->graph->jobs;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    uint32_t count;
    const struct file_use *uses = file_history_uses(why->graph->history, path, &count);
    list(why, label);
    for (const struct file_use *use = uses; use < uses + count; use++) {
        const struct process *process = &why->recording->processes[use->process];
        const struct file_access *access = &process->accesses[use->access];
        uint32_t job = redirection_find_job(jobs, process, access);
        uint32_t actor = job ? jobs->jobs[job].root : process->id;
        if (access->op != op || !g_hash_table_add(listed, GUINT_TO_POINTER(actor)))
            continue;
        g_autofree char *title = actor_title(why, job, process->id);
        item(why, "%s at %s", title, units_duration(access->ts_ns).text);
    }
    return why->lines;
}

static void explain_file(struct explainer *why, uint32_t path)
{
    uint32_t count, maker = 0;
    const struct file_change *changes = file_history_changes(why->graph->history, path, &count);
    heading(why, "File %s", jobs_short_path(why->graph->jobs, path));
    list(why, "made");
    for (const struct file_change *change = changes; change < changes + count; change++) {
        bool is_redone = change + 1 < changes + count && change->job &&
                         change[1].job == change->job && change[1].op == change->op;
        if (!is_redone)
            explain_change(why, change, path);
        if (change->version)
            maker = change->version->job ? change->version->job : change->job;
    }
    if (!count)
        item(why, "not by this build");
    if (why->graph->is_bookkeeping[path])
        item(why, "it is bookkeeping, such as a log or a cache, and makes no edge");
    bool is_symlink = count && changes[count - 1].version && changes[count - 1].version->target;
    if (!list_uses(why, "used by", path, FILE_READ))
        item(why, is_symlink ? "see its target, under whose name reads are recorded"
                             : "nothing in this build");
    list_uses(why, "missed by", path, FILE_MISS);
    list(why, NULL);
    if (maker)
        explain_job(why, maker);
}

static GArray *jobs_named(const struct jobs *jobs, const char *word, bool in_part)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; *word && id <= jobs->count; id++)
        if (in_part ? strstr(jobs->jobs[id].name, word) != NULL
                    : strcmp(jobs->jobs[id].name, word) == 0)
            g_array_append_val(ids, id);
    return ids;
}

static void explain_each(struct explainer *why, const GArray *ids, const char *plural,
                         void (*explain)(struct explainer *, uint32_t))
{
    guint shown = why->all ? ids->len : MIN(ids->len, MAX_SUBJECTS);
    for (guint i = 0; i < shown; i++)
        explain(why, g_array_index(ids, uint32_t, i));
    if (shown < ids->len)
        fprintf(why->out, "\n%u more %s match; be more exact, or add --all.\n", ids->len - shown,
                plural);
}

/* Of the files that end in a word, those that were only looked for are seldom the ones meant. */
static void prefer_existing(const struct graph *graph, GArray *paths)
{
    uint32_t *ids = (uint32_t *)paths->data, kept = 0;
    for (guint i = 0; i < paths->len; i++) {
        uint32_t changes, count;
        file_history_changes(graph->history, ids[i], &changes);
        const struct file_use *uses = file_history_uses(graph->history, ids[i], &count);
        const struct process *processes = graph->jobs->recording->processes;
        if (changes || (count && processes[uses->process].accesses[uses->access].op == FILE_READ))
            ids[kept++] = ids[i];
    }
    if (kept)
        g_array_set_size(paths, kept);
}

static bool explain(struct explainer *why, const char *word, GError **error)
{
    const struct jobs *jobs = why->graph->jobs;
    g_autoptr(GArray) named = jobs_named(jobs, word, false);
    g_autoptr(GArray) paths = path_argument_find(jobs, word);
    guint64 id;
    if (!named->len && jobs->count &&
        g_ascii_string_to_unsigned(word, 10, 1, jobs->count, &id, NULL))
        g_array_append_vals(named, &(uint32_t){id}, 1);
    if (!named->len && !paths->len) {
        g_array_unref(named);
        named = jobs_named(jobs, word, true);
    }
    if (!named->len && !paths->len)
        return error_set(error, "the recording has no file or job '%s'%s", word,
                         why->build->has_files
                             ? "; 'buildprof report --format json' lists the jobs and their outputs"
                             : ", and no file events at all; name a job, or record with them");
    prefer_existing(why->graph, paths);
    explain_each(why, paths, "files", explain_file);
    explain_each(why, named, "jobs", explain_job);
    return true;
}

static int run(const struct command *self, char **argv)
{
    gboolean all = FALSE;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "do not shorten lists or the command"},
        {0},
    };
    g_auto(GStrv) words = command_parse(self, options, argv);
    if (g_strv_length(words) != 2)
        return command_misused(self, "name a recording, and then a file or a job");

    g_autoptr(GError) error = NULL;
    g_autoptr(recording) recording =
        output_spares(NULL, words[0], &error) ? load_recording(words[0], &error) : NULL;
    g_autoptr(output) out = recording ? output_open(NULL, &error) : NULL;
    if (!out)
        return command_failed(error);
    g_autoptr(build) build = build_new(recording);
    g_autofree bool *is_explained = g_new0(bool, build_jobs(build)->count + 1);
    struct explainer why = {build, build_graph(build), recording, output_stream(out),
                            all,   is_explained};
    if (!explain(&why, words[1], &error) || !output_commit(out, &error))
        return command_failed(error);
    return STATUS_OK;
}

const struct command why_command = {
    .name = "why",
    .usage = "FILE PATH|JOB",
    .summary = "Say who made or used a file, what a job needed, and why it started when it did",
    .run = run,
};
