/* Explains one file or job: where it came from, who used it, and why it started when it did. */
#include "cli/why/why.h"

#include "analysis/jobs/redirection.h"
#include "base/arrays.h"
#include "cli/failure_text.h"
#include "cli/io/recording_file.h"
#include "cli/path_argument.h"
#include "cli/result.h"

struct job_start why_job_start(const struct graph *graph, uint32_t id)
{
    const struct graph_node *node = &graph->nodes[id];
    const struct step *step = &graph->steps->all[graph->steps->of_job[id]];
    struct job_start start = {.delay_ns = step->start_ns - node->ready_ns};
    FOR_ROWS (const struct need, need, node->needs)
        if (need->job == node->last_awaited && need->is_awaited)
            start.awaited_path = need->path;
    if (start.delay_ns < PROMPT_NS)
        return start;
    const struct job *jobs = graph->jobs->jobs;
    for (uint32_t other = 1; start.delay_ns > 2 * step->lead_ns && other < id; other++) {
        int64_t end_ns = jobs[other].end_ns;
        if (end_ns > node->ready_ns && end_ns <= jobs[id].start_ns &&
            end_ns >= jobs[start.freed_by].end_ns)
            start.freed_by = other;
    }
    start.delay = start.freed_by ? DELAY_SLOT : DELAY_DRIVER;
    return start;
}

GArray *why_first_uses(const struct graph *graph, uint32_t path, enum file_op op)
{
    const struct jobs *jobs = graph->jobs;
    GArray *firsts = g_array_new(FALSE, FALSE, sizeof(struct first_use));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint32_t count;
    const struct file_use *uses = file_history_uses(graph->history, path, &count);
    for (const struct file_use *use = uses; use < uses + count; use++) {
        const struct process *process = &jobs->recording->processes[use->process];
        struct file_access access = {
            .ts_ns = use->ts_ns, .path = path, .op = use->op, .flags = use->flags};
        struct first_use first = {redirection_find_job(jobs, process, &access), process->id,
                                  use->ts_ns};
        uint32_t actor = first.job ? jobs->jobs[first.job].root : process->id;
        if (use->op == op && g_hash_table_add(seen, GUINT_TO_POINTER(actor)))
            g_array_append_val(firsts, first);
    }
    return firsts;
}

uint32_t why_maker(const struct graph *graph, uint32_t path)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(graph->history, path, &count);
    while (count-- > 0) {
        if (changes[count].version)
            return changes[count].version->job ? changes[count].version->job : changes[count].job;
    }
    return 0;
}

static GArray *jobs_named(const struct jobs *jobs, const char *word, bool in_part)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; *word && id <= jobs->count; id++)
        if (in_part ? strstr(jobs->jobs[id].name, word) != NULL
                    : strcmp(jobs->jobs[id].name, word) == 0 ||
                          strcmp(jobs->jobs[id].plain_name, word) == 0)
            g_array_append_val(ids, id);
    return ids;
}

/* Of the files that end in a word, those that were only looked for are seldom the ones meant. */
static void prefer_existing(const struct graph *graph, GArray *paths)
{
    uint32_t *ids = (uint32_t *)paths->data, kept = 0;
    for (guint i = 0; i < paths->len; i++) {
        uint32_t changes, count;
        file_history_changes(graph->history, ids[i], &changes);
        const struct file_use *uses = file_history_uses(graph->history, ids[i], &count);
        if (changes || (count && uses->op == FILE_READ))
            ids[kept++] = ids[i];
    }
    if (kept)
        g_array_set_size(paths, kept);
}

/* Returns the jobs that have @word as their name or id, or else perhaps as part of their name. */
static GArray *find_jobs(const struct jobs *jobs, const char *word, bool allows_part)
{
    g_autoptr(GArray) ids = jobs_named(jobs, word, false);
    guint64 id;
    if (!ids->len && jobs->count && g_ascii_string_to_unsigned(word, 10, 1, jobs->count, &id, NULL))
        g_array_append_vals(ids, &(uint32_t){id}, 1);
    return ids->len || !allows_part ? g_steal_pointer(&ids) : jobs_named(jobs, word, true);
}

static int run(const struct command *self, char **argv)
{
    g_auto(result) result = {RESULT_FORMAT(RENDER_MARKDOWN)};
    gboolean all = FALSE;
    g_autofree char *since = NULL;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "do not shorten lists or the command"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since,
         "also compare with this recording of the build before", "OLD"},
        {0},
    };
    g_auto(GStrv) words = result_parse(&result, self, options, argv);
    if (g_strv_length(words) < 1 || g_strv_length(words) > 2)
        return command_misused(self, "name a recording, and then perhaps a file or a job");

    g_autoptr(GError) error = NULL;
    g_autoptr(recording) recording = result_load(&result, words[0], &error);
    if (!recording)
        return command_failed(error);
    g_autoptr(build) build = build_new(recording);
    g_autoptr(recording) old_recording = since ? load_recording(since, &error) : NULL;
    if (since && !old_recording)
        return command_failed(error);
    g_autoptr(build) old = since ? build_new(old_recording) : NULL;
    if (old && !(old_recording->start.facts & FACT_FILE_STATES))
        message("%s has no contents of files, so only its commands are compared", since);
    g_autoptr(GArray) paths = words[1] ? path_argument_find(build_jobs(build), words[1])
                                       : g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) jobs = find_jobs(build_jobs(build), words[1] ? words[1] : "", !paths->len);
    g_autoptr(GArray) failures = failures_find(build_jobs(build));
    if (words[1] && !jobs->len && !paths->len) {
        message("the recording has no file or job '%s'%s", words[1],
                build->has_files
                    ? "; 'buildprof report --format json' lists the jobs and their outputs"
                    : ", and no file events at all; name a job, or record with them");
        g_autofree char *sentence =
            failures->len
                ? failure_text_sentence(build_jobs(build), (const struct failure *)failures->data)
                : NULL;
        if (sentence)
            message("the build failed: %s", sentence);
        return STATUS_BAD;
    }
    prefer_existing(build_graph(build), paths);
    g_autoptr(root_causes) causes = root_causes_find(build, old);
    g_autoptr(cache_misses) misses = old ? cache_misses_between(old, build) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t id = 1; misses && id <= build_jobs(build)->count; id++)
        g_ptr_array_add(names, build_jobs(build)->jobs[id].name);
    const struct why why = {build, build_graph(build), paths, jobs, failures, causes, misses,
                            names, !words[1],          all};
    if (result.format == RENDER_JSON)
        why_write_json(&why, output_stream(result.output));
    else
        why_write_document(&why, output_stream(result.output), result.format);
    result_tell_limits(build_jobs(build)->limits);
    return output_commit(result.output, &error) ? STATUS_OK : command_failed(error);
}

const struct command why_command = {
    .name = "why",
    .usage = "FILE [PATH|JOB] [--since OLD] [--all] [--format FORMAT]",
    .summary = "Say why the jobs of a build ran, or explain one file or job",
    .run = run,
};
