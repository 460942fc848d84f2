#include "recorder/tracer/compat/detach.h"

#include "recorder/sys/diagnose.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/compat/inject_syscall.h"
#include "recorder/tracer/lifecycle.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

/* What the injected calls need in the thread's own memory. */
struct scratch {
    struct sock_fprog program;
    struct msghdr message;
    struct sockaddr_un address;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct sock_filter filter[BPF_MAXINSNS];
};

struct injection {
    struct saved_thread saved_thread;
    uint64_t scratch;
    int pidfd;
    int mailbox;  /* our socket, where pidfd_getfd is forbidden, as in Docker; else -1 */
    long postbox; /* the thread's socket */
};

#define REMOTE(injection, member) ((injection)->scratch + offsetof(struct scratch, member))

/* The thread starts before the filter is loaded, when failing to start it still does no harm. */
struct answerer {
    sem_t told;
    int listener; /* or -1 */
};

static void *answer(void *data)
{
    struct answerer *answerer = data;
    TEMP_FAILURE_RETRY(sem_wait(&answerer->told));
    int listener = answerer->listener;
    g_free(answerer);
    if (listener < 0)
        return NULL;
    struct pollfd source = {listener, POLLIN};
    while (poll(&source, 1, -1) > 0 && source.revents & POLLIN) {
        struct seccomp_notif request = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0)
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
                  &(struct seccomp_notif_resp){.id = request.id,
                                               .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
    close(listener);
    return NULL;
}

static struct answerer *start_answerer(void)
{
    enum {
        STACK_SIZE = 256 << 10
    };
    struct answerer *answerer = g_new(struct answerer, 1);
    sem_init(&answerer->told, 0, 0);
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, answer, answerer) != 0)
        g_clear_pointer(&answerer, g_free);
    pthread_attr_destroy(&attributes);
    return answerer;
}

static int receive_by_mail(struct injection *injection, int fd)
{
    g_autofree struct scratch *local = g_new0(struct scratch, 1);
    socklen_t length = sizeof local->address;
    getsockname(injection->mailbox, (struct sockaddr *)&local->address, &length);
    struct cmsghdr *header = (struct cmsghdr *)local->control;
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    local->message = (struct msghdr){.msg_name = (void *)REMOTE(injection, address),
                                     .msg_namelen = length,
                                     .msg_control = (void *)REMOTE(injection, control),
                                     .msg_controllen = sizeof local->control};
    if (!tracee_write(injection->saved_thread.task->tid, injection->scratch, local,
                      offsetof(struct scratch, filter)) ||
        inject_syscall(&injection->saved_thread, SYS_sendmsg, (uint64_t)injection->postbox,
                       REMOTE(injection, message), MSG_DONTWAIT) < 0)
        return -1;
    struct msghdr received = {.msg_control = local->control,
                              .msg_controllen = sizeof local->control};
    if (recvmsg(injection->mailbox, &received, MSG_DONTWAIT) < 0 || !CMSG_FIRSTHDR(&received))
        return -1;
    memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

/* Returns our own copy of the thread's descriptor @fd, or -1. */
static int fetch(struct injection *injection, long fd)
{
    if (injection->mailbox >= 0)
        return receive_by_mail(injection, (int)fd);
    return (int)syscall(SYS_pidfd_getfd, injection->pidfd, fd, 0);
}

/* A listener that we then could not fetch would break the thread for good, so rehearse. */
static bool can_fetch(struct injection *injection)
{
    int copy = fetch(injection, injection->postbox);
    if (copy < 0) {
        injection->mailbox = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        struct sockaddr any = {AF_UNIX}; /* with no name, the kernel picks one */
        if (bind(injection->mailbox, &any, sizeof any.sa_family) == 0)
            copy = fetch(injection, injection->postbox);
    }
    return copy >= 0 && close(copy) == 0;
}

static bool write_filter(const struct injection *injection)
{
    const struct sock_fprog *ours = &injection->saved_thread.tracer->filter;
    g_autofree struct scratch *local = g_new0(struct scratch, 1);
    local->program = (struct sock_fprog){ours->len, (void *)REMOTE(injection, filter)};
    for (size_t i = 0; i < ours->len; i++) {
        struct sock_filter step = ours->filter[i];
        if (step.code == (BPF_RET | BPF_K) &&
            (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_TRACE)
            step.k = SECCOMP_RET_USER_NOTIF;
        local->filter[i] = step;
    }
    return tracee_write(injection->saved_thread.task->tid, injection->scratch, local,
                        sizeof *local);
}

/* Returns the listener in the thread, or minus the errno. */
static long load_filter(struct injection *injection)
{
    struct saved_thread *saved_thread = &injection->saved_thread;
    uint64_t flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                     SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    long result = -EFAULT;
    for (int attempt = write_filter(injection) ? 3 : 0; attempt > 0; attempt--) {
        result = inject_syscall(saved_thread, SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                                REMOTE(injection, program));
        if (result == -EACCES)
            inject_syscall(saved_thread, SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
        else if (result == -EINVAL) /* before Linux 5.19 */
            flags &= ~SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        else
            break;
    }
    return result;
}

/* Returns 0, or minus the errno. */
static long add_listener(struct injection *injection)
{
    struct saved_thread *saved_thread = &injection->saved_thread;
    injection->postbox =
        inject_syscall(saved_thread, SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);
    if (injection->postbox < 0)
        return injection->postbox;
    struct answerer *answerer = can_fetch(injection) ? start_answerer() : NULL;
    long theirs = answerer ? load_filter(injection) : -EPERM;
    if (answerer) {
        answerer->listener = theirs >= 0 ? fetch(injection, theirs) : -1;
        sem_post(&answerer->told);
    }
    if (theirs >= 0)
        inject_syscall(saved_thread, SYS_close, (uint64_t)theirs);
    inject_syscall(saved_thread, SYS_close, (uint64_t)injection->postbox);
    return MIN(theirs, 0);
}

static long inject(struct injection *injection)
{
    struct saved_thread *saved_thread = &injection->saved_thread;
    long address = inject_syscall(saved_thread, SYS_mmap, 0, sizeof(struct scratch),
                                  PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX);
    if (address < 0)
        return address;
    injection->scratch = (uint64_t)address;
    injection->pidfd = (int)syscall(SYS_pidfd_open, saved_thread->task->thread_group->pid, 0);
    injection->mailbox = -1;
    long result = add_listener(injection);
    inject_syscall(saved_thread, SYS_munmap, injection->scratch, sizeof(struct scratch));
    close(injection->pidfd);
    close(injection->mailbox);
    return result;
}

enum detach_result detach_task(struct tracer *tracer, struct task *task, bool at_entry,
                               const char *reason)
{
    backend_withdraw(tracer, task);
    struct injection injection;
    long result = -ENOTSUP;
    if (diagnose_kernel_at_least(5, 5) &&
        inject_syscall_begin(&injection.saved_thread, tracer, task, at_entry)) {
        result = inject(&injection);
        if (!inject_syscall_end(&injection.saved_thread))
            return RELEASE_DYING;
    }
    const struct thread_group *thread_group = task->thread_group;
    if (result < 0) {
        emit_gap(
            tracer->emitter, GAP_DEBUGGER, thread_group->id,
            "a process of %s %s, but could not be released (%s); run that step outside buildprof",
            thread_group->name, reason,
            result == -EBUSY ? "it has a seccomp listener already" : g_strerror((int)-result));
        return RELEASE_REFUSED;
    }
    emit_gap(tracer->emitter, GAP_RELEASED, thread_group->id,
             "a process of %s %s and was released; what it and its children did from then on is "
             "not recorded",
             thread_group->name, reason);
    if (ptrace(PTRACE_DETACH, task->tid, 0, 0) < 0)
        return RELEASE_DYING;
    lifecycle_on_detach(tracer, task, PROCESS_RELEASED, 0);
    return RELEASE_DONE;
}

void detach_caller(struct tracer *tracer, struct task *task, const char *reason)
{
    if (task->release_refused) /* this is the call, made afresh */
        return;
    enum detach_result result = detach_task(tracer, task, true, reason);
    if (result != RELEASE_DONE) {
        task->release_refused = true;
        task->held = result == RELEASE_DYING;
    }
}
