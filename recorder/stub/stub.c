/*
 * Built apart from the rest, with no C library, and copied into each traced program. It runs on a
 * stack of a few hundred bytes, and may be abandoned at any instruction, so all that it has done
 * must show in the frame and in the lane's state.
 */
#include "recorder/stub/stub.h"

#include "recorder/sys/open_rules.h"

#ifdef __aarch64__
#include "recorder/stub/aarch64_machine.h"
#else
#include "recorder/stub/x86_64_machine.h"
#endif

#include <stdio.h>

#pragma GCC visibility push(hidden)

/* These are in the processor's entry code. */
extern const struct stub_settings stub_settings;
extern struct stub_data stub_data;
/** Makes the program's call, with the pass, and stores its result in @frame. */
void stub_perform(struct stub_frame *frame);
/** Stops, so that the tracer records the call and takes the thread out. */
void stub_report(void);

/* And it calls these. */
void stub_start(void);
void stub_handle(struct stub_frame *frame);

#define CALL(name, a, b, c, d) machine_call(__NR_##name, (long)(a), (long)(b), (long)(c), (long)(d))

/* The room for one entry, in a lane that this thread holds. */
struct writing {
    struct lane *lane;
    uint64_t state;
    char *start, *at, *end;
};

/* A compiler may call these two to copy or clear a structure. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void stub_start(void)
{
    long address = CALL(shmat, stub_settings.log_id, 0, 0, 0);
    stub_data.pid = (int32_t)CALL(getpid, 0, 0, 0, 0);
    stub_data.lanes = address > 0 ? (struct lane *)address : NULL;
}

/* With every lane closed, the stub makes no call at all, which a new filter might forbid. */
static bool take_lane(struct writing *writing, int32_t *tid)
{
    for (struct lane *lane = stub_data.lanes; lane < stub_data.lanes + LOG_LANES; lane++) {
        uint64_t state = atomic_load_explicit(&lane->state, memory_order_relaxed);
        if (state > LANE_FULL)
            continue;
        *tid = (int32_t)CALL(gettid, 0, 0, 0, 0);
        uint64_t held = state | (uint64_t)*tid << 32;
        if (atomic_compare_exchange_strong(&lane->state, &state, held)) {
            char *start = lane->entries + state;
            *writing = (struct writing){lane, held, start, start, lane->entries + LANE_ROOM - 8};
            return true;
        }
    }
    return false;
}

static void drop_lane(const struct writing *writing)
{
    atomic_fetch_and(&writing->lane->state, UINT32_MAX);
}

static bool commit(struct writing *writing)
{
    uint64_t head = (uint64_t)(writing->at - writing->lane->entries);
    return atomic_compare_exchange_strong(&writing->lane->state, &writing->state, head);
}

static void look(struct file_status *status, int dirfd, const char *path, int flags)
{
    struct stat info;
    __asm__("" : "=m"(info)); /* analysers do not see that the kernel fills it in */
    long result =
        path ? CALL(newfstatat, dirfd, path, &info, flags) : CALL(fstat, dirfd, &info, 0, 0);
    *status = result == 0
                  ? file_status_of(&info)
                  : (struct file_status){result == -ENOENT ? STATUS_ABSENT : STATUS_UNKNOWN};
}

/* What a file held before the build is hashed before it is lost, and only the tracer can do that.
 */
static bool is_old(const struct file_status *status)
{
    return file_status_is_regular(status) && status->size &&
           status->ctime_ns < stub_settings.build_start_unix_ns;
}

/* Changing a link or a directory changes what other logged paths mean. */
static bool is_plain(const struct file_status *status)
{
    return status->kind == STATUS_ABSENT || file_status_is_regular(status);
}

/* Looks at what the call is about to change, and returns whether the stub may make it. */
static bool prepare(struct stub_frame *frame)
{
    struct log_entry *entry = &frame->entry;
    const struct stub_path *from = &frame->paths[0], *to = &frame->paths[1];
    int flags = entry->flags;
    switch (entry->op) {
    case FILE_READ:
        if (!open_is_write(flags))
            return true;
        look(&entry->found, from->dirfd, from->text, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0);
        return (flags & O_TMPFILE) != O_TMPFILE && !is_old(&entry->found);
    case FILE_UNLINK:
        if (flags)
            return false;
        look(&entry->found, from->dirfd, from->text, AT_SYMLINK_NOFOLLOW);
        return is_plain(&entry->found) && !is_old(&entry->found);
    case FILE_RENAME:
        look(&entry->found, from->dirfd, from->text, AT_SYMLINK_NOFOLLOW);
        look(&frame->replaced, to->dirfd, to->text, AT_SYMLINK_NOFOLLOW);
        return !(flags & ~RENAME_NOREPLACE) && is_plain(&entry->found) &&
               is_plain(&frame->replaced) && !is_old(&frame->replaced);
    default:
        return true;
    }
}

/* The last bytes of a text as one number, so that one comparison tells how it ends. */
#define FOUR(a, b, c, d) ((uint32_t)(a) << 24 | (uint32_t)(b) << 16 | (uint32_t)(c) << 8 | (d))
#define EIGHT(a, b, c, d, ...) ((uint64_t)FOUR(a, b, c, d) << 32 | FOUR(__VA_ARGS__))

/*
 * /dev/stdout, /proc/self/fd/3 and their kin lead somewhere only while the process stands still.
 * The directory and the path, from @at to @end, are taken as one. A link that is not recognised
 * here is a gap.
 */
static bool leads_through_process(const char *at, const char *end)
{
    bool in_proc = false;
    for (uint64_t last = 0; at < end - 1; at++) {
        uint8_t byte = *at ? (uint8_t)*at : '/';
        if (byte == '/' && (uint8_t)last == '/')
            continue;
        last = last << 8 | byte;
        uint32_t four = (uint32_t)last;
        in_proc |= last << 16 == EIGHT('/', 'p', 'r', 'o', 'c', '/', 0, 0);
        if (last == EIGHT('/', 'd', 'e', 'v', '/', 'f', 'd', '/') ||
            last == EIGHT('/', 'd', 'e', 'v', '/', 's', 't', 'd') ||
            (in_proc && (four == FOUR('/', 'f', 'd', '/') || four == FOUR('/', 'e', 'x', 'e') ||
                         four == FOUR('/', 'c', 'w', 'd') || four == FOUR('/', 'r', 'o', 'o'))))
            return true;
    }
    return false;
}

static bool put_text(struct writing *writing, const char *text)
{
    for (char *at = writing->at; at < writing->end;) {
        if (!(*at++ = *text++)) {
            writing->at = at;
            return true;
        }
    }
    return false;
}

/* Returns the length with the NUL, or less than 2. */
static long read_directory(int dirfd, char *to, long room)
{
    if (dirfd == AT_FDCWD)
        return CALL(getcwd, to, room, 0, 0);
    char link[32] = "/proc/thread-self/fd/";
    char *digit = link + sizeof "/proc/thread-self/fd/" - 1;
    for (unsigned rest = (unsigned)dirfd; rest >= 10; rest /= 10)
        digit++;
    for (unsigned rest = (unsigned)dirfd; *digit != '/'; rest /= 10)
        *digit-- = (char)('0' + rest % 10);
    long length = CALL(readlinkat, AT_FDCWD, link, to, room);
    if (length < 0 || length == room)
        return 0;
    to[length] = '\0';
    /* The name is false if the directory is on a mount that has no place among ours. */
    struct file_status held, named;
    look(&held, dirfd, NULL, 0);
    look(&named, AT_FDCWD, to, 0);
    return named.kind == STATUS_PRESENT && named.dev == held.dev && named.ino == held.ino
               ? length + 1
               : 0;
}

static bool put_path(struct writing *writing, const struct stub_path *path)
{
    const char *start = writing->at;
    if (path->text[0] == '/') {
        if (!put_text(writing, ""))
            return false;
    } else {
        long length = read_directory(path->dirfd, writing->at, writing->end - writing->at);
        if (length < 2 || *start != '/')
            return false;
        writing->at += length;
    }
    return put_text(writing, path->text) && !leads_through_process(start, writing->at);
}

/* The entry's head comes last, by finish_entry(). */
static bool put_body(struct writing *writing, const struct stub_frame *frame)
{
    writing->at += sizeof frame->entry;
    if (frame->entry.op != FILE_RENAME)
        return put_path(writing, &frame->paths[0]);
    *(struct file_status *)writing->at = frame->replaced;
    writing->at += sizeof frame->replaced;
    return put_path(writing, &frame->paths[0]) && put_path(writing, &frame->paths[1]);
}

static void finish_entry(struct writing *writing, struct stub_frame *frame)
{
    frame->entry.size = (uint16_t)((writing->at - writing->start + 7) & -8);
    frame->entry.result = (int32_t)frame->result;
    frame->entry.returned_ticks = machine_ticks();
    writing->at = writing->start + frame->entry.size;
    *(struct log_entry *)writing->start = frame->entry;
}

/*
 * An exec that succeeds never comes back, so its entry is written first, and the tracer takes it
 * from the lane. The stub takes only the first exec of a forked child. Before any other, the tracer
 * must read the peak memory of the program that ends.
 */
static bool prepare_exec(struct writing *writing, struct stub_frame *frame)
{
    const char *const *argv = (const char *const *)frame->args[1];
    struct log_entry *entry = &frame->entry;
    if (entry->tid == stub_data.pid || entry->tid != CALL(getpid, 0, 0, 0, 0) || !argv || !*argv ||
        !frame->paths[0].text)
        return false;
    while (argv[entry->flags])
        entry->flags++;
    if (!put_body(writing, frame) || !put_text(writing, argv[0]))
        return false;
    finish_entry(writing, frame);
    frame->exec_tid = entry->tid;
    return true;
}

static void decode(struct stub_frame *frame, const struct stub_call_spec *spec)
{
    const uint64_t *args = frame->args;
    frame->entry =
        (struct log_entry){.op = spec->op, .flags = spec->flags ? (int32_t)args[spec->flags] : 0};
    for (int i = 0; i < 2; i++) {
        frame->paths[i].dirfd = spec->has_dirfd ? (int)*args++ : AT_FDCWD;
        frame->paths[i].text = (const char *)*args++;
    }
}

/* The paths are read only after the call, whose result proves that they can be. */
static bool log_call(struct writing *writing, struct stub_frame *frame)
{
    struct log_entry *entry = &frame->entry;
    if (entry->op == FILE_READ && frame->result >= 0 && !open_is_write(entry->flags))
        look(&entry->found, (int)frame->result, NULL, 0);
    if (entry->op != FILE_EXEC_MISS && !put_body(writing, frame))
        return false;
    finish_entry(writing, frame);
    return commit(writing);
}

void stub_handle(struct stub_frame *frame)
{
    const struct stub_call_spec *spec = stub_find_call(frame->number);
    if (!spec || !stub_data.lanes)
        return;
    decode(frame, spec);
    struct writing writing;
    if (!take_lane(&writing, &frame->entry.tid))
        return;
    /* The tracer sets the state and then closes the lanes that it finds held. */
    bool is_exec = spec->op == FILE_EXEC_MISS;
    if (stub_data.state != STUB_ACTIVE ||
        !(is_exec ? prepare_exec(&writing, frame) : prepare(frame))) {
        drop_lane(&writing);
        return;
    }
    frame->entry.entered_ticks = machine_ticks();
    stub_perform(frame);
    frame->exec_tid = 0;
    if (!call_is_event(spec->op, frame->result) || stub_data.state == STUB_MUTED) {
        drop_lane(&writing);
    } else if (!log_call(&writing, frame)) {
        stub_report();
        drop_lane(&writing); /* it comes back only in a process that was released */
    }
}
