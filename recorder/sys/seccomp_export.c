#include "recorder/sys/seccomp_export.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

int seccomp_export(scmp_filter_ctx context, const struct sock_filter *prefix, unsigned short count,
                   struct sock_fprog *filter)
{
    int pipe_ends[2]; /* the kernel's limit on a filter is half of what a pipe holds */
    if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    int failure = seccomp_export_bpf(context, pipe_ends[1]);
    filter->filter = g_new(struct sock_filter, BPF_MAXINSNS);
    memcpy(filter->filter, prefix, count * sizeof *prefix);
    ssize_t size =
        read(pipe_ends[0], filter->filter + count, (BPF_MAXINSNS - count) * sizeof *prefix);
    filter->len = count + (unsigned short)(MAX(size, 0) / (ssize_t)sizeof *prefix);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
    return failure;
}
