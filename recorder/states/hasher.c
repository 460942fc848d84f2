#include "recorder/states/hasher.h"

#include "recorder/states/file_hash.h"
#include "recorder/states/hash_policy.h"
#include "recorder/states/held_files.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/privileges.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LOWEST_PRIORITY = 19
};

struct hasher {
    const struct account *account;
    int held_files, mount_changes;
    GAsyncQueue *waiting, *done; /* the hasher itself among the waiting jobs ends the thread */
    GThread *thread;
    bool stopped;
    int64_t deadline_ns;
};

static int find(const struct hasher *hasher, const char *path, enum hash_status *reason)
{
    if (poll(&(struct pollfd){hasher->mount_changes, POLLPRI}, 1, 0) > 0)
        mounts_changed();
    return file_hash_find(path, reason);
}

static void run(const struct hasher *hasher, struct hash_job *job)
{
    if (hasher->stopped && clock_now_ns() >= hasher->deadline_ns)
        return;
    job->digest.status = HASH_CHANGED;
    int found = job->path ? find(hasher, job->path, &job->digest.status)
                          : held_files_receive(hasher->held_files);
    if (found < 0)
        return;
    if (!job->status.kind)
        job->status = file_hash_status(found);
    g_autofree char *text = job->read ? file_hash_read(found, &job->status) : NULL;
    if (text)
        job->read(job->data, text);
    else if (!job->read && job->status.size <= MAX_HASHED_BYTES)
        job->digest = file_hash(found, &job->status);
    job->finished_ns = clock_now_ns();
    close(found);
}

static void *work(void *data)
{
    struct hasher *hasher = data;
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY); /* which Linux keeps for each thread */
    bool allowed = account_limit_thread(hasher->account);
    for (void *job; (job = g_async_queue_pop(hasher->waiting)) != hasher;) {
        if (allowed)
            run(hasher, job);
        g_async_queue_push(hasher->done, job);
    }
    return NULL;
}

struct hasher *hasher_new(const struct account *account, int held_files)
{
    struct hasher *hasher = g_new(struct hasher, 1);
    *hasher =
        (struct hasher){account, held_files, open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC),
                        g_async_queue_new(), g_async_queue_new()};
    mounts_changed();
    /* Without a thread, the jobs wait for the end. */
    hasher->thread = g_thread_try_new("bp-hasher", work, hasher, NULL);
    return hasher;
}

void hasher_free(struct hasher *hasher)
{
    close(hasher->mount_changes);
    close(hasher->held_files);
    g_async_queue_unref(hasher->waiting);
    g_async_queue_unref(hasher->done);
    g_free(hasher);
}

void hasher_add(struct hasher *hasher, GQueue *jobs)
{
    g_async_queue_lock(hasher->waiting);
    while (jobs->length)
        g_async_queue_push_unlocked(hasher->waiting, g_queue_pop_head(jobs));
    g_async_queue_unlock(hasher->waiting);
}

struct hash_job *hasher_take(struct hasher *hasher)
{
    struct hash_job *job = g_async_queue_try_pop(hasher->done);
    if (!job && hasher->stopped && (job = g_async_queue_try_pop(hasher->waiting)))
        run(hasher, job);
    return job;
}

void hasher_stop(struct hasher *hasher, int64_t allowed_ns)
{
    if (hasher->thread) {
        g_async_queue_push_front(hasher->waiting, hasher);
        g_thread_join(g_steal_pointer(&hasher->thread));
    }
    hasher->stopped = true;
    /* Only now: on a busy machine, the thread may have needed seconds to end its last job. */
    hasher->deadline_ns = clock_now_ns() + allowed_ns;
}

struct file_status hasher_look(struct hasher *hasher, const char *path)
{
    int found = find(hasher, path, &(enum hash_status){0});
    struct file_status status = file_hash_status(found);
    if (found >= 0)
        close(found);
    return status;
}
