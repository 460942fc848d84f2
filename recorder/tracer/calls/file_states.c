#include "recorder/tracer/calls/file_states.h"

#include "base/hash.h"
#include "model/system_paths.h"
#include "recorder/states/file_hash.h"
#include "recorder/states/held_files.h"
#include "recorder/sys/privileges.h"
#include "recorder/sys/served.h"

#include <stdio.h>
#include <unistd.h>

/* The build waits for this much, about a millisecond if it is cached. */
#define MAX_AWAITED_BYTES (UINT64_C(4) << 20)

/* What the accesses under a node's present id have in common, if not a version that they read. */
enum {
    VERSION_UNUSED = 0,
    VERSION_NONE,    /* they have no state */
    VERSION_CHANGED, /* there is one, whose states are its own */
};

struct file_status file_states_look(const struct path_node *node)
{
    struct stat info;
    if (!served_allows_path(0, NULL, node->text))
        return (struct file_status){STATUS_UNKNOWN};
    if (node->type == PATH_ABSENT)
        return (struct file_status){STATUS_ABSENT};
    /* A file in a sandbox may have a name that leads nowhere, or elsewhere. */
    return lstat(node->text, &info) == 0 && path_type_of(info.st_mode) == node->type
               ? file_status_of(&info)
               : (struct file_status){STATUS_UNKNOWN};
}

struct file_status file_states_look_behind(pid_t tid, const char *link)
{
    struct stat info;
    return served_allows_link(tid, link) && stat(link, &info) == 0
               ? file_status_of(&info)
               : (struct file_status){STATUS_UNKNOWN};
}

struct rescue {
    const struct tracer *tracer;
    bool can_hold;
    struct sighting sighting;
};

static void hold_or_hash(void *data)
{
    struct rescue *rescue = data;
    struct sighting *sighting = &rescue->sighting;
    int found = file_hash_find(sighting->path, &sighting->digest.status);
    if (found < 0)
        return;
    sighting->digest =
        rescue->can_hold ? (struct digest){HASH_CHANGED} : file_hash(found, &sighting->found);
    sighting->held =
        rescue->can_hold && held_files_send(rescue->tracer->session->held_files[1], found);
    close(found);
}

static void rescue_if_old(struct tracer *tracer, const struct path_node *node,
                          const struct file_status *status, bool can_hold)
{
    const struct session *session = tracer->session;
    if (!file_status_is_regular(status) || status->ctime_ns >= session->start_unix_ns ||
        !emitter_takes_files(tracer->emitter) || path_is_pseudo_file(node->text) ||
        hash_policy_judge(&session->hash_policy, node->text, status, true))
        return;
    struct rescue rescue = {
        tracer, can_hold, {FILE_READ, .path = (char *)node->text, .found = *status}};
    account_act_as(session->options->run_as, hold_or_hash, &rescue, NULL);
    emit_sighting(tracer->emitter, &rescue.sighting);
    g_free(rescue.sighting.digest.text);
    if (rescue.sighting.held) /* the sooner the hasher hears, the sooner there is room for more */
        emitter_flush(tracer->emitter, false);
}

void file_states_before_write(struct tracer *tracer, const struct path_node *node,
                              const struct file_status *status)
{
    /* A lock or a database may be opened for writing again and again, and never change. */
    if (status->size <= MAX_AWAITED_BYTES && node->version != VERSION_CHANGED)
        rescue_if_old(tracer, node, status, false);
}

void file_states_before_removal(struct tracer *tracer, const struct path_node *node,
                                const struct file_status *status)
{
    rescue_if_old(tracer, node, status, true);
}

static uint64_t version_of(const struct file_event *file, const struct file_call *call)
{
    const struct file_status *found = &call->found;
    if (file->flags & FILE_SPECIAL || path_is_pseudo_file(call->path->text))
        return VERSION_NONE;
    if (file->op == FILE_WRITE || file->op == FILE_RENAME || file->op == FILE_LINK ||
        file->op == FILE_UNLINK || file->op == FILE_TOUCH)
        return VERSION_CHANGED;
    if (file->op != FILE_READ || !file_status_is_regular(found))
        return VERSION_NONE;
    return hash_mix(hash_mix(hash_mix(hash_mix(found->dev, found->ino), found->size),
                             (uint64_t)found->mtime_ns),
                    (uint64_t)found->ctime_ns);
}

void file_states_emit(struct tracer *tracer, int64_t ts_ns, struct file_event file,
                      const struct file_call *call)
{
    struct path_node *node = call->path;
    uint64_t version = version_of(&file, call);
    bool is_new = version != node->version || version == VERSION_CHANGED;
    if (is_new && node->version != VERSION_UNUSED)
        node->id = 0;
    bool emitted = emit_file(tracer->emitter, ts_ns, file, node, call->to);
    node->version = emitted ? version : VERSION_CHANGED;
    /* What is read there next is another version, even if its status is the same. */
    if (call->to && call->to->version != VERSION_UNUSED)
        call->to->version = VERSION_CHANGED;
    if (!emitted || !is_new || version == VERSION_NONE)
        return;
    /* Files are not followed through an exchange: each just leaves its place. */
    bool exchanges = file.op == FILE_RENAME && call->flags & RENAME_EXCHANGE;
    emit_sighting(tracer->emitter,
                  &(struct sighting){exchanges ? FILE_UNLINK : file.op, node->id, file.process,
                                     file.flags & FILE_ALSO_READ, call->entered_ns, node->text,
                                     call->to ? call->to->text : NULL, call->found,
                                     file.op == FILE_TOUCH ? call->left : call->replaced});
}
