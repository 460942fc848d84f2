#include "model/recording.h"

#include "base/hash.h"
#include "model/declared_graph.h"
#include "model/profile/profile.h"

#include <unistd.h>

struct block {
    size_t size;
    const void *bytes; /* follow it, unless it is only looked for */
};

static guint hash_block(const void *key)
{
    const struct block *block = key;
    return hash_bytes(block->bytes, block->size);
}

static gboolean same_block(const void *left, const void *right)
{
    const struct block *a = left, *b = right;
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void *recording_keep(struct recording *recording, const void *bytes, size_t size)
{
    struct block key = {size, bytes};
    struct block *block = g_hash_table_lookup(recording->blocks, &key);
    if (!block) {
        block = g_malloc(sizeof *block + key.size);
        *block = (struct block){key.size, memcpy(block + 1, bytes, key.size)};
        g_hash_table_add(recording->blocks, block);
    }
    return block + 1;
}

static void clear_gap(void *element)
{
    struct gap *gap = element;
    g_free(gap->kind);
    g_free(gap->detail);
}

struct recording *recording_new(void)
{
    static char *no_words[] = {NULL};
    static char no_text[] = "";

    struct recording *recording = g_new0(struct recording, 1);
    recording->complete = true;
    recording->start = (struct build_start){
        .argv = no_words,
        .labels = no_words,
        .cwd = no_text,
        .backend = no_text,
        .version = no_text,
        .hostname = no_text,
        .kernel = no_text,
        .machine = no_text,
        .cpu_model = no_text,
    };
    recording->paths = string_table_new();
    recording->processes = g_new0(struct process, 1);
    recording->path_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(recording->path_ids, 1);
    recording->states = g_array_new(FALSE, TRUE, sizeof(struct file_state));
    g_array_set_size(recording->states, 1);
    recording->state_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    recording->rereads = g_array_new(FALSE, FALSE, sizeof(struct reread));
    recording->load = g_array_new(FALSE, FALSE, sizeof(struct load_point));
    recording->resident = g_array_new(FALSE, FALSE, sizeof(struct resident_point));
    recording->pace = g_array_new(FALSE, FALSE, sizeof(struct pace_point));
    recording->gaps = g_array_new(FALSE, FALSE, sizeof(struct gap));
    g_array_set_clear_func(recording->gaps, clear_gap);
    recording->profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    recording->declared = g_ptr_array_new_with_free_func((GDestroyNotify)declared_graph_free);
    recording->redacted_paths = g_hash_table_new(NULL, NULL);
    recording->outlines = g_hash_table_new(NULL, NULL);
    recording->words = string_table_new();
    recording->commands = command_lines_new();
    recording->blocks = g_hash_table_new_full(hash_block, same_block, g_free, NULL);
    struct process_context none = {recording, no_words};
    recording->processes[0].context = recording_keep(recording, &none, sizeof none);
    recording->processes[0].command = command_lines_add(recording->commands, NULL);
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    for (uint32_t id = 1; id <= recording->process_count; id++)
        g_free(recording->processes[id].packed_accesses);
    g_free(recording->processes);
    string_table_free(recording->paths);
    g_array_unref(recording->path_ids);
    recording_forget_states(recording);
    g_array_unref(recording->rereads);
    g_array_unref(recording->load);
    g_array_unref(recording->resident);
    g_array_unref(recording->pace);
    g_array_unref(recording->gaps);
    g_ptr_array_unref(recording->profiles);
    g_ptr_array_unref(recording->declared);
    g_hash_table_unref(recording->redacted_paths);
    g_hash_table_unref(recording->outlines);
    if (recording->journal_head.length)
        close(recording->journal_head.fd);
    g_bytes_unref(recording->journal);
    string_table_free(recording->words);
    command_lines_free(recording->commands);
    g_hash_table_unref(recording->blocks);
    g_free(recording);
}

const struct file_state *recording_state(const struct recording *recording,
                                         const struct file_access *access, enum state_role role)
{
    size_t slot = (size_t)access->states * STATE_ROLE_COUNT + role;
    const GArray *ids = recording->state_ids;
    g_assert(ids);
    return &g_array_index(recording->states, struct file_state,
                          slot < ids->len ? g_array_index(ids, uint32_t, slot) : 0);
}

void recording_forget_states(struct recording *recording)
{
    g_clear_pointer(&recording->states, g_array_unref);
    g_clear_pointer(&recording->state_ids, g_array_unref);
}

void recording_forget_descriptors(struct recording *recording)
{
    recording->start.facts &= ~(uint32_t)FACT_DESCRIPTORS;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        struct process *process = &recording->processes[id];
        struct process_context context = *process->context;
        context.stdio[0] = context.stdio[1] = context.stdio[2] = context.jobserver = NULL;
        process->context = recording_keep(recording, &context, sizeof context);
        process->owns_jobserver = false;
    }
}

void recording_set_state(struct recording *recording, uint32_t id, enum state_role role,
                         struct file_state state)
{
    size_t slot = (size_t)id * STATE_ROLE_COUNT + role;
    if (slot >= recording->state_ids->len)
        g_array_set_size(recording->state_ids, slot + 1);
    uint32_t *index = &g_array_index(recording->state_ids, uint32_t, slot);
    if (!*index) {
        *index = recording->states->len;
        g_array_set_size(recording->states, *index + 1);
    }
    g_array_index(recording->states, struct file_state, *index) = state;
}

void recording_add_gap(struct recording *recording, int64_t ts_ns, const struct gap_event *gap)
{
    struct gap copy = {
        .ts_ns = ts_ns,
        .kind = g_strdup(gap->kind ? gap->kind : ""),
        .detail = g_strdup(gap->detail ? gap->detail : ""),
        .process = gap->process,
    };
    g_array_append_val(recording->gaps, copy);
}

const char *recording_shorten(const struct recording *recording, const char *path)
{
    const char *cwd = recording->start.cwd;
    if (!*cwd || !g_str_has_prefix(path, cwd))
        return path;
    const char *rest = path + strlen(cwd);
    return !*rest ? "." : *rest == '/' ? rest + 1 : path;
}

uint32_t recording_cores(const struct recording *recording)
{
    uint32_t millicores = recording->start.cpu_millicores;
    return millicores ? (millicores - 1) / 1000 + 1 : recording->start.cpu_count;
}

bool recording_is_converted(const struct recording *recording)
{
    return g_strcmp0(recording->start.backend, CONVERTED_BACKEND) == 0;
}

int64_t recording_cpu_ns(const struct recording *recording)
{
    int64_t cpu_ns = 0;
    for (uint32_t id = 1; id <= recording->process_count; id++)
        cpu_ns += process_cpu_ns(&recording->processes[id]);
    return cpu_ns;
}

void recording_add_profile(struct recording *recording, struct profile *profile)
{
    g_ptr_array_add(recording->profiles, profile);
    int64_t first_ns, last_ns;
    if (profile_shape(profile) != SHAPE_COMMANDS || recording->process_count ||
        !profile_extent(profile, &first_ns, &last_ns))
        return;
    if (!recording->has_build)
        recording->wall_ns = recording->end_ns = 0;
    recording->wall_ns = MAX(recording->wall_ns, last_ns + profile->offset_ns);
    recording->end_ns = MAX(recording->end_ns, recording->wall_ns);
}

const struct profile *recording_job_log(const struct recording *recording)
{
    for (guint i = recording->process_count ? 0 : recording->profiles->len; i-- > 0;) {
        const struct profile *profile = recording->profiles->pdata[i];
        if (profile_shape(profile) == SHAPE_COMMANDS)
            return profile;
    }
    return NULL;
}
