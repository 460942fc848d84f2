/* Works out the keys by which a job is recognised in another recording. */
#include "analysis/names/unstable_names.h"
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/snapshot.h"
#include "analysis/tools/path_class.h"

/* A depfile beside the output comes and goes with -MD, and order varies, so neither counts. */
static uint64_t outputs_hash(const struct snapshot_set *set, const struct id_list *outputs)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < outputs->count; i++) {
        if (outputs->count == 1 || !path_is_depfile(snapshot_set_text(set, outputs->ids[i])))
            hash += hash_mix(1, outputs->ids[i]);
    }
    return hash;
}

void snapshot_job_set_keys(const struct snapshot_set *set, struct snapshot_job *job)
{
    uint64_t *keys = job->keys;
    if (job->is_drivers) {
        keys[MATCH_EVERYTHING] = 1;
        return;
    }
    uint32_t name = job->plain_name;
    uint64_t outputs = outputs_hash(set, job->outputs);
    uint64_t command = hash_mix(hash_mix(job->arguments->hash, job->tool), job->common_folder);
    keys[MATCH_EVERYTHING] =
        hash_mix(hash_mix(hash_mix(command, outputs), name), job->inner_flags->hash);
    keys[MATCH_OUTPUTS] = outputs;
    if (job->source) {
        keys[MATCH_SOURCE_AND_COMMAND] = hash_mix(command, job->source);
        keys[MATCH_SOURCE] = hash_mix(hash_mix(1, name), job->source);
        return;
    }
    g_autofree char *shape = unstable_names_mask_random(snapshot_set_text(set, name));
    bool is_bare_command = job->folder && !outputs;
    keys[MATCH_COMMAND] = is_bare_command ? command : 0;
    keys[MATCH_NAME] = hash_mix(1, name);
    keys[MATCH_NAME_SHAPE] =
        job->is_compile ? 0 : hash_mix(hash_mix(1, g_str_hash(shape)), job->tool);
    keys[MATCH_TOOL] = is_bare_command && !job->is_compile ? hash_mix(1, job->tool) : 0;
}
