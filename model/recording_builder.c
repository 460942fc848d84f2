#include "model/recording_builder.h"

#include "base/error.h"
#include "model/access_folding.h"

/* Limits far above any build, which keep sums of times and sizes from overflowing. */
#define MAX_TIME_NS (INT64_C(1) << 55) /* over a year */
#define MAX_TOTAL (UINT64_C(1) << 61)
#define MAX_ACCESSES INT32_MAX /* of one process */

/* A terminal signals the whole group, so a process may die of it before the recorder hears. */
#define INTERRUPT_SLACK_NS 250000000

struct recording_builder {
    struct recording *recording;
    uint32_t process_capacity;
    struct access_folding *accesses;
    uint64_t total_usage, total_resident;
};

struct recording_builder *recording_builder_new(void)
{
    struct recording_builder *builder = g_new0(struct recording_builder, 1);
    builder->recording = recording_new();
    builder->process_capacity = 1;
    builder->accesses = access_folding_new(builder->recording);
    return builder;
}

static char *keep_word(struct recording *recording, const char *text)
{
    uint32_t id = string_table_intern(recording->words, text ? text : "");
    return (char *)string_table_get(recording->words, id);
}

static const char *keep_word_or_null(struct recording *recording, const char *text)
{
    return text ? keep_word(recording, text) : NULL;
}

static char **keep_vector(struct recording *recording, char **words)
{
    size_t count = words ? g_strv_length(words) : 0;
    g_autofree char **copy = g_new(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        copy[i] = keep_word(recording, words[i]);
    copy[count] = NULL;
    return recording_keep(recording, copy, (count + 1) * sizeof *copy);
}

static void set_context(struct recording *recording, struct process *process,
                        struct process_context context)
{
    process->context = recording_keep(recording, &context, sizeof context);
}

static bool is_process(const struct recording_builder *builder, uint32_t id)
{
    return id >= 1 && id <= builder->recording->process_count;
}

static bool is_path_or_none(const struct recording_builder *builder, uint32_t id)
{
    return id < builder->recording->path_ids->len;
}

static uint32_t path_id(const struct recording_builder *builder, uint32_t id)
{
    return g_array_index(builder->recording->path_ids, uint32_t, id);
}

/* Each of the following takes in one kind of event and returns NULL, or changes nothing and
 * returns what is wrong with it. */

static const char *add_start(struct recording_builder *builder, const struct event *event)
{
    struct recording *recording = builder->recording;
    struct build_start *start = &recording->start;
    *start = event->start;
    start->argv = keep_vector(recording, start->argv);
    start->labels = keep_vector(recording, start->labels);
    char **texts[] = {&start->cwd,    &start->backend, &start->version,  &start->hostname,
                      &start->kernel, &start->machine, &start->cpu_model};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = keep_word(recording, *texts[i]);
    recording->has_build = true;
    return NULL;
}

static const char *add_spawn(struct recording_builder *builder, const struct event *event)
{
    struct recording *recording = builder->recording;
    const struct process_spawn *spawn = &event->spawn;
    if (spawn->process != recording->process_count + 1)
        return "a process is numbered out of turn";
    if (spawn->parent >= spawn->process)
        return "a process has an unknown parent";
    if (!is_path_or_none(builder, spawn->cwd))
        return "a process has an unknown directory";

    if (spawn->process == builder->process_capacity) {
        builder->process_capacity *= 2;
        recording->processes =
            g_renew(struct process, recording->processes, builder->process_capacity);
    }
    const struct process parent = recording->processes[spawn->parent];
    recording->processes[spawn->process] = (struct process){
        .id = spawn->process,
        .parent = spawn->parent,
        .forked_by = parent.execed ? spawn->parent : parent.forked_by,
        .pid = spawn->pid,
        .ppid = spawn->ppid,
        .cwd = path_id(builder, spawn->cwd),
        .start_ns = MAX(event->ts_ns, parent.start_ns),
        .context = recording->processes[0].context,
    };
    recording->process_count++;
    return NULL;
}

static const char *add_exec(struct recording_builder *builder, const struct event *event)
{
    struct recording *recording = builder->recording;
    const struct process_exec *exec = &event->exec;
    if (!is_process(builder, exec->process))
        return "an unknown process runs a program";
    struct process *process = &recording->processes[exec->process];
    if (process->execed)
        return "a process runs two programs";
    if (!is_path_or_none(builder, exec->exe) || !is_path_or_none(builder, exec->script) ||
        !is_path_or_none(builder, exec->cwd))
        return "a program has an unknown path";

    process->execed = true;
    process->redacted = exec->redacted;
    process->command = command_lines_add(recording->commands, exec->argv);
    struct process_context context = *process->context;
    context.env = keep_vector(recording, exec->env);
    if (exec->argv_expanded)
        context.expanded = command_lines_add(recording->commands, exec->argv_expanded);
    context.exe_id = keep_word_or_null(recording, exec->exe_id);
    for (size_t fd = 0; fd < G_N_ELEMENTS(exec->stdio); fd++)
        context.stdio[fd] = keep_word_or_null(recording, exec->stdio[fd]);
    set_context(recording, process, context);
    process->exe = path_id(builder, exec->exe);
    process->script = path_id(builder, exec->script);
    if (exec->cwd)
        process->cwd = path_id(builder, exec->cwd);
    return NULL;
}

static const char *add_exit(struct recording_builder *builder, const struct event *event)
{
    const struct process_exit *ending = &event->exit;
    if (!is_process(builder, ending->process))
        return "an unknown process ends";
    struct process *process = &builder->recording->processes[ending->process];
    if (process->end != PROCESS_RUNNING)
        return "a process ends twice";
    if ((unsigned)ending->end > PROCESS_RELEASED || ending->status < 0 || ending->status > 0xffff)
        return "a process ends in an impossible way";

    struct usage usage = ending->usage;
    usage.user_ns = MAX(usage.user_ns, 0);
    usage.sys_ns = MAX(usage.sys_ns, 0);
    usage.queued_ns = MAX(usage.queued_ns, 0);
    const uint64_t amounts[] = {usage.queued_ns,     usage.user_ns,    usage.sys_ns,
                                usage.max_rss_bytes, usage.read_bytes, usage.write_bytes};
    uint64_t total = builder->total_usage;
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++) {
        if (amounts[i] > MAX_TOTAL - total)
            return "a process has an impossible usage";
        total += amounts[i];
    }
    builder->total_usage = total;
    process->usage = usage;
    process->end = ending->end;
    process->status = ending->status;
    if (ending->jobserver || ending->headers_cpu_ns) {
        struct process_context context = *process->context;
        context.jobserver = keep_word_or_null(builder->recording, ending->jobserver);
        context.headers_cpu_ns = CLAMP(ending->headers_cpu_ns, 0, process_cpu_ns(process));
        set_context(builder->recording, process, context);
    }
    process->owns_jobserver = ending->owns_jobserver;
    process->oom_killed = ending->oom_killed;
    process->end_ns = MAX(event->ts_ns, process->start_ns);
    return NULL;
}

static const char *add_path(struct recording_builder *builder, const struct event *event)
{
    const struct path_definition *path = &event->path;
    if (path->id != builder->recording->path_ids->len)
        return "a path is numbered out of turn";
    uint32_t id = string_table_intern(builder->recording->paths, path->text ? path->text : "");
    g_array_append_val(builder->recording->path_ids, id);
    if (path->redacted)
        g_hash_table_add(builder->recording->redacted_paths, GUINT_TO_POINTER(id));
    return NULL;
}

/* @waiting accesses have been checked, but are not yet counted in their processes. */
static inline const char *check_file(const struct recording_builder *builder,
                                     const struct file_event *file, size_t waiting)
{
    bool has_target = file->op == FILE_RENAME || file->op == FILE_LINK || file->op == FILE_SYMLINK;
    if (!is_process(builder, file->process))
        return "an unknown process uses a file";
    if (!file->path || !is_path_or_none(builder, file->path) || !is_path_or_none(builder, file->to))
        return "a process uses an unknown path";
    if (file->op >= FILE_OP_COUNT || has_target != (file->to != 0))
        return "a process uses a file in an impossible way";
    if (builder->recording->processes[file->process].access_count + waiting >= MAX_ACCESSES)
        return "a process uses too many files";
    return NULL;
}

static const char *add_file(struct recording_builder *builder, const struct event *event)
{
    const char *fault = check_file(builder, &event->file, 0);
    if (!fault)
        access_folding_add(builder->accesses, &(struct timed_file_event){event->ts_ns, event->file},
                           1);
    return fault;
}

static const char *add_file_state(struct recording_builder *builder, const struct event *event)
{
    const struct file_state_event *known = &event->file_state;
    if (!known->path || !is_path_or_none(builder, known->path) || known->role >= STATE_ROLE_COUNT)
        return "a state is that of an unknown path";
    recording_set_state(builder->recording, known->path, known->role, known->state);
    return NULL;
}

static bool is_sound_outline(const struct recording_builder *builder,
                             const struct source_outline *outline)
{
    uint32_t count = outline->include_count, tokens = 0;
    if (!outline->path || !is_path_or_none(builder, outline->path) ||
        g_strv_length(outline->spellings) != count ||
        (outline->uses.count && outline->uses.values[outline->uses.count - 1]))
        return false;
    for (uint32_t i = 0; i < count; tokens = outline->includes[i++].tokens_before) {
        const struct outline_include *include = &outline->includes[i];
        if (include->tokens_before < tokens || include->branch_first > i ||
            (include->branch_end && (include->branch_end <= i || include->branch_end > count)))
            return false;
    }
    for (uint32_t i = 0; i < outline->uses.count; i++)
        if (!is_path_or_none(builder, outline->uses.values[i]))
            return false;
    return tokens <= outline->tokens;
}

static const void *keep_rows(struct recording *recording, const void *rows, size_t size)
{
    return size ? recording_keep(recording, rows, size) : NULL;
}

static const char *add_outline(struct recording_builder *builder, const struct event *event)
{
    struct recording *recording = builder->recording;
    struct source_outline kept = event->outline;
    if (!is_sound_outline(builder, &kept))
        return "the outline of a file contradicts itself";
    g_autofree uint32_t *uses = g_new(uint32_t, kept.uses.count);
    for (uint32_t i = 0; i < kept.uses.count; i++)
        uses[i] = path_id(builder, kept.uses.values[i]);
    kept.path = path_id(builder, kept.path);
    kept.spellings = keep_vector(recording, kept.spellings);
    kept.includes = keep_rows(recording, kept.includes, kept.include_count * sizeof *kept.includes);
    kept.uses.values = keep_rows(recording, uses, kept.uses.count * sizeof *uses);
    kept.clashes.values =
        keep_rows(recording, kept.clashes.values, kept.clashes.count * sizeof(uint32_t));
    g_hash_table_insert(recording->outlines, GUINT_TO_POINTER(kept.path),
                        recording_keep(recording, &kept, sizeof kept));
    return NULL;
}

static const char *add_load(struct recording_builder *builder, const struct event *event)
{
    GArray *load = builder->recording->load;
    if (event->load.cpu_ns > (int64_t)MAX_TOTAL || event->load.rss_bytes > MAX_TOTAL)
        return "a sample has an impossible usage";
    struct load_point previous = {0};
    if (load->len)
        previous = g_array_index(load, struct load_point, load->len - 1);
    struct load_point point = {.ts_ns = MAX(event->ts_ns, previous.ts_ns), .sample = event->load};
    point.sample.cpu_ns = MAX(point.sample.cpu_ns, previous.sample.cpu_ns);
    struct contention *now = &point.sample.contention, *before = &previous.sample.contention;
    now->other_cpu_ns = CLAMP(now->other_cpu_ns, before->other_cpu_ns, (int64_t)MAX_TOTAL);
    now->throttled_ns = CLAMP(now->throttled_ns, before->throttled_ns, (int64_t)MAX_TOTAL);
    g_array_append_val(load, point);
    return NULL;
}

static const char *add_resident(struct recording_builder *builder, const struct event *event)
{
    GArray *all = builder->recording->resident;
    if (!is_process(builder, event->resident.process))
        return "an unknown process holds memory";
    if (event->resident.bytes > MAX_TOTAL - builder->total_resident)
        return "a sample has an impossible usage";
    builder->total_resident += event->resident.bytes;
    int64_t least_ns = all->len ? g_array_index(all, struct resident_point, all->len - 1).ts_ns : 0;
    least_ns = MAX(least_ns, builder->recording->processes[event->resident.process].start_ns);
    struct resident_point point = {MAX(event->ts_ns, least_ns), event->resident};
    g_array_append_val(all, point);
    return NULL;
}

/* A clock that counts only ticks gives times of 0, which say nothing. */
static const char *add_pace(struct recording_builder *builder, const struct event *event)
{
    GArray *all = builder->recording->pace;
    bool is_usable = event->pace.version == PACE_VERSION;
    for (enum pace_part part = 0; part < PACE_PART_COUNT; part++)
        is_usable &= event->pace.part_ns[part] > 0;
    int64_t least_ns = all->len ? g_array_index(all, struct pace_point, all->len - 1).ts_ns : 0;
    struct pace_point point = {MAX(event->ts_ns, least_ns), event->pace};
    if (is_usable)
        g_array_append_val(all, point);
    return NULL;
}

static const char *add_gap(struct recording_builder *builder, const struct event *event)
{
    if (event->gap.process && !is_process(builder, event->gap.process))
        return "a gap concerns an unknown process";
    recording_add_gap(builder->recording, MAX(event->ts_ns, 0), &event->gap);
    return NULL;
}

static const char *add_end(struct recording_builder *builder, const struct event *event)
{
    struct recording *recording = builder->recording;
    recording->ended = true;
    recording->wall_ns = MAX(event->ts_ns, 0);
    recording->end = event->end;
    recording->end.interrupt_ns = CLAMP(event->end.interrupt_ns, 0, MAX_TIME_NS);
    recording->end.recorder_cpu_ns = CLAMP(event->end.recorder_cpu_ns, 0, MAX_TIME_NS);
    recording->end.stopped_ns = CLAMP(event->end.stopped_ns, 0, MAX_TIME_NS);
    return NULL;
}

static const char *add_event(struct recording_builder *builder, const struct event *event)
{
    static const char *(*const adders[])(struct recording_builder *, const struct event *) = {
        [EVENT_BUILD_START] = add_start, [EVENT_SPAWN] = add_spawn,
        [EVENT_EXEC] = add_exec,         [EVENT_EXIT] = add_exit,
        [EVENT_PATH] = add_path,         [EVENT_FILE] = add_file,
        [EVENT_LOAD] = add_load,         [EVENT_GAP] = add_gap,
        [EVENT_BUILD_END] = add_end,     [EVENT_FILE_STATE] = add_file_state,
        [EVENT_OUTLINE] = add_outline,   [EVENT_RESIDENT] = add_resident,
        [EVENT_PACE] = add_pace,
    };
    const struct recording *recording = builder->recording;
    if (recording->has_build == (event->kind == EVENT_BUILD_START))
        return recording->has_build ? "the build starts twice" : "an event precedes the build";
    if (recording->ended)
        return "an event follows the end of the build";
    if (event->ts_ns > MAX_TIME_NS)
        return "an event has an impossible time";
    return adders[event->kind](builder, event);
}

bool recording_builder_add(struct recording_builder *builder, const struct event *event,
                           GError **error)
{
    const char *fault = add_event(builder, event);
    if (fault)
        return error_set(error, "%s", fault);
    if (event->kind != EVENT_PACE) /* the writer may take one when the tracer has finished */
        builder->recording->end_ns = MAX(builder->recording->end_ns, event->ts_ns);
    return true;
}

size_t recording_builder_add_files(struct recording_builder *builder,
                                   const struct timed_file_event *events, size_t count)
{
    struct recording *recording = builder->recording;
    if (!recording->has_build || recording->ended)
        return 0;
    size_t sound = 0;
    int64_t end_ns = recording->end_ns;
    for (; sound < count && events[sound].ts_ns <= MAX_TIME_NS &&
           !check_file(builder, &events[sound].file, sound);
         sound++)
        end_ns = MAX(end_ns, events[sound].ts_ns);
    recording->end_ns = end_ns;
    access_folding_add(builder->accesses, events, sound);
    return sound;
}

static void inherit_program(struct recording *recording, struct process *process)
{
    if (!process->cwd)
        process->cwd = recording->processes[process->parent].cwd;
    if (process->execed)
        return;
    /* A shell's child may fork, as for a here-document, before it becomes another program. */
    const struct process *parent =
        &recording->processes[process->forked_by ? process->forked_by : process->parent];
    process->command = parent->command;
    struct process_context context = *process->context;
    context.env = parent->context->env;
    context.expanded = parent->context->expanded;
    context.exe_id = parent->context->exe_id;
    set_context(recording, process, context);
    process->exe = parent->exe;
    process->script = parent->script;
    process->redacted = parent->redacted;
}

static bool was_interrupted(const struct recording *recording, const struct process *process)
{
    const struct build_end *end = &recording->end;
    if (!recording->ended)
        return process->end == PROCESS_RUNNING;
    if (!end->interrupt_signal || process->start_ns > end->interrupt_ns)
        return false;
    bool died_of_it = process->end == PROCESS_KILLED && process->status == end->interrupt_signal;
    return process->end == PROCESS_RUNNING ||
           process->end_ns >= end->interrupt_ns - (died_of_it ? INTERRUPT_SLACK_NS : 0);
}

static void link_processes(struct recording *recording)
{
    for (uint32_t id = recording->process_count; id >= 1; id--) {
        struct process *process = &recording->processes[id];
        process->last_successor =
            process->successor ? recording->processes[process->successor].last_successor : id;
        if (!process->parent)
            continue;
        struct process *parent = &recording->processes[process->parent];
        process->next_sibling = parent->first_child;
        parent->first_child = id;
        if (parent->end == PROCESS_REPLACED && parent->pid == process->pid)
            parent->successor = id;
    }
}

struct recording *recording_builder_finish(struct recording_builder *builder)
{
    struct recording *recording = builder->recording;
    recording->complete = recording->ended;
    if (!recording->ended)
        recording->wall_ns = recording->end_ns;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        struct process *process = &recording->processes[id];
        if (process->end == PROCESS_RUNNING)
            process->end_ns = recording->end_ns;
        inherit_program(recording, process);
        process->interrupted = was_interrupted(recording, process);
    }
    link_processes(recording);
    access_folding_finish(builder->accesses);
    g_free(builder);
    return recording;
}
