#include "cli/export/facts.h"

#include <inttypes.h>
#include <stdio.h>

const struct named_bit export_flag_names[] = {
    {FILE_TRUNCATED, "truncated"}, {FILE_APPENDED, "appended"}, {FILE_ALSO_READ, "also_read"},
    {FILE_DIRECTORY, "directory"}, {FILE_EXECUTED, "executed"}, {FILE_SPECIAL, "special"},
    {FILE_DENIED, "denied"},       {FILE_CREATED, "created"},   {0},
};

const struct named_bit export_fact_names[] = {
    {FACT_FILE_STATES, "file_states"},
    {FACT_CREATED, "created"},
    {FACT_MKDIR, "mkdir"},
    {FACT_TOUCH, "touch"},
    {FACT_EXEC_MISS, "exec_miss"},
    {FACT_DESCRIPTORS, "descriptors"},
    {FACT_QUEUED, "queued"},
    {FACT_OTHER_WORK, "other_work"},
    {FACT_THROTTLING, "throttling"},
    {FACT_OOM_KILLS, "oom_kills"},
    {FACT_RESIDENT, "job_memory"},
    {0},
};

/*
 * A build is known by when and where it began, so that its ids outlive redrawing and importing into
 * it. A converted one has no date, so its length serves.
 */
GChecksum *export_identity(const struct recording *recording)
{
    const struct build_start *start = &recording->start;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 "\n%s\n%s\n",
                    recording_is_converted(recording) ? recording->wall_ns : start->start_unix_ns,
                    start->hostname, start->cwd);
    for (char **word = start->argv; *word; word++)
        g_string_append_printf(text, "%s\n", *word);
    GChecksum *checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text->str, (gssize)text->len);
    return checksum;
}

bool *export_critical_jobs(const struct graph *graph)
{
    bool *is_critical = g_new0(bool, graph->jobs->count + 1);
    for (guint i = 0; i < graph->critical_path->len; i++)
        is_critical[g_array_index(graph->critical_path, uint32_t, i)] = true;
    return is_critical;
}

const char *export_op_name(enum file_op op, unsigned flags)
{
    static const char *const names[FILE_OP_COUNT] = {
        [FILE_READ] = "read",           [FILE_WRITE] = "write", [FILE_MISS] = "miss",
        [FILE_RENAME] = "rename",       [FILE_LINK] = "link",   [FILE_SYMLINK] = "symlink",
        [FILE_UNLINK] = "unlink",       [FILE_MKDIR] = "mkdir", [FILE_TOUCH] = "touch",
        [FILE_EXEC_MISS] = "exec-miss",
    };
    return op == FILE_UNLINK && flags & FILE_DIRECTORY ? "rmdir" : names[op];
}

const char *export_why_missing(const struct recording *recording, enum fact fact)
{
    const struct build_start *start = &recording->start;
    if (start->facts & fact)
        return NULL;
    if (!recording->has_build || strcmp(start->backend, "none") == 0)
        return "no process was traced";
    if (!start->facts)
        return "the buildprof that made this recording did not record it";
    if (fact & (FACT_THROTTLING | FACT_OOM_KILLS))
        return "the build's cgroup does not count it";
    if (fact & (FACT_DESCRIPTORS | FACT_QUEUED | FACT_OTHER_WORK | FACT_RESIDENT))
        return "/proc does not show it";
    return start->file_events ? "this back end cannot see it" : "file events were not recorded";
}

static const struct file_state unknown;

const struct file_state *export_version(const struct recording *recording,
                                        const struct file_access *access)
{
    if (access->op == FILE_WRITE || access->op == FILE_TOUCH)
        return recording_state(recording, access, STATE_LEFT);
    if (access->op == FILE_READ || access->op == FILE_RENAME || access->op == FILE_LINK)
        return recording_state(recording, access, STATE_FOUND);
    return &unknown;
}

const struct file_state *export_before(const struct recording *recording,
                                       const struct file_access *access)
{
    if (access->op == FILE_WRITE || access->op == FILE_TOUCH || access->op == FILE_UNLINK)
        return recording_state(recording, access, STATE_FOUND);
    if (access->op == FILE_RENAME)
        return recording_state(recording, access, STATE_REPLACED);
    return &unknown;
}

const char *export_hash(const struct file_state *state, struct hash_text *text)
{
    if (state->presence != PRESENCE_FILE || state->hash_status != HASH_KNOWN)
        return NULL;
    snprintf(text->digits, sizeof text->digits, "%016" PRIx64, state->hash);
    return text->digits;
}

const char *export_why_unhashed(const struct file_state *state)
{
    static const char *const words[HASH_STATUS_COUNT] = {
        [HASH_NOT_RECORDED] = "unfinished", [HASH_CHANGED] = "changed",
        [HASH_TOO_LARGE] = "too-large",     [HASH_SECRET] = "secret",
        [HASH_SYSTEM] = "system",           [HASH_UNREADABLE] = "unreadable",
    };
    return state->presence == PRESENCE_FILE ? words[state->hash_status] : NULL;
}
