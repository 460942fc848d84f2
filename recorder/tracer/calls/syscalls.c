#include "recorder/tracer/calls/syscalls.h"

#include "base/error.h"
#include "recorder/stub/stub.h"
#include "recorder/sys/seccomp_export.h"
#include "recorder/tracer/calls/external_work.h"
#include "recorder/tracer/calls/file_calls.h"
#include "recorder/tracer/calls/fs_context_calls.h"
#include "recorder/tracer/calls/mount_calls.h"
#include "recorder/tracer/calls/uring_calls.h"
#include "recorder/tracer/compat/nested_ptrace.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/exec.h"
#include "recorder/tracer/launch.h"
#include "recorder/tracer/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_TAG = 0xb700, /* far from the small numbers that other filters use */
    RESIZE_RINGS = 33,
    ENABLE_SHADOW_STACK = 0x5001, /* of x86-64 */
    SET_SHADOW_STACK_STATUS = 75,
    X32_CALL = 0x40000000,
};

// clang-format off
#define PATH(path) {0, ARG(path)}
#define PATH_AT(dirfd) {ARG(dirfd), ARG((dirfd) + 1)}
#define IF_EQUAL(n, value) .only_if = {ARG(n), UINT32_MAX, value}
#define IF_SET(n, bit) .only_if = {ARG(n), bit, bit}
#define IF_CLEAR(n, bit) .only_if = {ARG(n), bit, 0}
#define IF_NOT(n, value) .only_if = {ARG(n), 0, value}
#define IF_ID(n) IF_CLEAR(n, 1U << 31) /* and not -1, which leaves it as it is */
#define IDS CALLS_IDS, fs_context_calls_restrict
#define OPEN CALLS_OPENS, file_calls_open
#define CHANGE CALLS_OPENS, file_calls_change
#define NAMING CALLS_NAMES, file_calls_change

static const struct call_spec calls[] = {
    {"open",       OPEN, PATH(0),    .flags = ARG(1)},
    {"openat",     OPEN, PATH_AT(0), .flags = ARG(2)},
    {"openat2",    OPEN, PATH_AT(0), .how = ARG(2)},
    {"creat",      OPEN, PATH(0),    .implied_flags = O_WRONLY | O_CREAT | O_TRUNC},
    {"open_by_handle_at", OPEN,      .flags = ARG(2)},
    {"open_tree",      CALLS_OPENS, file_calls_open_tree},
    {"open_tree_attr", CALLS_OPENS, file_calls_open_tree, .number = 467},

    {"truncate",   NAMING, PATH(0),                .op = FILE_WRITE, .implied_flags = AT_SYMLINK_FOLLOW},
    {"truncate64", NAMING, PATH(0),                .op = FILE_WRITE, .implied_flags = AT_SYMLINK_FOLLOW},
    {"mknod",      NAMING, PATH(0),                .op = FILE_WRITE},
    {"mknodat",    NAMING, PATH_AT(0),             .op = FILE_WRITE},
    {"rename",     NAMING, PATH(0),    PATH(1),    .op = FILE_RENAME},
    {"renameat",   NAMING, PATH_AT(0), PATH_AT(2), .op = FILE_RENAME},
    {"renameat2",  NAMING, PATH_AT(0), PATH_AT(2), .op = FILE_RENAME, .flags = ARG(4)},
    {"link",       NAMING, PATH(0),    PATH(1),    .op = FILE_LINK},
    {"linkat",     NAMING, PATH_AT(0), PATH_AT(2), .op = FILE_LINK, .flags = ARG(4)},
    {"symlink",    NAMING, PATH(0),    PATH(1),    .op = FILE_SYMLINK},
    {"symlinkat",  NAMING, PATH(0),    PATH_AT(1), .op = FILE_SYMLINK},
    {"unlink",     CHANGE, PATH(0),                .op = FILE_UNLINK},
    {"unlinkat",   CHANGE, PATH_AT(0),             .op = FILE_UNLINK, IF_CLEAR(2, AT_REMOVEDIR)},
    {"unlinkat",   NAMING, PATH_AT(0),             .op = FILE_UNLINK, IF_SET(2, AT_REMOVEDIR)},
    {"rmdir",      NAMING, PATH(0),                .op = FILE_UNLINK},
    {"mkdir",      NAMING, PATH(0),                .op = FILE_MKDIR},
    {"mkdirat",    NAMING, PATH_AT(0),             .op = FILE_MKDIR},
    {"utime",      NAMING, PATH(0),                .op = FILE_TOUCH},
    {"utimes",     NAMING, PATH(0),                .op = FILE_TOUCH},
    {"futimesat",  NAMING, PATH_AT(0),             .op = FILE_TOUCH},
    {"utimensat",  NAMING, PATH_AT(0),             .op = FILE_TOUCH, .flags = ARG(3)},
    {"utimensat_time64", NAMING, PATH_AT(0),       .op = FILE_TOUCH, .flags = ARG(3)},

    {"chdir",      CALLS_OPENS,   fs_context_calls_chdir, PATH(0)},
    {"fchdir",     CALLS_OPENS,   fs_context_calls_chdir},
    {"chroot",     CALLS_CONTROL, fs_context_calls_leave},
    {"fchroot",    CALLS_CONTROL, fs_context_calls_leave, .number = 472},
    {"setns",      CALLS_CONTROL, fs_context_calls_setns},
    {"unshare",    CALLS_CONTROL, fs_context_calls_unshare, .flags = ARG(0)},

    {"mount",      CALLS_CONTROL, mount_calls_mount},
    {"umount",     CALLS_CONTROL, mount_calls_unmount},
    {"umount2",    CALLS_CONTROL, mount_calls_unmount},
    {"move_mount", CALLS_CONTROL, mount_calls_move},
    {"pivot_root", CALLS_CONTROL, mount_calls_pivot_root},
    {"fsopen",     CALLS_CONTROL, mount_calls_fsopen},

    {"execve",     CALLS_CONTROL, exec_on_entry, PATH(0)},
    {"execveat",   CALLS_CONTROL, exec_on_entry, PATH_AT(0)},
    {"clone",      CALLS_CONTROL, lifecycle_clone_entry, IF_SET(0, CLONE_UNTRACED)},
    {"clone3",     CALLS_CONTROL, lifecycle_clone_entry, .how = ARG(0)},
    {"setpgid",    CALLS_CONTROL, launch_keep_terminal, IF_EQUAL(1, 0)},
    {"ptrace",     CALLS_CONTROL, nested_ptrace_call},
    {"wait4",      CALLS_CONTROL, nested_ptrace_wait, IF_EQUAL(2, __WALL)},

    {"io_uring_setup",    CALLS_NAMES, uring_calls_setup},
    {"io_uring_enter",    CALLS_NAMES, uring_calls_enter},
    {"io_uring_register", CALLS_NAMES, uring_calls_register, .only_if = {ARG(1), INT32_MAX, RESIZE_RINGS}},

    {"bind",       CALLS_CONTROL, external_work_bind},
    {"listen",     CALLS_CONTROL, external_work_listen},
    {"connect",    CALLS_CONTROL, external_work_connect},

    {"seccomp",    CALLS_CONTROL, fs_context_calls_filter, .flags = ARG(1), IF_EQUAL(0, SECCOMP_SET_MODE_FILTER)},
    {"prctl",      CALLS_POLICY,  fs_context_calls_filter,   IF_EQUAL(0, PR_SET_SECCOMP)},
    {"prctl",      CALLS_POLICY,  fs_context_calls_restrict, IF_EQUAL(0, PR_SET_DUMPABLE)},
    {"prctl",      CALLS_POLICY,  fs_context_calls_filter,   IF_EQUAL(0, PR_SET_TSC)},
    {"prctl",      CALLS_POLICY,  fs_context_calls_restrict, IF_EQUAL(0, PR_SET_SYSCALL_USER_DISPATCH)},
    {"prctl",      CALLS_POLICY,  fs_context_calls_restrict, IF_EQUAL(0, SET_SHADOW_STACK_STATUS)},
    {"arch_prctl", CALLS_POLICY,  fs_context_calls_restrict, IF_EQUAL(0, ENABLE_SHADOW_STACK)},

    /* Root's make starts every job with setresuid(-1, 0, -1), which must not stop. */
    {"setuid", IDS}, {"setreuid", IDS}, {"setfsuid", IDS},
    {"setgid", IDS}, {"setregid", IDS}, {"setfsgid", IDS},
    {"setresuid", IDS, IF_ID(0)}, {"setresuid", IDS, IF_NOT(1, 0)}, {"setresuid", IDS, IF_ID(2)},
    {"setresgid", IDS, IF_ID(0)}, {"setresgid", IDS, IF_NOT(1, 0)}, {"setresgid", IDS, IF_ID(2)},
};
// clang-format on

const struct call_spec *syscalls_by_tag(uint32_t tag)
{
    return tag - FIRST_TAG < G_N_ELEMENTS(calls) ? &calls[tag - FIRST_TAG] : NULL;
}

bool syscalls_is(const struct arch_call *call, const char *name)
{
    return seccomp_syscall_resolve_name_arch(call->abi, name) == call->number;
}

static int add_rule(scmp_filter_ctx context, const struct call_spec *spec, uint64_t pass)
{
    int number = seccomp_syscall_resolve_name(spec->name);
    uint32_t action = SCMP_ACT_TRACE(FIRST_TAG + (uint32_t)(spec - calls));
    const struct call_condition *only_if = &spec->only_if;
    if (number == __NR_SCMP_ERROR)
        return -ENOSYS;
    struct scmp_arg_cmp tests[2];
    unsigned count = 0;
    if (only_if->mask)
        tests[count++] =
            SCMP_CMP(only_if->argument - 1U, SCMP_CMP_MASKED_EQ, only_if->mask, only_if->value);
    else if (only_if->argument)
        tests[count++] = SCMP_CMP(only_if->argument - 1U, SCMP_CMP_NE, only_if->value);
    if (pass && stub_find_call((uint64_t)number))
        tests[count++] = SCMP_A5(SCMP_CMP_NE, pass);
    return seccomp_rule_add_array(context, action, number, count, tests);
}

static int add_trace_rule(scmp_filter_ctx context, const struct call_spec *spec)
{
    if (spec->on_entry != file_calls_open || !spec->flags || !spec->from.path)
        return 0;
    return seccomp_rule_add(
        context, SCMP_ACT_TRACE(FIRST_TAG + (uint32_t)(spec - calls)),
        seccomp_syscall_resolve_name(spec->name), 1,
        SCMP_CMP(spec->flags - 1U, SCMP_CMP_MASKED_EQ, COMPILER_TRACE_FLAGS, COMPILER_TRACE_FLAGS));
}

static int add_rules(scmp_filter_ctx context, unsigned groups, uint64_t pass)
{
    int failure = seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    for (const uint32_t *abi = arch_compat_abis; *abi && !failure; abi++)
        failure = seccomp_arch_add(context, *abi);
    for (size_t i = 0; i < G_N_ELEMENTS(calls) && !failure; i++) {
        if (calls[i].group & groups && !calls[i].number)
            failure = add_rule(context, &calls[i], pass);
        if (groups & CALLS_TRACES && !failure)
            failure = add_trace_rule(context, &calls[i]);
    }
    return failure;
}

/* libseccomp refuses a call that it has no name for, so these come before its program. */
static unsigned short write_numbered_rules(unsigned groups, struct sock_filter *steps)
{
    unsigned short count = 0;
    steps[count++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~(uint32_t)X32_CALL);
    for (uint32_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        if (!calls[i].number || !(calls[i].group & groups))
            continue;
        steps[count++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1);
        steps[count++] =
            (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_TRACE(FIRST_TAG + i));
    }
    return count;
}

bool syscalls_build_filter(unsigned groups, uint64_t pass, struct sock_fprog *filter,
                           GError **error)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    int failure = context ? add_rules(context, groups, pass) : -EINVAL;
    struct sock_filter numbered[2 + 2 * G_N_ELEMENTS(calls)];
    if (!failure)
        failure = seccomp_export(context, numbered, write_numbered_rules(groups, numbered), filter);
    seccomp_release(context);
    return !failure || error_set(error, "libseccomp: %s", g_strerror(-failure));
}
