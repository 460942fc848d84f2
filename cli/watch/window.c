#include "cli/watch/window.h"

#include "base/arrays.h"
#include "model/recording_builder.h"

enum {
    BATCH_PROCESSES = 4096
};

/* Its events have the ids of the whole build, and own their texts. */
struct member {
    struct window_notes notes;
    struct event spawn, exec, exit; /* the last two are zero until they come */
    uint32_t place;                 /* its id in the last recording */
    bool is_driver;
};

struct window {
    GPtrArray *members; /* by rising id */
    GHashTable *by_id;
    guint kept; /* at the last drop */
    struct string_table *paths;
    GArray *path_ids; /* uint32_t: ids in paths, by the journal's ids */
};

static void member_free(struct member *member)
{
    struct process_exec *exec = &member->exec.exec;
    g_strfreev(exec->argv);
    g_strfreev(exec->argv_expanded);
    g_strfreev(exec->env);
    for (size_t fd = 0; fd < G_N_ELEMENTS(exec->stdio); fd++)
        g_free(exec->stdio[fd]);
    g_free(member->exit.exit.jobserver);
    g_free(member);
}

struct window *window_new(void)
{
    struct window *window = g_new(struct window, 1);
    *window = (struct window){
        .members = g_ptr_array_new(),
        .by_id = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)member_free),
        .paths = string_table_new(),
        .path_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
    };
    g_array_set_size(window->path_ids, 1);
    return window;
}

void window_free(struct window *window)
{
    g_ptr_array_unref(window->members);
    g_hash_table_unref(window->by_id);
    string_table_free(window->paths);
    g_array_unref(window->path_ids);
    g_free(window);
}

static struct member *find(const struct window *window, uint32_t id)
{
    return g_hash_table_lookup(window->by_id, GUINT_TO_POINTER(id));
}

static void add_exec(struct member *member, const struct event *event)
{
    member->exec = *event;
    struct process_exec *exec = &member->exec.exec;
    exec->argv = g_strdupv(exec->argv);
    exec->argv_expanded = g_strdupv(exec->argv_expanded);
    exec->env = g_strdupv(exec->env);
    exec->exe_id = NULL;
    for (size_t fd = 0; fd < G_N_ELEMENTS(exec->stdio); fd++)
        exec->stdio[fd] = g_strdup(exec->stdio[fd]);
}

void window_add(struct window *window, const struct event *event)
{
    struct member *member;
    if (event->kind == EVENT_PATH && event->path.id == window->path_ids->len) {
        uint32_t id = string_table_intern(window->paths, event->path.text);
        g_array_append_val(window->path_ids, id);
    } else if (event->kind == EVENT_SPAWN && event->spawn.process &&
               !find(window, event->spawn.process)) {
        member = g_new(struct member, 1);
        *member = (struct member){.notes.id = event->spawn.process, .spawn = *event};
        g_ptr_array_add(window->members, member);
        g_hash_table_insert(window->by_id, GUINT_TO_POINTER(member->notes.id), member);
    } else if (event->kind == EVENT_EXEC && (member = find(window, event->exec.process)) &&
               member->exec.kind != EVENT_EXEC) {
        add_exec(member, event);
    } else if (event->kind == EVENT_EXIT && (member = find(window, event->exit.process)) &&
               member->exit.kind != EVENT_EXIT) {
        member->exit = *event;
        member->exit.exit.jobserver = g_strdup(event->exit.jobserver);
        member->notes.resident_bytes = 0;
    } else if (event->kind == EVENT_RESIDENT && (member = find(window, event->resident.process))) {
        member->notes.resident_bytes = event->resident.bytes;
    }
}

bool window_is_full(const struct window *window)
{
    return window->members->len >= 2 * window->kept + BATCH_PROCESSES;
}

struct copying {
    const struct window *window;
    struct recording_builder *builder;
    GHashTable *path_places; /* id in window.paths -> id among the events */
    uint32_t places;
};

static uint32_t copy_path(struct copying *copying, uint32_t journal_id)
{
    const struct window *window = copying->window;
    if (!journal_id || journal_id >= window->path_ids->len)
        return 0;
    uint32_t id = g_array_index(window->path_ids, uint32_t, journal_id);
    uint32_t place =
        GPOINTER_TO_UINT(g_hash_table_lookup(copying->path_places, GUINT_TO_POINTER(id)));
    if (place)
        return place;
    place = g_hash_table_size(copying->path_places) + 1;
    g_hash_table_insert(copying->path_places, GUINT_TO_POINTER(id), GUINT_TO_POINTER(place));
    struct path_definition path = {place, (char *)string_table_get(window->paths, id)};
    recording_builder_add(copying->builder, &(struct event){EVENT_PATH, .path = path}, NULL);
    return place;
}

static void copy_member(struct copying *copying, struct member *member)
{
    struct event spawn = member->spawn, exec = member->exec, ending = member->exit;
    const struct member *parent = find(copying->window, spawn.spawn.parent);
    member->place = spawn.spawn.process = exec.exec.process = ending.exit.process =
        ++copying->places;
    spawn.spawn.parent = parent && parent->place < member->place ? parent->place : 0;
    spawn.spawn.cwd = copy_path(copying, spawn.spawn.cwd);
    if (!recording_builder_add(copying->builder, &spawn, NULL)) {
        spawn.ts_ns = 0; /* nothing else can be wrong with it, and its place must be filled */
        recording_builder_add(copying->builder, &spawn, NULL);
    }
    if (exec.kind == EVENT_EXEC) {
        exec.exec.exe = copy_path(copying, exec.exec.exe);
        exec.exec.script = copy_path(copying, exec.exec.script);
        exec.exec.cwd = copy_path(copying, exec.exec.cwd);
        recording_builder_add(copying->builder, &exec, NULL);
    }
    if (ending.kind == EVENT_EXIT)
        recording_builder_add(copying->builder, &ending, NULL);
}

struct recording *window_recording(struct window *window, const struct build_start *start,
                                   int64_t now_ns)
{
    g_autoptr(GHashTable) path_places = g_hash_table_new(NULL, NULL);
    struct copying copying = {window, recording_builder_new(), path_places};
    struct event first = {EVENT_BUILD_START, .start = *start};
    first.start.file_events = false;
    recording_builder_add(copying.builder, &first, NULL);
    FOR_ITEMS (struct member, member, window->members)
        copy_member(&copying, member);
    recording_builder_add(copying.builder, &(struct event){EVENT_LOAD, now_ns}, NULL);
    struct recording *recording = recording_builder_finish(copying.builder);
    FOR_ITEMS (const struct member, member, window->members)
        recording->processes[member->place].is_known_driver = member->is_driver;
    return recording;
}

struct window_notes *window_notes(struct window *window, uint32_t process)
{
    return &((struct member *)window->members->pdata[process - 1])->notes;
}

/* One that was replaced may have its successor in the next chunk. */
static bool goes_on(const struct recording *recording, uint32_t id)
{
    enum process_end end = recording_last_exec(recording, id)->end;
    return end == PROCESS_RUNNING || end == PROCESS_REPLACED;
}

bool window_job_runs(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        if (jobs->job_of[process->parent] != job->id && goes_on(jobs->recording, process->id))
            return true;
    }
    return false;
}

void window_drop_ended(struct window *window, const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autofree bool *runs = g_new0(bool, jobs->count + 1);
    for (uint32_t id = 1; id <= jobs->count; id++)
        runs[id] = window_job_runs(jobs, &jobs->jobs[id]);
    g_autofree bool *stays = g_new0(bool, recording->process_count + 1);
    for (uint32_t id = recording->process_count; id > 0; id--) {
        stays[id] |= id == 1 || runs[jobs->job_of[id]] || goes_on(recording, id);
        stays[recording->processes[id].parent] |= stays[id];
    }
    window->kept = 0;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        struct member *member = window->members->pdata[id - 1];
        member->is_driver =
            !jobs->job_of[id] && (member->is_driver || recording->processes[id].first_child);
        if (stays[id])
            window->members->pdata[window->kept++] = member;
        else
            g_hash_table_remove(window->by_id, GUINT_TO_POINTER(member->notes.id));
    }
    g_ptr_array_set_size(window->members, (int)window->kept);
}
