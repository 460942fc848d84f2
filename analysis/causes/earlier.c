/* Paths are matched from each build's own folder, so the project may have moved. */
#include "analysis/causes/earlier.h"

#include "analysis/names/unstable_names.h"
#include "base/arrays.h"

#include <string.h>

enum {
    MAX_WORDS_SHOWN = 4,
};

struct sighting {
    int64_t ts_ns;
    const struct file_state *state;
};

struct earlier {
    const struct jobs *old, *new;
    struct sighting *last; /* by old path */
    GHashTable *by_output; /* old path -> its first maker */
    GHashTable *by_name;
};

static void see(const struct earlier *earlier, uint32_t path, int64_t ts_ns,
                const struct file_state *state)
{
    if (ts_ns >= earlier->last[path].ts_ns)
        earlier->last[path] = (struct sighting){ts_ns, state};
}

struct earlier *earlier_new(struct build *old, const struct jobs *jobs)
{
    const struct recording *recording = old->recording;
    struct earlier *earlier = g_new(struct earlier, 1);
    *earlier = (struct earlier){
        build_jobs(old), jobs, g_new0(struct sighting, string_table_end(build_jobs(old)->paths)),
        g_hash_table_new(NULL, NULL), g_hash_table_new(g_str_hash, g_str_equal)};
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        FOR_ACCESSES (access, &recording->processes[id]) {
            if (access->op == FILE_READ || access->op == FILE_RENAME || access->op == FILE_WRITE)
                see(earlier, access->to ? access->to : access->path, access->ts_ns,
                    recording_state(recording, access,
                                    access->op == FILE_WRITE ? STATE_LEFT : STATE_FOUND));
        }
    }
    for (uint32_t id = earlier->old->count; id > 0; id--) {
        const struct job *job = &earlier->old->jobs[id];
        g_hash_table_insert(earlier->by_name, job->name, (void *)job);
        FOR_ROWS (const uint32_t, output, job->outputs)
            g_hash_table_insert(earlier->by_output, GUINT_TO_POINTER(*output), (void *)job);
    }
    return earlier;
}

void earlier_free(struct earlier *earlier)
{
    g_free(earlier->last);
    g_hash_table_unref(earlier->by_output);
    g_hash_table_unref(earlier->by_name);
    g_free(earlier);
}

static uint32_t old_path(const struct earlier *earlier, uint32_t path)
{
    const char *name = jobs_short_path(earlier->new, path);
    g_autofree char *text = *name == '/'
                                ? g_strdup(name)
                                : g_build_filename(earlier->old->recording->start.cwd, name, NULL);
    return path ? string_table_find(earlier->old->paths, text) : 0;
}

enum likeness earlier_compare_input(const struct earlier *earlier, const struct input *input)
{
    const struct file_state *state = earlier->last[old_path(earlier, input->path)].state;
    return state ? contents_compare(state, input->state) : LIKENESS_UNKNOWN;
}

bool earlier_has_other_arguments(const struct earlier *earlier)
{
    const char *const *old = (const char *const *)earlier->old->recording->start.argv,
                      *const *new = (const char *const *)earlier->new->recording->start.argv;
    return old && new && !g_strv_equal(old, new);
}

bool earlier_skipped(const struct earlier *earlier, const struct job *job, uint32_t output)
{
    const struct recording *old = earlier->old->recording;
    return output && old->ended && !old->end.exit_code && old->start.file_events &&
           !earlier_has_other_arguments(earlier) &&
           !g_hash_table_contains(earlier->by_output,
                                  GUINT_TO_POINTER(old_path(earlier, output))) &&
           !g_hash_table_contains(earlier->by_name, job->name);
}

/* Splits a recipe's text too. The build's own folder is taken out of each word. */
static char **words_of(const struct jobs *jobs, const struct job *job)
{
    const struct program *root = &jobs->programs[job->root];
    g_autofree char *joined = g_strjoinv(" ", process_arguments(root->process));
    g_autoptr(GString) text = g_string_new(joined);
    if (jobs->recording->start.cwd[0] && jobs->recording->start.cwd[1])
        g_string_replace(text, jobs->recording->start.cwd, ".", 0);
    unstable_names_mask_hashes(text); /* Cargo's follow from the flags */
    return g_strsplit_set(text->str, " \t\n", -1);
}

/* Returns the first few of @words that are not among @others, for the caller to free; or NULL. */
static char *list_extra(char **words, char **others, bool flags_only)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **word = others; *word; word++)
        g_hash_table_add(known, *word);
    GString *list = g_string_new(NULL);
    for (guint count = 0; *words && count <= MAX_WORDS_SHOWN; words++)
        if (**words && (!flags_only || **words == '-') && g_hash_table_add(known, *words))
            g_string_append_printf(list, "%s%.60s", list->len ? " " : "",
                                   count++ < MAX_WORDS_SHOWN ? *words : "…");
    return g_string_free(list, !list->len);
}

static char *compare_words(char **old, char **new)
{
    /* A recipe may also have messages and file names that follow from its flags. */
    g_autofree char *gone = list_extra(old, new, true), *come = list_extra(new, old, true);
    if (!gone && !come) {
        gone = list_extra(old, new, false);
        come = list_extra(new, old, false);
    }
    if (gone && come)
        return g_strdup_printf("%s became %s", gone, come);
    if (gone || come)
        return g_strdup_printf("%s was %s", gone ? gone : come, gone ? "dropped" : "added");
    return g_strv_equal((const char *const *)old, (const char *const *)new)
               ? NULL
               : g_strdup("its words were rearranged");
}

static char *compare_programs(const struct earlier *earlier, const struct job *old,
                              const struct job *new)
{
    for (guint i = 0; i < MIN(old->processes->len, new->processes->len); i++) {
        const struct process *was = job_process(earlier->old, old, i),
                             *is = job_process(earlier->new, new, i);
        const struct program *program = &earlier->new->programs[is->id];
        if (program_is_toolchain(program) &&
            strcmp(program->name, earlier->old->programs[was->id].name) == 0 &&
            was->context->exe_id && is->context->exe_id &&
            strcmp(was->context->exe_id, is->context->exe_id) != 0)
            return g_strdup_printf("%s is another program than before", program->name);
    }
    return NULL;
}

enum command_likeness earlier_compare_command(const struct earlier *earlier, const struct job *job,
                                              uint32_t output, char **how)
{
    const struct job *old =
        g_hash_table_lookup(earlier->by_output, GUINT_TO_POINTER(old_path(earlier, output)));
    /* The first line of a recipe may make the file, and later ones rework it. */
    const struct job *namesake =
        job->is_numbered ? NULL : g_hash_table_lookup(earlier->by_name, job->name);
    old = old && strcmp(old->tool, job->tool) == 0 && !namesake ? old : namesake;
    if (!old || !old->root)
        return COMMAND_UNKNOWN;
    g_auto(GStrv) old_words = words_of(earlier->old, old), new_words = words_of(earlier->new, job);
    *how = compare_words(old_words, new_words);
    *how = *how ? *how : compare_programs(earlier, old, job);
    return *how ? COMMAND_DIFFERENT : COMMAND_SAME;
}
