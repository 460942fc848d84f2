#include "analysis/causes/evidence.h"

#include "analysis/files/comparing.h"
#include "analysis/graph/rebuild.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "model/blind_spots.h"

#include <string.h>

/* Of the jobs that made a file. In a clean build, only a few find an old one there. */
#define CLEAN_PERCENT 80
#define LEAST_CLEAN_JOBS 5

static bool is_named_by(const struct jobs *jobs, const struct job *job, uint32_t path)
{
    const char *name = path_base(jobs_path(jobs, path)),
               *declared = jobs->programs[job->main].output;
    return declared ? strcmp(path_base(declared), name) == 0
                    : g_str_has_suffix(job->plain_name, name);
}

static void weigh_output(const struct evidence *evidence, const struct job *job, uint32_t path,
                         int *best_rank)
{
    const struct jobs *jobs = evidence->graph->jobs;
    struct job_evidence *facts = &evidence->jobs[job->id];
    const struct content_change *change = contents_of(evidence->contents, path);
    bool is_bookkeeping = evidence->graph->is_bookkeeping[path];
    if (!change || (is_bookkeeping && !path_is_depfile(jobs_path(jobs, path))))
        return;
    bool was_there = change->before->presence == PRESENCE_FILE;
    if (was_there)
        facts->last_run_ns = MAX(facts->last_run_ns, change->before->mtime_unix_ns);
    facts->has_other_result |=
        contents_compare(change->before, change->after) == LIKENESS_DIFFERENT;
    /* A list of dependencies is the target only of a job that makes nothing else. */
    if (is_bookkeeping && (job->outputs->len > 1 || job_exit_code(jobs, job)))
        return;
    const struct file_version *version = file_history_final(evidence->graph->history, path);
    /* The old form of a symbolic link is not recorded. */
    if (change->before->presence == PRESENCE_ABSENT && !facts->missing &&
        !(version && version->target))
        facts->missing = path;
    int rank = is_named_by(jobs, job, path) ? 3 : was_there ? 2 : 1;
    if (rank <= *best_rank)
        return;
    *best_rank = rank;
    facts->output = path;
    facts->had_output = change->before->presence != PRESENCE_ABSENT;
}

static bool runs_only_utilities(const struct jobs *jobs, const struct job *job)
{
    if (job->own)
        return false;
    for (guint i = 0; i < job->processes->len; i++) {
        enum role role = jobs->programs[job_process(jobs, job, i)->id].role;
        if (role != ROLE_UTILITY && role != ROLE_RECIPE && role != ROLE_FILTER &&
            role != ROLE_WRAPPER)
            return false;
    }
    return true;
}

static void weigh_outputs(const struct evidence *evidence, const struct job *job)
{
    const struct jobs *jobs = evidence->graph->jobs;
    struct job_evidence *facts = &evidence->jobs[job->id];
    int best_rank = 0;
    FOR_ROWS (const uint32_t, path, job->outputs)
        weigh_output(evidence, job, *path, &best_rank);
    for (guint i = 0; !facts->output && i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(jobs, job, i))
            if (access->op == FILE_TOUCH &&
                !file_history_is_gone(evidence->graph->history, access->path))
                weigh_output(evidence, job, access->path, &best_rank);
    facts->is_chore = (!facts->output && !evidence->graph->nodes[job->id].needed_by->len &&
                       runs_only_utilities(jobs, job));
    if (rebuild_is_housekeeping(jobs, job))
        *facts = (struct job_evidence){0};
}

/* Make runs each line of a recipe as a job, and the last may only write the target. */
static void pair_with_stamp(const struct evidence *evidence, const struct job *job)
{
    const struct jobs *jobs = evidence->graph->jobs;
    struct job_evidence *facts = &evidence->jobs[job->id];
    uint32_t next = jobs->job_of[jobs_next_child(jobs, job->driver, job->end_ns)];
    struct job_evidence *stamp = &evidence->jobs[next];
    const struct content_change *change = contents_of(evidence->contents, stamp->output);
    if (!tool_has(jobs->programs[job->driver].tool, TOOL_WORKS_IN_PASSES) || !facts->is_candidate ||
        facts->is_chore || !change || change->after->size ||
        !runs_only_utilities(jobs, &jobs->jobs[next]) || stamp->stamps)
        return;
    stamp->stamps = job->id;
    if (!facts->output) {
        facts->output = stamp->output;
        facts->missing = stamp->missing;
        facts->had_output = stamp->had_output;
        facts->last_run_ns = stamp->last_run_ns;
    }
}

/* An intermediate file is deleted after each build, so its users tell when it was last made. */
static void date_by_users(const struct evidence *evidence)
{
    const struct graph *graph = evidence->graph;
    for (uint32_t i = graph->jobs->count; i-- > 0;) {
        uint32_t id = graph->need_order[i];
        struct job_evidence *facts = &evidence->jobs[id];
        if (facts->output)
            continue;
        FOR_ROWS (const uint32_t, user, graph->nodes[id].needed_by)
            facts->last_run_ns = MAX(facts->last_run_ns, evidence->jobs[*user].last_run_ns);
    }
}

/* A job that appends to another's file, patches it or moves it, is a later line of that recipe. */
static void join_lines(const struct evidence *evidence)
{
    const struct graph *graph = evidence->graph;
    const struct jobs *jobs = graph->jobs;
    for (uint32_t path = 1; path < string_table_end(jobs->paths); path++) {
        uint32_t count;
        const struct file_change *changes = file_history_changes(graph->history, path, &count);
        for (uint32_t i = 1; i < count && !graph->is_bookkeeping[path]; i++) {
            const struct file_change *was = &changes[i - 1], *is = &changes[i];
            const struct job *line = &jobs->jobs[was->job], *next = &jobs->jobs[is->job];
            if (was->job && is->job > was->job && was->version &&
                (is->version ? is->version->base != NULL : is->op == FILE_RENAME) &&
                line->driver == next->driver && line->end_ns <= next->start_ns &&
                tool_has(jobs->programs[line->driver].tool, TOOL_WORKS_IN_PASSES))
                evidence->jobs[was->job].next_line = is->job;
        }
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        struct job_evidence *facts = &evidence->jobs[id];
        facts->first_line = facts->first_line ? facts->first_line : id;
        if (facts->next_line)
            evidence->jobs[facts->next_line].first_line = facts->first_line;
    }
}

static void count_new_outputs(struct evidence *evidence)
{
    uint32_t makers = 0, fresh = 0;
    bool has_old_code = false;
    for (uint32_t id = 1; id <= evidence->graph->jobs->count; id++) {
        const struct job_evidence *facts = &evidence->jobs[id];
        if (!facts->is_candidate || !facts->output)
            continue;
        makers++;
        fresh += !facts->had_output;
        has_old_code |= facts->last_run_ns && facts->had_output &&
                        evidence->graph->jobs->jobs[id].kind != JOB_OTHER;
    }
    evidence->is_mostly_new =
        fresh >= LEAST_CLEAN_JOBS && (uint64_t)fresh * 100 >= (uint64_t)makers * CLEAN_PERCENT;
    evidence->is_clean =
        evidence->is_mostly_new
            ? !has_old_code
            : fresh && fresh == makers && !contents_previous_build_ns(evidence->contents);
}

static void survey_records(struct evidence *evidence)
{
    const struct jobs *jobs = evidence->graph->jobs;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct program *program = &jobs->programs[id];
        if (program->role != ROLE_SCHEDULER || !program->tool->records)
            continue;
        FOR_ACCESSES (access, &jobs->recording->processes[id]) {
            const struct content_change *change = contents_of(evidence->contents, access->path);
            const char *path = jobs_path(jobs, access->path);
            evidence->regenerates |= change && path_is_command_record(path);
            if (change && change->before->presence == PRESENCE_ABSENT && !evidence->lost_record &&
                g_strv_contains(program->tool->records, path_base(path)))
                evidence->lost_record = access->path;
        }
    }
}

static void find_scripts(const struct evidence *evidence)
{
    const struct driver_tree *tree = evidence->graph->tree;
    g_autofree uint32_t *script_of = g_new0(uint32_t, tree->count);
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        if (node->job)
            evidence->jobs[node->job].script = script_of[node->parent];
        else if (node->kind == NODE_SEQUENCE && node->is_scheduled)
            script_of[id] = script_of[node->parent] ? script_of[node->parent] : id;
    }
}

struct listing {
    struct evidence *evidence;
    bool keeps_all;
    uint32_t *listed_for; /* by path: the last job that has it */
    uint8_t *classes;     /* by path: 0 until it is judged */
};

enum path_kind {
    KIND_IGNORED = 1,
    KIND_SYSTEM,
    KIND_PROJECT
};

static enum path_kind kind_of(const struct listing *listing, uint32_t path)
{
    const struct graph *graph = listing->evidence->graph;
    const struct recording *recording = graph->jobs->recording;
    const char *text = jobs_path(graph->jobs, path);
    if (!listing->classes[path]) {
        bool is_made = contents_of(listing->evidence->contents, path) != NULL;
        bool is_outside = recording_shorten(recording, text) == text;
        listing->classes[path] =
            graph->is_bookkeeping[path] ||
                    (!is_made && (path_is_depfile(text) || path_is_log(text) ||
                                  (is_outside ? path_is_environment
                                              : path_is_tool_state)(text, recording->start.cwd)))
                ? KIND_IGNORED
            : !is_made && path_is_installed(text, recording) ? KIND_SYSTEM
                                                             : KIND_PROJECT;
    }
    return listing->classes[path];
}

/* What is older than the end of the build before is likely to be its product, unless a source. */
static void note_edit(const struct evidence *evidence, struct dated_file *newest,
                      struct dated_file file)
{
    const struct jobs *jobs = evidence->graph->jobs;
    const char *text = jobs_path(jobs, file.path);
    if (file.mtime_ns > newest->mtime_ns && file.mtime_ns <= jobs->recording->start.start_unix_ns &&
        (file.mtime_ns > contents_previous_build_ns(evidence->contents) || path_is_source(text) ||
         path_is_header(text)))
        *newest = file;
}

static void list_input(const struct listing *listing, uint32_t job, uint32_t process,
                       const struct file_access *access)
{
    struct evidence *evidence = listing->evidence;
    const struct jobs *jobs = evidence->graph->jobs;
    struct job_evidence *facts = &evidence->jobs[job];
    enum path_kind kind = kind_of(listing, access->path);
    if (kind == KIND_IGNORED || listing->listed_for[access->path] == job)
        return;
    listing->listed_for[access->path] = job;
    struct input input = {access->path,
                          .state = recording_state(jobs->recording, access, STATE_FOUND),
                          .is_system = kind == KIND_SYSTEM,
                          .is_compiler = access->flags & FILE_EXECUTED &&
                                         program_is_toolchain(&jobs->programs[process])};
    const struct file_change *seen =
        file_history_at(evidence->graph->history, access->path, access->ts_ns);
    const struct content_change *change = contents_of(evidence->contents, access->path);
    if (seen && seen->version) {
        input.maker = seen->process;
        input.job = seen->job;
    } else if (change && change->toucher && change->touched_ns < access->ts_ns) {
        input.maker = change->toucher;
        input.job = jobs->job_of[input.maker];
    } else if (change && access->path == facts->output) {
        return; /* its own old output, which it compares or updates */
    }
    if (input.job == job)
        return;
    int64_t mtime_ns = input.state->mtime_unix_ns;
    if (!input.maker && !input.is_system && !change)
        note_edit(evidence,
                  facts->is_candidate ? &evidence->newest_input : &evidence->newest_unused,
                  (struct dated_file){access->path, mtime_ns});
    int64_t since_ns =
        facts->last_run_ns ? facts->last_run_ns : contents_previous_build_ns(evidence->contents);
    if (input.maker || (since_ns && mtime_ns > since_ns) ||
        (listing->keeps_all && !input.is_system))
        g_array_append_val(evidence->inputs, input);
}

/* What a shell opened for the job is among the shell's accesses, just before the job's start. */
static GHashTable *find_redirections(const struct jobs *jobs)
{
    GHashTable *of_job = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        if (jobs->job_of[id])
            continue;
        FOR_ACCESSES (access, process) {
            uint32_t job =
                access->op == FILE_READ ? redirection_find_job(jobs, process, access) : 0;
            if (job)
                g_hash_table_insert(of_job, GUINT_TO_POINTER(job),
                                    g_memdup2(access, sizeof *access));
        }
    }
    return of_job;
}

/* A rename and a symbolic link hand a file on without looking into it. */
static bool is_input(const struct file_access *access)
{
    return file_access_takes_content(access) && access->op != FILE_RENAME &&
           access->op != FILE_SYMLINK && !(access->flags & (FILE_DIRECTORY | FILE_SPECIAL));
}

static void list_inputs(struct evidence *evidence, bool keeps_all)
{
    const struct jobs *jobs = evidence->graph->jobs;
    g_autofree uint32_t *listed_for = g_new0(uint32_t, string_table_end(jobs->paths));
    g_autofree uint8_t *classes = g_new0(uint8_t, string_table_end(jobs->paths));
    g_autoptr(GHashTable) redirections = find_redirections(jobs);
    const struct listing listing = {evidence, keeps_all, listed_for, classes};
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct job_evidence *facts = &evidence->jobs[id];
        facts->first_input = evidence->inputs->len;
        if (job->own && job->own->kind != OWN_PAUSE) {
            FOR_ROWS (const struct file_access, access, job->own->accesses)
                if (is_input(access))
                    list_input(&listing, id, job->driver, access);
        } else if (!job->own && g_hash_table_contains(redirections, GUINT_TO_POINTER(id))) {
            list_input(&listing, id, job->root,
                       g_hash_table_lookup(redirections, GUINT_TO_POINTER(id)));
        }
        for (guint i = 0; i < job->processes->len; i++) {
            const struct process *process = job_process(jobs, job, i);
            /* What cmp reads is the old form of an output, if the job does not depend on it in
             * another way. */
            bool compares = comparing_only_reads(&jobs->programs[process->id]);
            FOR_ACCESSES (access, process) {
                if (is_input(access) && (!compares || access->flags & FILE_EXECUTED))
                    list_input(&listing, id, process->id, access);
                facts->lists_folder |= access->op == FILE_READ && access->flags & FILE_DIRECTORY &&
                                       kind_of(&listing, access->path) == KIND_PROJECT;
            }
        }
        facts->input_count = evidence->inputs->len - facts->first_input;
    }
}

struct evidence *evidence_gather(struct build *build, bool keeps_all)
{
    const struct graph *graph = build_graph(build);
    const struct jobs *jobs = graph->jobs;
    struct evidence *evidence = g_new(struct evidence, 1);
    *evidence =
        (struct evidence){graph, contents_find(jobs), g_new0(struct job_evidence, jobs->count + 1),
                          g_array_new(FALSE, FALSE, sizeof(struct input))};
    g_autofree bool *is_candidate = rebuild_find_candidates(graph);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        evidence->jobs[id].is_candidate = is_candidate[id];
        weigh_outputs(evidence, &jobs->jobs[id]);
    }
    for (uint32_t id = 1; id <= jobs->count; id++)
        pair_with_stamp(evidence, &jobs->jobs[id]);
    date_by_users(evidence);
    count_new_outputs(evidence);
    if (evidence->is_clean && evidence->is_mostly_new)
        return evidence;
    g_autofree char *spot = blind_spot(jobs->recording, ASPECT_FILES);
    evidence->is_partial = spot != NULL;
    evidence->is_compared = comparing_find_paths(jobs, graph->history);
    survey_records(evidence);
    find_scripts(evidence);
    join_lines(evidence);
    list_inputs(evidence, keeps_all);
    return evidence;
}

void evidence_free(struct evidence *evidence)
{
    contents_free(evidence->contents);
    g_free(evidence->jobs);
    g_free(evidence->is_compared);
    g_array_unref(evidence->inputs);
    g_free(evidence);
}

enum likeness evidence_output_likeness(const struct evidence *evidence, uint32_t job)
{
    const struct content_change *change =
        contents_of(evidence->contents, evidence->jobs[job].output);
    return change ? contents_compare(change->before, change->after) : LIKENESS_UNKNOWN;
}
