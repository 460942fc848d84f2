#include "analysis/snapshot/snapshot.h"

#include "analysis/jobs/failures.h"
#include "analysis/jobs/servers.h"
#include "analysis/metrics/memory_peak.h"
#include "analysis/simulate/queueing.h"
#include "analysis/simulate/simulate.h"
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/path_mapping.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/order.h"
#include "model/compiler_args.h"

#include <string.h>

/* An argument as it was recorded, or a flag and its value. */
struct word {
    uint32_t id; /* of its common spelling; 0 until needed */
    bool is_ignored, is_flag_or_number;
    char text[];
};

static uint32_t intern_respelled(struct snapshot_builder *self, const char *text)
{
    path_mapping_apply(self->set->path_mapping, text, self->spelling);
    return string_table_intern(self->set->strings, self->spelling->str);
}

struct path_note *snapshot_note_path(struct snapshot_builder *self, uint32_t path)
{
    struct path_note *note = &self->paths[path];
    if (path && !note->id) {
        const char *text = jobs_path(self->jobs, path);
        note->id = intern_respelled(self, text);
        note->is_environment = path_is_environment(text, self->recording->start.cwd);
        uint32_t count;
        const struct file_change *changes =
            file_history_changes(self->graph->history, path, &count);
        note->first = count ? changes : NULL;
    }
    return note;
}

static bool is_flag_or_number(const char *text)
{
    bool is_number = *text && text[strspn(text, "0123456789.")] == '\0';
    return is_number || (text[0] == '-' && text[1] && !strchr(text, '/'));
}

/* The same few flags come in every job, so each is looked at only once. */
static struct word *note_word(struct snapshot_builder *self, const char *text)
{
    struct word *word = g_hash_table_lookup(self->words, text);
    if (word)
        return word;
    size_t size = strlen(text) + 1;
    word = g_malloc0(sizeof *word + size);
    memcpy(word->text, text, size);
    word->is_ignored = !*text || compiler_args_effect(text) == FLAG_IGNORED;
    word->is_flag_or_number = is_flag_or_number(text);
    g_hash_table_insert(self->words, word->text, word);
    return word;
}

static void add_words(struct snapshot_builder *self, const struct tool *tool, char **texts,
                      bool flags_only)
{
    for (; *texts; texts++) {
        if (flags_only && **texts != '-' && !is_flag_or_number(*texts))
            continue;
        const char *text = *texts;
        if (texts[1] && compiler_args_takes_value(tool ? tool->valued_flags : NULL, text)) {
            g_string_append_c(g_string_assign(self->pair, text), ' ');
            text = g_string_append(self->pair, *++texts)->str;
        }
        struct word *word = note_word(self, text);
        if (word->is_ignored || (flags_only && !word->is_flag_or_number))
            continue;
        if (!word->id)
            word->id = intern_respelled(self, word->text);
        snapshot_list_add(self, word->id);
    }
}

/* The text after "sh -c" or "python -c" is taken word by word, so that a change names the word. */
static void add_arguments(struct snapshot_builder *self, const struct process *process,
                          bool flags_only)
{
    char **argv = process_arguments(process);
    if (!process->execed || !argv[0])
        return;
    if (argv[1] && argv[2] && !argv[3] && strcmp(argv[1], "-c") == 0 && strchr(argv[2], ' ')) {
        g_auto(GStrv) words = g_strsplit_set(argv[2], " \t\n;", -1);
        add_words(self, NULL, words, flags_only);
    } else {
        add_words(self, self->jobs->programs[process->id].tool, argv + 1, flags_only);
    }
}

static void describe_arguments(struct snapshot_builder *self, const struct job *job,
                               struct snapshot_job *out)
{
    if (job->main)
        add_arguments(self, &self->recording->processes[job->main], false);
    out->arguments = snapshot_list_finish(self);
    for (guint i = 0; i < job->processes->len; i++) {
        if (job_process(self->jobs, job, i)->id != job->main)
            add_arguments(self, job_process(self->jobs, job, i), true);
    }
    out->inner_flags = snapshot_list_finish(self);
}

/* Whether @job read what it had written itself, or a bookkeeping file such as a log. */
static bool is_own_file(const struct snapshot_builder *self, const struct file_access *read,
                        uint32_t job)
{
    return self->graph->is_bookkeeping[read->path] ||
           file_history_is_by(self->graph->history, read, job);
}

static void note_content(struct snapshot_builder *self, const struct file_access *read)
{
    struct path_note *note = &self->paths[read->path];
    note->was_read = true;
    const struct file_state *state = recording_state(self->recording, read, STATE_FOUND);
    if (state->presence != PRESENCE_FILE ||
        (note->first && !path_is_header(jobs_path(self->jobs, read->path))))
        return;
    snapshot_set_note_content(self->set, note->id,
                              state->hash_status == HASH_KNOWN ? state->hash : state->size + 1);
}

static bool writes_in_place(const struct snapshot_builder *self, const struct file_access *access)
{
    return access->op == FILE_WRITE && !(access->flags & (FILE_TRUNCATED | FILE_CREATED)) &&
           recording_state(self->recording, access, STATE_FOUND)->presence == PRESENCE_FILE;
}

static void add_read(struct snapshot_builder *self, const struct file_access *access, uint32_t job,
                     bool is_cache)
{
    if (access->flags & (FILE_DIRECTORY | FILE_SPECIAL) ||
        (access->op != FILE_READ && (is_cache || !writes_in_place(self, access))) ||
        (is_cache && snapshot_is_cache_file(jobs_path(self->jobs, access->path))))
        return;
    const struct path_note *note = snapshot_note_path(self, access->path);
    if (access->op != FILE_READ || access->flags & FILE_EXECUTED) {
        snapshot_versions_add(self, access, job, false);
        return;
    }
    if (!note->was_read)
        note_content(self, access);
    bool is_input = !note->is_environment && !(note->first && is_own_file(self, access, job));
    if (is_input)
        snapshot_list_add(self, note->id);
    if (note->version || note->states != access->states)
        snapshot_versions_add(self, access, job, is_input);
}

/* A server reads for all its clients, not for any one job. On a hit, it may be the only reader. */
static void add_server_reads(struct snapshot_builder *self, const struct process *server)
{
    FOR_ACCESSES (access, server) {
        const char *path = jobs_path(self->jobs, access->path);
        if (access->op == FILE_READ && (path_is_source(path) || path_is_header(path)) &&
            !snapshot_note_path(self, access->path)->is_environment)
            snapshot_versions_add(self, access, UINT32_MAX, true);
    }
}

static void add_reads(struct snapshot_builder *self, const struct process *process, uint32_t job)
{
    if (servers_is_server(self->recording, self->jobs->programs, process->id)) {
        add_server_reads(self, process);
        return;
    }
    bool is_cache = tool_has(self->jobs->programs[process->id].exe, TOOL_CACHE);
    FOR_ACCESSES (access, process)
        add_read(self, access, job, is_cache);
}

static void add_writes(struct snapshot_builder *self, const struct process *process)
{
    FOR_ACCESSES (access, process) {
        if (access->op != FILE_WRITE && !access->to)
            continue;
        const struct path_note *note =
            snapshot_note_path(self, access->to ? access->to : access->path);
        if (!note->is_environment)
            snapshot_list_add(self, note->id);
    }
}

/* Go's cache is where its compiles' results go, so its use shows an incremental build.
 * An entry is named for its content. */
static void add_go_cache(struct snapshot_builder *self, const struct process *process,
                         enum file_op op)
{
    if (!tool_is(self->jobs->programs[process->id].tool, "go"))
        return;
    FOR_ACCESSES (access, process)
        if (access->op == op && g_str_has_suffix(jobs_path(self->jobs, access->path), "-d"))
            snapshot_list_add(self,
                              string_table_intern(self->set->strings,
                                                  path_base(jobs_path(self->jobs, access->path))));
}

static void describe_files(struct snapshot_builder *self, const struct job *job,
                           struct snapshot_job *out)
{
    for (guint i = 0; i < job->processes->len; i++)
        add_reads(self, job_process(self->jobs, job, i), job->id);
    if (job->own)
        FOR_ROWS (const struct file_access, access, job->own->accesses)
            add_read(self, access, job->id, false);
    out->inputs = snapshot_list_finish(self);
    out->own_versions = snapshot_versions_take(self, job->id);
    for (guint i = 0; i < job->outputs->len; i++) {
        const struct path_note *note = snapshot_note_path(self, job_output(job, i));
        if (!note->is_environment)
            snapshot_list_add(self, note->id);
        out->found_output |= !note->is_environment && note->first &&
                             note->first->op == FILE_UNLINK && note->first->job == job->id;
    }
    out->outputs = snapshot_list_finish(self);
}

static struct program_use *find_use(struct snapshot_builder *self, GArray *uses,
                                    const struct process *process)
{
    const struct path_note *note =
        snapshot_note_path(self, process->script ? process->script : process->exe);
    void *key = GUINT_TO_POINTER(note->id);
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(self->program_index, key));
    if (!position) {
        struct program_use use = {.path = note->id};
        const char *id = process->context->exe_id;
        if (id && !process->script) {
            use.identity = string_table_intern(self->set->strings, id);
            use.is_released = !note->first && id[strspn(id, "0123456789abcdef")] == '\0';
        }
        position = g_array_append_val(uses, use)->len;
        g_hash_table_insert(self->program_index, key, GUINT_TO_POINTER(position));
    }
    return &g_array_index(uses, struct program_use, position - 1);
}

DEFINE_ORDER(heaviest_first, struct program_use, cpu_ns, DESCENDING)

static void describe_programs(struct snapshot_builder *self, const struct job *job,
                              struct snapshot_job *out)
{
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(struct program_use));
    g_hash_table_remove_all(self->program_index);
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(self->jobs, job, i);
        struct program_use *use = find_use(self, uses, process);
        use->runs += process->execed;
        use->cpu_ns += process_cpu_ns(process);
        use->io_bytes += process->usage.read_bytes + process->usage.write_bytes;
        out->read_bytes += process->usage.read_bytes;
        out->write_bytes += process->usage.write_bytes;

        const struct program *program = &self->jobs->programs[process->id];
        if (tool_has(program->exe, TOOL_CACHE))
            out->cache = string_table_intern(self->set->strings,
                                             path_base(snapshot_set_text(self->set, use->path)));
        out->ran_compiler |= program_compiles(program);
        if (process->id == job->main)
            out->main_program = use->path;
    }
    g_array_sort(uses, heaviest_first);
    out->program_count = uses->len;
    out->programs = (struct program_use *)g_array_free(uses, FALSE);
}

static void describe_job(struct snapshot_builder *self, const struct job *job,
                         struct snapshot_job *out)
{
    *out = (struct snapshot_job){
        .name = string_table_intern_part(
            self->set->strings, job->name,
            job->is_numbered ? (size_t)(strrchr(job->name, ' ') - job->name) : strlen(job->name)),
        .tool = string_table_intern(self->set->strings, job->tool),
        .is_compile = job->kind == JOB_COMPILE,
        .cache_result = job_cache_result(self->jobs, job),
        .has_failed = job_exit_code(self->jobs, job) > 0,
        .start_ns = job->start_ns,
        .end_ns = job->end_ns,
        .wall_ns = job_duration_ns(job),
        .own_ns = (int64_t)(queueing_own_share(self->jobs, job) * (double)job_duration_ns(job)),
        .cpu_ns = job->cpu_ns,
        .max_rss_bytes = job->max_rss_bytes,
    };
    describe_arguments(self, job, out);
    describe_files(self, job, out);
    describe_programs(self, job, out);
    out->plain_name = intern_respelled(self, job->plain_name);
    out->source = snapshot_note_path(self, job->source)->id;
    if (job->main)
        out->common_folder =
            snapshot_note_path(self, self->recording->processes[job->main].cwd)->id;
    snapshot_describe_command(self, job, out);
    snapshot_job_set_keys(self->set, out);
    out->has_unseen_input |= job->own != NULL; /* its driver may have read that earlier */
}

static void describe_drivers(struct snapshot_builder *self, const struct jobs *jobs,
                             struct snapshot *snapshot)
{
    struct snapshot_job *out = &snapshot->jobs[jobs->count];
    out->name = string_table_intern(self->set->strings, "the build tool itself");
    out->is_drivers = true;
    snapshot_job_set_keys(self->set, out);
    out->arguments = out->inner_flags = out->inputs = out->outputs = snapshot_list_finish(self);
    out->own_versions = out->inputs;
    out->cpu_ns = jobs_driver_cpu_ns(jobs);
    for (uint32_t id = 1; id <= self->recording->process_count; id++) {
        if (!jobs->job_of[id])
            add_reads(self, &self->recording->processes[id], UINT32_MAX);
        add_go_cache(self, &self->recording->processes[id], FILE_READ);
    }
    snapshot->driver_inputs = snapshot_list_finish(self);
    for (uint32_t id = 1; id <= self->recording->process_count; id++) {
        if (!jobs->job_of[id])
            add_writes(self, &self->recording->processes[id]);
        add_go_cache(self, &self->recording->processes[id], FILE_WRITE);
    }
    snapshot->driver_outputs = snapshot_list_finish(self);
    snapshot->cpu_ns += recording_cpu_ns(self->recording);
}

static void measure_memory(struct snapshot *snapshot, const struct jobs *jobs)
{
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        snapshot->largest_rss_bytes =
            MAX(snapshot->largest_rss_bytes, jobs->recording->processes[id].usage.max_rss_bytes);
    struct memory_peak peak = memory_peak_find(jobs);
    g_array_unref(peak.jobs);
    snapshot->peak_rss_bytes = peak.bytes;
}

static struct snapshot *describe_build(const struct build *build, const char *file)
{
    const struct recording *recording = build->recording;
    const struct build_start *start = &recording->start;
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){
        .file = g_intern_string(file),
        .cwd = g_intern_string(start->cwd),
        .limits = g_ptr_array_new(),
        .command = g_strjoinv(" ", start->argv),
        .backend = g_intern_string(start->backend),
        .cpu_model = g_intern_string(start->cpu_model),
        .labels = g_strdupv(start->labels),
        .start_unix_ns = start->start_unix_ns,
        .cpus = start->cpu_millicores ? start->cpu_millicores / 1000.0 : start->cpu_count,
        .exit_code = recording->end.exit_code,
        .complete = recording->complete || !recording->has_build,
        .is_live = recording->is_live,
        .has_files = build->has_files,
        .has_cpu = build->has_cpu,
        .has_processes = build->has_processes,
        .has_streams = start->facts & FACT_DESCRIPTORS,
        .gap_count = recording->gaps->len,
        .wall_ns = build->wall_ns,
    };
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        snapshot->blind_spots[aspect] = blind_spot(recording, aspect);
    return snapshot;
}

static void describe_jobs(struct snapshot_set *set, const struct graph *graph,
                          struct snapshot *snapshot)
{
    const struct jobs *jobs = graph->jobs;
    g_autofree struct path_note *paths = g_new0(struct path_note, string_table_end(jobs->paths));
    g_autoptr(GHashTable) words = g_hash_table_new_full(hash_text, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) program_index = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) pair = g_string_new(NULL);
    struct snapshot_builder builder;
    snapshot_builder_init(&builder, set);
    builder.recording = jobs->recording;
    builder.jobs = jobs;
    builder.graph = graph;
    builder.paths = paths;
    builder.words = words;
    builder.pair = pair;
    builder.program_index = program_index;
    snapshot_versions_start(&builder);
    snapshot->job_count = jobs->count + 1;
    snapshot->jobs = g_new0(struct snapshot_job, snapshot->job_count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        describe_job(&builder, &jobs->jobs[id], &snapshot->jobs[id - 1]);
        snapshot->jobs_ns += job_duration_ns(&jobs->jobs[id]);
    }
    describe_drivers(&builder, jobs, snapshot);
    snapshot_versions_finish(&builder, snapshot);
    snapshot_describe_conditions(&builder, snapshot);
    snapshot_builder_clear(&builder);
}

static GPtrArray *list_landmarks(const struct jobs *jobs)
{
    GPtrArray *landmarks = g_ptr_array_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        g_ptr_array_add(landmarks, (char *)jobs_path(jobs, job->source));
        if (job->outputs->len > 0)
            g_ptr_array_add(landmarks, (char *)jobs_path(jobs, job_output(job, 0)));
    }
    return landmarks;
}

const struct snapshot *snapshot_set_add(struct snapshot_set *set, struct build *build,
                                        const char *file)
{
    const struct graph *graph = build_graph(build);
    const struct jobs *jobs = graph->jobs;
    struct snapshot *snapshot = describe_build(build, file);
    g_autoptr(GPtrArray) landmarks = list_landmarks(jobs);
    snapshot_learn_paths(set, snapshot, landmarks);
    describe_jobs(set, graph, snapshot);
    snapshot->has_queueing = build->recording->start.facts & FACT_QUEUED;
    snapshot->own_wall_ns = build->wall_ns - simulate_lost_ns(graph);
    snapshot->own_critical_path_ns = queueing_critical_path_ns(graph);
    snapshot->peak_jobs = jobs->lane_count;
    measure_memory(snapshot, jobs);
    snapshot->has_shell_driver = jobs_have_shell_driver(jobs);
    g_ptr_array_extend(snapshot->limits, jobs->limits, NULL, NULL);
    set->lacks_states |= !(build->recording->start.facts & FACT_FILE_STATES);
    g_autoptr(GArray) failures = failures_find(jobs);
    if (failures->len && !snapshot->exit_code)
        snapshot->hidden_failure = string_table_intern(
            set->strings, failure_name(jobs, (const struct failure *)failures->data));

    snapshot->critical_path_ns = graph->critical_path_ns;
    for (guint i = 0; i < graph->critical_path->len; i++)
        snapshot->jobs[g_array_index(graph->critical_path, uint32_t, i) - 1].is_critical = true;
    g_ptr_array_add(set->snapshots, snapshot);
    return snapshot;
}
