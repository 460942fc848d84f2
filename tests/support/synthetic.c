#include "tests/support/synthetic.h"

#include "model/recording_builder.h"
#include "tracefmt/journal/writer.h"

#include <sys/mman.h>
#include <unistd.h>

#define FIRST_PID 1000

struct synthetic_process {
    struct event *spawn, *exec;
    bool has_children;
};

struct synthetic {
    struct event start, end;
    bool cut;
    int64_t latest_ns;
    uint32_t command;   /* the process whose exit ends the build */
    bool command_ended; /* if so, the end has its time */
    struct string_table *paths, *texts;
    GPtrArray *events;  /* struct event *; those between the paths and the end */
    GPtrArray *vectors; /* char ** */
    GArray *processes;  /* struct synthetic_process, by id */
};

static char **split_command(struct synthetic *build, const char *command)
{
    char **argv = NULL;
    if (!g_shell_parse_argv(command, NULL, &argv, NULL))
        g_error("cannot split the command '%s'", command);
    g_ptr_array_add(build->vectors, argv);
    return argv;
}

static char *keep_text(struct synthetic *build, const char *text)
{
    return (char *)string_table_get(build->texts, string_table_intern(build->texts, text));
}

static struct event *add_event(struct synthetic *build, struct event event)
{
    struct event *copy = g_memdup2(&event, sizeof event);
    g_ptr_array_add(build->events, copy);
    build->latest_ns = MAX(build->latest_ns, event.ts_ns);
    return copy;
}

static struct synthetic_process *find_process(struct synthetic *build, uint32_t id)
{
    g_assert(id >= 1 && id < build->processes->len);
    return &g_array_index(build->processes, struct synthetic_process, id);
}

static uint32_t resolve_path(struct synthetic *build, uint32_t process, const char *path)
{
    uint32_t cwd = find_process(build, process)->spawn->spawn.cwd;
    g_autofree char *absolute = g_canonicalize_filename(path, string_table_get(build->paths, cwd));
    return string_table_intern(build->paths, absolute);
}

struct synthetic *synthetic_new(const char *command)
{
    struct synthetic *build = g_new0(struct synthetic, 1);
    build->paths = string_table_new();
    build->texts = string_table_new();
    build->events = g_ptr_array_new_with_free_func(g_free);
    build->vectors = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    build->processes = g_array_new(FALSE, TRUE, sizeof(struct synthetic_process));
    g_array_set_size(build->processes, 1);
    build->command = 1;
    build->end.kind = EVENT_BUILD_END;
    build->start.kind = EVENT_BUILD_START;
    build->start.start = (struct build_start){
        .argv = split_command(build, command),
        .cwd = SYNTHETIC_CWD,
        .backend = "ptrace",
        .version = BUILDPROF_VERSION,
        .hostname = "synthetic",
        .kernel = "6.1.0",
        .machine = "x86_64",
        .cpu_model = "Imaginary CPU",
        .cpu_count = 8,
        .cpu_millicores = 8000,
        .memory_bytes = UINT64_C(16) << 30,
        .start_unix_ns = SECONDS(1700000000),
        .file_events = true,
        .facts = FACT_DESCRIPTORS,
    };
    return build;
}

void synthetic_free(struct synthetic *build)
{
    if (!build)
        return;
    string_table_free(build->paths);
    string_table_free(build->texts);
    g_ptr_array_unref(build->events);
    g_ptr_array_unref(build->vectors);
    g_array_unref(build->processes);
    g_free(build);
}

struct build_start *synthetic_start(struct synthetic *build)
{
    return &build->start.start;
}

struct build_end *synthetic_end(struct synthetic *build)
{
    return &build->end.end;
}

uint32_t synthetic_fork(struct synthetic *build, uint32_t parent, int64_t ts_ns)
{
    uint32_t id = build->processes->len;
    struct process_spawn spawn = {.process = id, .parent = parent, .pid = FIRST_PID + (int)id};
    if (parent) {
        struct synthetic_process *forker = find_process(build, parent);
        forker->has_children = true;
        spawn.ppid = forker->spawn->spawn.pid;
        spawn.cwd = forker->spawn->spawn.cwd;
    } else {
        spawn.ppid = FIRST_PID;
        spawn.cwd = string_table_intern(build->paths, build->start.start.cwd);
    }
    struct synthetic_process process = {
        .spawn = add_event(build, (struct event){EVENT_SPAWN, ts_ns, .spawn = spawn}),
    };
    g_array_append_val(build->processes, process);
    return id;
}

uint32_t synthetic_run(struct synthetic *build, uint32_t parent, int64_t ts_ns, const char *command)
{
    uint32_t id = synthetic_fork(build, parent, ts_ns);
    char **argv = split_command(build, command);
    g_autofree char *exe = g_strconcat(strchr(argv[0], '/') ? "" : "/usr/bin/", argv[0], NULL);
    struct process_exec exec = {.process = id, .argv = argv, .exe = resolve_path(build, id, exe)};
    find_process(build, id)->exec =
        add_event(build, (struct event){EVENT_EXEC, ts_ns, .exec = exec});
    synthetic_file(build, id, ts_ns, FILE_READ, FILE_EXECUTED, exe, NULL);
    return id;
}

uint32_t synthetic_exec(struct synthetic *build, uint32_t process, int64_t ts_ns,
                        const char *command)
{
    uint32_t id = synthetic_run(build, process, ts_ns, command);
    const struct process_spawn *replaced = &find_process(build, process)->spawn->spawn;
    struct process_spawn *successor = &find_process(build, id)->spawn->spawn;
    successor->pid = replaced->pid;
    successor->ppid = replaced->ppid;
    if (build->command == process)
        build->command = id;
    synthetic_exit(build, process, ts_ns, 0)->end = PROCESS_REPLACED;
    return id;
}

struct process_exec *synthetic_program(struct synthetic *build, uint32_t process)
{
    struct event *event = find_process(build, process)->exec;
    g_assert(event);
    return &event->exec;
}

void synthetic_chdir(struct synthetic *build, uint32_t process, const char *directory)
{
    find_process(build, process)->spawn->spawn.cwd = resolve_path(build, process, directory);
}

struct process_exit *synthetic_exit(struct synthetic *build, uint32_t process, int64_t ts_ns,
                                    int exit_code)
{
    const struct synthetic_process *ending = find_process(build, process);
    struct process_exit record = {
        .process = process,
        .end = PROCESS_EXITED,
        .status = exit_code,
        .usage.user_ns = ending->has_children ? 0 : ts_ns - ending->spawn->ts_ns,
        .usage.max_rss_bytes = 10000000,
    };
    if (process == build->command) {
        build->command_ended = true;
        build->end.ts_ns = ts_ns;
        build->end.end.exit_code = exit_code;
    }
    return &add_event(build, (struct event){EVENT_EXIT, ts_ns, .exit = record})->exit;
}

void synthetic_file(struct synthetic *build, uint32_t process, int64_t ts_ns, enum file_op op,
                    unsigned flags, const char *path, const char *to)
{
    struct file_event file = {.process = process, .op = op, .flags = flags};
    file.path = resolve_path(build, process, path);
    file.to = to ? resolve_path(build, process, to) : 0;
    add_event(build, (struct event){EVENT_FILE, ts_ns, .file = file});
}

void synthetic_read(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path)
{
    synthetic_file(build, process, ts_ns, FILE_READ, 0, path, NULL);
}

void synthetic_write(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path)
{
    synthetic_file(build, process, ts_ns, FILE_WRITE, FILE_TRUNCATED, path, NULL);
}

void synthetic_miss(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path)
{
    synthetic_file(build, process, ts_ns, FILE_MISS, 0, path, NULL);
}

void synthetic_unlink(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path)
{
    synthetic_file(build, process, ts_ns, FILE_UNLINK, 0, path, NULL);
}

void synthetic_rename(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path,
                      const char *to)
{
    synthetic_file(build, process, ts_ns, FILE_RENAME, 0, path, to);
}

void synthetic_load(struct synthetic *build, int64_t ts_ns, int64_t cpu_ns, uint64_t rss_bytes)
{
    add_event(build, (struct event){EVENT_LOAD, ts_ns, .load = {cpu_ns, rss_bytes}});
}

void synthetic_pace(struct synthetic *build, int64_t ts_ns, struct pace_sample sample)
{
    add_event(build, (struct event){EVENT_PACE, ts_ns, .pace = sample});
}

void synthetic_gap(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *kind,
                   const char *detail)
{
    struct gap_event gap = {keep_text(build, kind), keep_text(build, detail), process};
    add_event(build, (struct event){EVENT_GAP, ts_ns, .gap = gap});
}

void synthetic_cut(struct synthetic *build)
{
    build->cut = true;
}

static void replay(struct synthetic *build, void (*take)(void *, const struct event *), void *taker)
{
    take(taker, &build->start);
    for (uint32_t id = 1; id < string_table_end(build->paths); id++) {
        char *text = (char *)string_table_get(build->paths, id);
        take(taker, &(struct event){EVENT_PATH, .path = {id, text}});
    }
    for (unsigned i = 0; i < build->events->len; i++)
        take(taker, build->events->pdata[i]);
    if (!build->command_ended)
        build->end.ts_ns = build->latest_ns;
    if (!build->cut)
        take(taker, &build->end);
}

static void build_event(void *builder, const struct event *event)
{
    GError *error = NULL;
    if (!recording_builder_add(builder, event, &error))
        g_error("the synthetic build is wrong: %s", error->message);
}

struct recording *synthetic_finish(struct synthetic *build)
{
    struct recording_builder *builder = recording_builder_new();
    replay(build, build_event, builder);
    return recording_builder_finish(builder);
}

static void write_event(void *writer, const struct event *event)
{
    journal_writer_add(writer, event);
}

GBytes *synthetic_journal(struct synthetic *build)
{
    int fd = memfd_create("journal", MFD_CLOEXEC);
    g_autoptr(journal_writer) writer = journal_writer_new(fd, NULL);
    replay(build, write_event, writer);
    GError *error = NULL;
    g_autoptr(GMappedFile) file = NULL;
    if (!journal_writer_flush(writer, &error) ||
        !(file = g_mapped_file_new_from_fd(fd, FALSE, &error)))
        g_error("%s", error->message);
    close(fd);
    return g_mapped_file_get_bytes(file);
}

void synthetic_save(struct synthetic *build, const char *path)
{
    g_autoptr(GBytes) journal = synthetic_journal(build);
    GError *error = NULL;
    if (!g_file_set_contents_full(path, g_bytes_get_data(journal, NULL),
                                  (gssize)g_bytes_get_size(journal), G_FILE_SET_CONTENTS_NONE, 0666,
                                  &error))
        g_error("%s", error->message);
}
