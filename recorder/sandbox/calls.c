#include "recorder/sandbox/calls.h"

#include "base/error.h"
#include "model/system_paths.h"
#include "recorder/arch/arch.h"
#include "recorder/sys/open_rules.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/seccomp_export.h"
#include "recorder/sys/tracee_memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARG(n) ((n) + 1) /* leaves 0 to mean that a call has no such argument */
#define BELOW_RED_ZONE 512
#define MAX_LISTING (1 << 20)

enum action {
    ACTION_OPEN,
    ACTION_CHANGE,
    ACTION_MAKE_FOLDER,
    ACTION_REMOVE,
    ACTION_EXEC,
    ACTION_LIST,
    ACTION_REFUSE,
};

struct path_argument {
    uint8_t dirfd, path;
};

struct sandbox_call {
    const char *name;
    enum action action;
    struct path_argument file, other; /* other is a second name that must also be in the scratch */
    uint8_t flags;
};

// clang-format off
#define PATH(path) {0, ARG(path)}
#define PATH_AT(dirfd) {ARG(dirfd), ARG((dirfd) + 1)}
#define DESCRIPTOR {ARG(0), 0}

static const struct sandbox_call calls[] = {
    {"open",         ACTION_OPEN,   PATH(0),    .flags = ARG(1)},
    {"openat",       ACTION_OPEN,   PATH_AT(0), .flags = ARG(2)},
    {"creat",        ACTION_OPEN,   PATH(0)},
    {"rename",       ACTION_CHANGE, PATH(1),    PATH(0)},
    {"renameat",     ACTION_CHANGE, PATH_AT(2), PATH_AT(0)},
    {"renameat2",    ACTION_CHANGE, PATH_AT(2), PATH_AT(0)},
    {"link",         ACTION_CHANGE, PATH(1),    PATH(0)},
    {"linkat",       ACTION_CHANGE, PATH_AT(2), PATH_AT(0)},
    {"symlink",      ACTION_CHANGE, PATH(1)},
    {"symlinkat",    ACTION_CHANGE, PATH_AT(1)},
    {"truncate",     ACTION_CHANGE, PATH(0)},
    {"mknod",        ACTION_CHANGE, PATH(0)},
    {"mknodat",      ACTION_CHANGE, PATH_AT(0)},
    {"utime",        ACTION_CHANGE, PATH(0)},
    {"utimes",       ACTION_CHANGE, PATH(0)},
    {"futimesat",    ACTION_CHANGE, PATH_AT(0)},
    {"utimensat",    ACTION_CHANGE, PATH_AT(0)},
    {"chmod",        ACTION_CHANGE, PATH(0)},
    {"fchmodat",     ACTION_CHANGE, PATH_AT(0)},
    {"fchmod",       ACTION_CHANGE, DESCRIPTOR},
    {"chown",        ACTION_CHANGE, PATH(0)},
    {"lchown",       ACTION_CHANGE, PATH(0)},
    {"fchownat",     ACTION_CHANGE, PATH_AT(0)},
    {"fchown",       ACTION_CHANGE, DESCRIPTOR},
    {"setxattr",     ACTION_CHANGE, PATH(0)},
    {"lsetxattr",    ACTION_CHANGE, PATH(0)},
    {"fsetxattr",    ACTION_CHANGE, DESCRIPTOR},
    {"removexattr",  ACTION_CHANGE, PATH(0)},
    {"lremovexattr", ACTION_CHANGE, PATH(0)},
    {"fremovexattr", ACTION_CHANGE, DESCRIPTOR},
    {"mkdir",        ACTION_MAKE_FOLDER, PATH(0)},
    {"mkdirat",      ACTION_MAKE_FOLDER, PATH_AT(0)},
    {"unlink",       ACTION_REMOVE, PATH(0)},
    {"unlinkat",     ACTION_REMOVE, PATH_AT(0)},
    {"rmdir",        ACTION_REMOVE, PATH(0)},
    {"execve",       ACTION_EXEC},
    {"execveat",     ACTION_EXEC},
    {"getdents64",   ACTION_LIST,   DESCRIPTOR},
    {"openat2", ACTION_REFUSE}, {"open_by_handle_at", ACTION_REFUSE}, {"io_uring_setup", ACTION_REFUSE},
    {"connect", ACTION_REFUSE}, {"bind", ACTION_REFUSE}, {"mount", ACTION_REFUSE},
    {"umount2", ACTION_REFUSE}, {"fsopen", ACTION_REFUSE}, {"move_mount", ACTION_REFUSE},
};
// clang-format on

/* Calls from fchmodat2 on are newer than this table, and a C library does without any of them. */
#define FIRST_UNKNOWN_CALL 452

static int add_rule(scmp_filter_ctx context, const struct sandbox_call *call, bool has_view)
{
    int number = seccomp_syscall_resolve_name(call->name), failure = 0;
    uint32_t stop = SCMP_ACT_TRACE((uint32_t)(call - calls));
    if (number < 0 || (call->action == ACTION_LIST && !has_view)) /* aarch64 has no "open" */
        return 0;
    if (call->action == ACTION_REFUSE)
        return seccomp_rule_add(context, SCMP_ACT_ERRNO(ENOSYS), number, 0);
    if (!call->flags || has_view)
        return seccomp_rule_add(context, stop, number, 0);
    for (const int *bit = (const int[]){O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, 0}; *bit && !failure;
         bit++)
        failure = seccomp_rule_add(context, stop, number, 1,
                                   SCMP_CMP(call->flags - 1U, SCMP_CMP_MASKED_EQ, *bit, *bit));
    return failure;
}

bool sandbox_calls_build_filter(const struct sandbox_request *request, struct sock_fprog *filter,
                                GError **error)
{
    static const struct sock_filter refuse_unknown[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS)),
    };
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    int failure = context
                      ? seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
                      : -EINVAL;
    for (size_t i = 0; i < G_N_ELEMENTS(calls) && !failure; i++)
        failure = add_rule(context, &calls[i], request->view != NULL);
    if (!failure)
        failure = seccomp_export(context, refuse_unknown, G_N_ELEMENTS(refuse_unknown), filter);
    seccomp_release(context);
    return !failure || error_set(error, "libseccomp: %s", g_strerror(-failure));
}

/* Returns the real path that a call names, for the caller to free; or NULL if that is not known. */
static char *resolve(pid_t tid, const uint64_t *args, struct path_argument where)
{
    char name[PATH_MAX] = "", base[PATH_MAX] = "";
    uint64_t address = where.path ? args[where.path - 1] : 0;
    int dirfd = where.dirfd ? (int)args[where.dirfd - 1] : AT_FDCWD;
    if (address && !tracee_read_string(tid, address, name, sizeof name))
        return NULL;
    if (*name != '/' &&
        !proc_read_link((dirfd == AT_FDCWD ? proc_path(tid, "cwd") : proc_fd_path(tid, dirfd)).text,
                        base))
        return NULL;
    g_autofree char *path = g_build_filename(*base ? base : "/", name, NULL);
    if (g_str_has_prefix(path, "/dev/") ||
        g_str_has_prefix(path, "/proc/")) /* "self" is not ours */
        return g_canonicalize_filename(path, "/");
    g_autofree char *folder = g_path_get_dirname(path), *last = g_path_get_basename(path);
    if (realpath(path, base))
        return g_strdup(base);
    return g_build_filename(realpath(folder, base) ? base : folder, last, NULL);
}

static bool is_scratch(const struct sandbox *sandbox, const char *path)
{
    return path && g_str_has_prefix(path, sandbox->scratch) &&
           strchr("/", path[strlen(sandbox->scratch)]) && !strstr(path, "/../");
}

/* What lies right in /tmp, such as the lock that makes share, is of no project's. */
static void withhold(struct sandbox *sandbox, const char *path)
{
    if (!path || sandbox->result->withheld || path_is_pseudo_file(path))
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_str_equal(folder, g_get_tmp_dir()) && !g_str_equal(path, "/tmp"))
        sandbox->result->withheld = g_strdup(path);
}

/* The stack below the red zone is free while the thread is in a call. */
static bool open_null_instead(pid_t tid, const struct sandbox_call *call,
                              const struct __ptrace_syscall_info *info, int flags)
{
    static const char null[] = "/dev/null";
    uint64_t address = info->stack_pointer - BELOW_RED_ZONE;
    if (tracee_write(tid, address, null, sizeof null) &&
        arch_set_argument(tid, call->file.path - 1U, address) &&
        (!call->flags || arch_set_argument(tid, call->flags - 1U, flags & ~(O_EXCL | O_TMPFILE))))
        return true;
    arch_skip_call(tid, -EROFS);
    return false;
}

/* Whether writing to @path goes to a stream that the process already has, or to nowhere. */
static bool is_stream(const char *path)
{
    return path && (g_strv_contains(
                       (const char *[]){"/dev/stdout", "/dev/stderr", "/dev/null", NULL}, path));
}

static bool enter_open(struct sandbox *sandbox, pid_t tid, const struct sandbox_call *call,
                       const struct __ptrace_syscall_info *info)
{
    const struct sandbox_request *request = sandbox->request;
    int flags = call->flags ? (int)info->seccomp.args[call->flags - 1] : O_WRONLY;
    bool changes = open_is_write(flags) || flags & O_CREAT;
    if (!changes && (flags & (O_DIRECTORY | O_PATH)))
        return false;
    g_autofree char *path = resolve(tid, (const uint64_t *)info->seccomp.args, call->file);
    if (changes ? is_scratch(sandbox, path) || is_stream(path)
                : !path || !(request->view(request->data, path) & VIEW_EMPTY))
        return false;
    if (changes)
        withhold(sandbox, path);
    return open_null_instead(tid, call, info, flags);
}

static void enter_change(struct sandbox *sandbox, pid_t tid, const struct sandbox_call *call,
                         const uint64_t *args)
{
    g_autofree char *path = resolve(tid, args, call->file);
    g_autofree char *other = call->other.path ? resolve(tid, args, call->other) : g_strdup(path);
    if (is_scratch(sandbox, path) && is_scratch(sandbox, other))
        return;
    bool exists = path && access(path, F_OK) == 0;
    long result = call->action == ACTION_MAKE_FOLDER && exists ? -EEXIST
                  : call->action == ACTION_REMOVE && !exists   ? -ENOENT
                                                               : 0;
    if (!result)
        withhold(sandbox, is_scratch(sandbox, path) ? other : path);
    arch_skip_call(tid, result);
}

/* Only the commands of $(shell ...) get a pipe for their output. */
static void enter_exec(const struct sandbox *sandbox, pid_t tid)
{
    struct stat output;
    uint64_t parent = proc_status_field(tid, "PPid:", 10);
    if (tid == sandbox->root || (parent && parent != (uint64_t)sandbox->root) ||
        (stat(proc_fd_path(tid, STDOUT_FILENO).text, &output) == 0 && S_ISFIFO(output.st_mode)))
        return;
    if (!arch_replace_call(tid, &(struct arch_call){.number = SYS_exit_group}, 1))
        arch_skip_call(tid, -EPERM);
}

bool sandbox_calls_enter(struct sandbox *sandbox, pid_t tid, struct sandbox_return *pending)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) <= 0 ||
        info.seccomp.ret_data >= G_N_ELEMENTS(calls)) {
        arch_skip_call(tid, -ENOSYS);
        return false;
    }
    const struct sandbox_call *call = pending->call = &calls[info.seccomp.ret_data];
    memcpy(pending->args, info.seccomp.args, sizeof pending->args);
    if (call->action == ACTION_OPEN)
        return enter_open(sandbox, tid, call, &info);
    if (call->action == ACTION_EXEC)
        enter_exec(sandbox, tid);
    else if (call->action != ACTION_LIST)
        enter_change(sandbox, tid, call, pending->args);
    return call->action == ACTION_LIST;
}

/* An entry is hidden by calling it ".", which every reader of folders passes over. */
static void hide_entries(struct sandbox *sandbox, pid_t tid, const struct sandbox_return *pending)
{
    const size_t name_at = offsetof(struct dirent64, d_name);
    long size;
    g_autofree char *folder = resolve(tid, pending->args, pending->call->file);
    if (!folder || !arch_last_result(tid, &size) || size <= 0 || size > MAX_LISTING)
        return;
    g_autofree char *entries = g_malloc0(size + 1);
    if (!tracee_read(tid, pending->args[1], entries, size))
        return;
    unsigned short length = 1;
    for (size_t at = 0; length && at + name_at < (size_t)size; at += length) {
        memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
        g_autofree char *path = g_build_filename(folder, entries + at + name_at, NULL);
        if (sandbox->request->view(sandbox->request->data, path) & VIEW_UNLISTED)
            tracee_write(tid, pending->args[1] + at + name_at, ".", sizeof ".");
    }
}

void sandbox_calls_leave(struct sandbox *sandbox, pid_t tid, const struct sandbox_return *pending)
{
    const struct sandbox_call *call = pending->call;
    if (call->action == ACTION_LIST) {
        hide_entries(sandbox, tid, pending);
        return;
    }
    arch_restore_argument(tid, call->file.path - 1U, pending->args[call->file.path - 1]);
    if (call->flags)
        arch_restore_argument(tid, call->flags - 1U, pending->args[call->flags - 1]);
}
