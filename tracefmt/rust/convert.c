#include "tracefmt/rust/convert.h"

#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/order.h"
#include "model/gap_kinds.h"
#include "model/profile/profile.h"
#include "model/system_paths.h"
#include "tracefmt/journal/writer.h"
#include "tracefmt/trace_reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* O_DIRECTORY on x86-64 and on aarch64. On the other, each is the rare O_DIRECT. */
#define DIRECTORY_FLAGS (0200000 | 040000)

/* A slice of a process is a process of ours, with the id of its index plus one. */
struct converter {
    struct rust_trace *trace;
    struct journal_writer *journal;
    struct rust_slice *slices;
    GHashTable *latest;  /* pid -> the last id with it */
    uint32_t *earlier;   /* by id: the one before with the same pid, or 0 */
    GHashTable *path_of; /* text -> path id */
    uint32_t path_count;
};

static const char *spell(const struct converter *converter, uint32_t text)
{
    return text ? string_table_get(converter->trace->texts, text) : "";
}

static void add(const struct converter *converter, struct event event)
{
    journal_writer_add(converter->journal, &event);
}

static uint32_t path_of(struct converter *converter, uint32_t text)
{
    uint32_t *id = hash_pairs_at(converter->path_of, text, 0);
    if (!*id && *spell(converter, text) == '/') {
        *id = ++converter->path_count;
        add(converter, (struct event){EVENT_PATH, .path = {*id, (char *)spell(converter, text)}});
    }
    return *id;
}

/* Returns the process that had @pid at @ts_ns, or the first that did; or 0. */
static uint32_t process_at(const struct converter *converter, int32_t pid, int64_t ts_ns)
{
    enum {
        MAX_EXECS = 1000
    };
    uint32_t id = *hash_pairs_at(converter->latest, (uint32_t)pid, 0);
    for (int i = 0;
         i < MAX_EXECS && converter->earlier[id] && converter->slices[id - 1].start_ns > ts_ns; i++)
        id = converter->earlier[id];
    return id;
}

/* The arguments were joined by spaces. Only a shell's -c shows where one has spaces of its own. */
static char **split_command(const char *command)
{
    g_auto(GStrv) three = g_strsplit(command, " ", 3);
    bool is_script = g_strv_length(three) == 3 && g_str_has_suffix(three[0], "sh") &&
                     three[1][0] == '-' && g_str_has_suffix(three[1], "c");
    return is_script ? g_steal_pointer(&three) : g_strsplit(command, " ", -1);
}

/* To run a program is no open, but a name with a slash says which file it was. */
static void add_exec(struct converter *converter, uint32_t id, const struct rust_slice *slice)
{
    g_auto(GStrv) argv =
        split_command(spell(converter, slice->command ? slice->command : slice->name));
    const char *cwd = spell(converter, slice->cwd);
    g_autofree char *program =
        *argv && strchr(*argv, '/') && *cwd == '/' ? g_canonicalize_filename(*argv, cwd) : NULL;
    uint32_t exe =
        program ? path_of(converter, string_table_intern(converter->trace->texts, program)) : 0;
    add(converter, (struct event){EVENT_EXEC, slice->start_ns,
                                  .exec = {id, argv, .env = (char *[]){NULL}, .exe = exe,
                                           .cwd = path_of(converter, slice->cwd)}});
    if (exe && converter->trace->has_file_events)
        add(converter, (struct event){EVENT_FILE, slice->start_ns,
                                      .file = {id, exe, 0, FILE_READ, FILE_EXECUTED}});
}

static void add_processes(struct converter *converter)
{
    guint count = converter->trace->processes->len;
    for (uint32_t id = 1; id <= count; id++) {
        const struct rust_slice *slice = &converter->slices[id - 1];
        uint32_t parent = slice->ppid ? process_at(converter, slice->ppid, slice->start_ns) : 0;
        uint32_t *latest = hash_pairs_at(converter->latest, (uint32_t)slice->pid, 0),
                 before = *latest;
        bool replaces = before && converter->slices[before - 1].exit_code < 0;
        converter->earlier[id] = before;
        *latest = id;
        if (replaces) {
            add(converter,
                (struct event){EVENT_EXIT, slice->start_ns, .exit = {before, PROCESS_REPLACED}});
            converter->slices[before - 1].has_ended = false;
        }
        struct process_spawn spawn = {id, replaces ? before : parent, slice->pid, slice->ppid,
                                      path_of(converter, slice->cwd)};
        add(converter, (struct event){EVENT_SPAWN, slice->start_ns, .spawn = spawn});
        if (slice->execed)
            add_exec(converter, id, slice);
    }
    /* One with no exit code ended in an unknown way. */
    for (uint32_t id = 1; id <= count; id++) {
        const struct rust_slice *slice = &converter->slices[id - 1];
        struct process_exit ending = {id, slice->exit_code < 0 ? PROCESS_RELEASED : PROCESS_EXITED,
                                      MAX(slice->exit_code, 0)};
        if (slice->has_ended)
            add(converter, (struct event){EVENT_EXIT, slice->end_ns, .exit = ending});
    }
}

/* Returns how many could not be placed. */
static guint add_accesses(struct converter *converter)
{
    guint lost = 0;
    FOR_ROWS (const struct rust_access, access, converter->trace->accesses) {
        struct file_event file = {process_at(converter, access->pid, access->ts_ns),
                                  path_of(converter, access->path), path_of(converter, access->to)};
        uint32_t flags = access->flags;
        file.op = access->to ? FILE_RENAME : flags & (O_ACCMODE | O_CREAT) ? FILE_WRITE : FILE_READ;
        if (file.op == FILE_WRITE)
            file.flags = (flags & (O_TRUNC | O_EXCL) ? FILE_TRUNCATED : 0) |
                         (flags & O_APPEND ? FILE_APPENDED : 0) |
                         ((flags & O_ACCMODE) == O_RDWR ? FILE_ALSO_READ : 0);
        if (file.op == FILE_READ && flags & DIRECTORY_FLAGS)
            file.flags = FILE_DIRECTORY;
        if (file.op != FILE_RENAME && path_is_device(spell(converter, access->path)))
            file.flags |= FILE_SPECIAL;
        if (file.process && file.path && !file.to == !access->to)
            add(converter, (struct event){EVENT_FILE, access->ts_ns, .file = file});
        else
            lost++;
    }
    return lost;
}

static void add_gap(const struct converter *converter, enum gap_kind kind, const char *detail)
{
    add(converter,
        (struct event){EVENT_GAP, .gap = {(char *)gap_rules[kind].name, (char *)detail}});
}

static void add_gaps(const struct converter *converter, guint lost)
{
    add_gap(
        converter, GAP_CONVERTED,
        "this was converted from a recording of the Rust buildprof, which has no CPU time, memory, "
        "failed look-ups, deletions, links, or times and contents of files");
    g_autofree char *paths =
        g_strdup_printf("%u file accesses have no whole path, or no process", lost);
    if (lost)
        add_gap(converter, GAP_PATH, paths);
    FOR_ROWS (const uint32_t, loss, converter->trace->losses) {
        const char *kind = spell(converter, *loss);
        g_autofree char *detail =
            g_strdup_printf("the Rust buildprof missed some work, of its kind '%s'", kind);
        add_gap(converter,
                g_str_equal(kind, "containers") || g_str_equal(kind, "podman") ? GAP_CONTAINER
                                                                               : GAP_DAEMON,
                detail);
    }
}

static void add_build(struct converter *converter)
{
    const struct rust_slice *root = converter->slices;
    g_auto(GStrv) argv = split_command(spell(converter, root->command));
    g_autofree char *version =
        g_strconcat("Rust ", spell(converter, converter->trace->version), NULL);
    struct build_start start = {argv,
                                (char *)spell(converter, root->cwd),
                                CONVERTED_BACKEND,
                                (char *[]){NULL},
                                g_strchomp(version),
                                .file_events = converter->trace->has_file_events};
    add(converter, (struct event){EVENT_BUILD_START, .start = start});
    add_processes(converter);
    add_gaps(converter, add_accesses(converter));
    const struct rust_slice *last =
        &converter->slices[process_at(converter, root->pid, INT64_MAX) - 1];
    if (last->has_ended && last->exit_code >= 0 && !converter->trace->is_cut)
        add(converter, (struct event){EVENT_BUILD_END, last->end_ns, .end = {last->exit_code}});
}

static void add_phases(const struct converter *converter, struct recording *recording)
{
    g_autoptr(GHashTable) numbers = hash_pairs_new(), threads = hash_pairs_new();
    FOR_ROWS (const struct rust_slice, phase, converter->trace->phases) {
        uint32_t process = process_at(converter, phase->pid, phase->start_ns);
        if (!process || process > recording->process_count)
            continue;
        uint32_t *number = hash_pairs_at(numbers, process, 0);
        if (!*number) {
            g_autofree char *source = g_strdup_printf(
                "%s %d", spell(converter, converter->slices[process - 1].name), phase->pid);
            struct profile *profile = profile_new(PROFILE_TIME_TRACE, source);
            profile->process = process;
            profile->placement = PLACED_BY_CLOCK;
            recording_add_profile(recording, profile);
            *number = recording->profiles->len;
        }
        struct profile *profile = recording->profiles->pdata[*number - 1];
        uint32_t *thread = hash_pairs_at(threads, phase->track, process);
        if (!*thread)
            *thread = g_array_append_vals(
                          profile->threads,
                          (&(struct profile_thread){profile->threads->len, phase->pid}), 1)
                          ->len;
        struct profile_span span = {
            phase->start_ns, phase->end_ns, *thread - 1,
            profile_intern(profile, spell(converter, phase->name)),
            phase->command ? profile_intern(profile, spell(converter, phase->command)) : 0};
        g_array_append_val(profile->spans, span);
    }
}

DEFINE_ORDER(by_start, struct rust_slice, start_ns, ASCENDING)

struct recording *rust_convert(struct rust_trace *trace, struct text_filter *filter, GError **error)
{
    int fd = memfd_create("journal", MFD_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "cannot make a file in memory");
        return NULL;
    }
    g_array_sort(trace->processes, by_start);
    g_array_sort(trace->phases, by_start);
    g_autoptr(journal_writer) journal = journal_writer_new(fd, filter);
    g_autoptr(GHashTable) latest = hash_pairs_new(), paths = hash_pairs_new();
    g_autofree uint32_t *earlier = g_new0(uint32_t, trace->processes->len + 1);
    struct converter converter = {trace,  journal, (struct rust_slice *)trace->processes->data,
                                  latest, earlier, paths};
    add_build(&converter);
    journal_writer_revise(journal, NULL);
    bool is_written = journal_writer_flush(journal, error) && lseek(fd, 0, SEEK_SET) == 0;
    struct recording *recording = is_written ? trace_read(fd, NULL, error) : NULL;
    close(fd);
    if (recording)
        add_phases(&converter, recording);
    return recording;
}
