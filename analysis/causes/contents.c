#include "analysis/causes/contents.h"

#include "analysis/tools/path_class.h"

#include <string.h>

struct contents {
    uint32_t *index; /* by recorded path: in changes, or 0 */
    uint32_t path_end;
    GArray *changes;
    int64_t previous_build_ns;
};

static const struct file_state unknown, absent = {.presence = PRESENCE_ABSENT};

static struct content_change *note(struct contents *contents, uint32_t path, int64_t ts_ns,
                                   const struct file_state *before, const struct file_state *after)
{
    if (!contents->index[path]) {
        contents->index[path] = contents->changes->len;
        g_array_append_val(contents->changes,
                           ((struct content_change){before, after, ts_ns, ts_ns}));
    }
    struct content_change *change =
        &g_array_index(contents->changes, struct content_change, contents->index[path]);
    if (ts_ns < change->first_ns) {
        change->first_ns = ts_ns;
        change->before = before;
    }
    if (ts_ns >= change->last_ns) {
        change->last_ns = ts_ns;
        change->after = after;
    }
    return change;
}

static void note_access(struct contents *contents, const struct process *process,
                        const struct file_access *access)
{
    const struct recording *recording = process->context->recording;
    const struct file_state *found = recording_state(recording, access, STATE_FOUND);
    int64_t ts_ns = access->ts_ns;
    if (access->op == FILE_WRITE || access->op == FILE_TOUCH) {
        struct content_change *change = note(contents, access->path, ts_ns, found,
                                             recording_state(recording, access, STATE_LEFT));
        if (access->op == FILE_TOUCH && ts_ns >= change->touched_ns) {
            change->toucher = process->id;
            change->touched_ns = ts_ns;
        }
    } else if (access->op == FILE_UNLINK || access->op == FILE_RENAME) {
        note(contents, access->path, ts_ns, found, &absent);
    }
    if (access->op == FILE_RENAME)
        note(contents, access->to, ts_ns, recording_state(recording, access, STATE_REPLACED),
             found);
    else if (access->to)
        note(contents, access->to, ts_ns, &absent, access->op == FILE_LINK ? found : &unknown);
}

struct contents *contents_find(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    struct contents *contents = g_new0(struct contents, 1);
    contents->path_end = string_table_end(recording->paths);
    contents->index = g_new0(uint32_t, contents->path_end);
    contents->changes =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct content_change)), 1);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        FOR_ACCESSES (access, &recording->processes[id])
            if ((file_access_is_change(access) || access->op == FILE_TOUCH) &&
                !(access->flags & (FILE_DIRECTORY | FILE_SPECIAL)))
                note_access(contents, &recording->processes[id], access);
    for (uint32_t path = 1; path < contents->path_end; path++) {
        const struct content_change *change = contents_of(contents, path);
        /* A cache or a log may be shared with other builds. */
        const char *text = jobs_path(jobs, path);
        if (change && change->before->presence == PRESENCE_FILE &&
            change->before->mtime_unix_ns < recording->start.start_unix_ns &&
            (recording_shorten(recording, text) != text ||
             !(strstr(text, "/.") || path_is_tool_state(text, recording->start.cwd))) &&
            !path_is_log(text))
            contents->previous_build_ns =
                MAX(contents->previous_build_ns, change->before->mtime_unix_ns);
    }
    return contents;
}

void contents_free(struct contents *contents)
{
    g_free(contents->index);
    g_array_unref(contents->changes);
    g_free(contents);
}

const struct content_change *contents_of(const struct contents *contents, uint32_t path)
{
    uint32_t index = path < contents->path_end ? contents->index[path] : 0;
    return index ? &g_array_index(contents->changes, struct content_change, index) : NULL;
}

int64_t contents_previous_build_ns(const struct contents *contents)
{
    return contents->previous_build_ns;
}

enum likeness contents_compare(const struct file_state *a, const struct file_state *b)
{
    if (a->presence != PRESENCE_FILE || b->presence != PRESENCE_FILE)
        return LIKENESS_UNKNOWN;
    if (a->size != b->size)
        return LIKENESS_DIFFERENT;
    if (a->size && (a->hash_status != HASH_KNOWN || b->hash_status != HASH_KNOWN))
        return LIKENESS_UNKNOWN;
    return !a->size || a->hash == b->hash ? LIKENESS_SAME : LIKENESS_DIFFERENT;
}
