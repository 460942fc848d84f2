/* Several configure scripts that each ask the compiler the same questions. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/waste/configure_checks.h"
#include "base/hash.h"
#include "base/tally.h"

enum {
    LEAST_REPEATS = 10,
};

/*
 * Returns, by check, whether an earlier script had run it. The checks for two functions whose names
 * are as long look alike, so a script's third such check is a repeat only of another's third.
 */
static bool *find_repeats(const struct configure_checks *checks)
{
    g_autoptr(GHashTable) counts = hash_pairs_new();
    bool *is_repeat = g_new0(bool, checks->all->len);
    for (guint i = 1; i < checks->all->len; i++) {
        const struct configure_check *check =
            &g_array_index(checks->all, struct configure_check, i);
        uint32_t own = ++*hash_pairs_at(counts, check->key, check->script);
        uint32_t *most = hash_pairs_at(counts, check->key, 0);
        is_repeat[i] = own <= *most;
        *most = MAX(*most, own);
    }
    return is_repeat;
}

static void find(struct finding_context *context)
{
    g_autoptr(configure_checks) checks = configure_checks_find(context);
    g_autofree bool *is_repeat = find_repeats(checks);
    g_autoptr(tally) folders = tally_new();
    guint count = 0;
    for (guint i = 1; i < checks->all->len; i++) {
        uint32_t script = g_array_index(checks->all, struct configure_check, i).script;
        tally_add(folders, context_path(context, context->recording->processes[script].cwd),
                  is_repeat[i], 1);
        count += is_repeat[i];
    }
    if (count < LEAST_REPEATS)
        return;
    g_autofree int64_t *cut_ns = g_new0(int64_t, context->jobs->count + 1);
    for (uint32_t id = 1; id <= context->jobs->count; id++)
        cut_ns[id] = is_repeat[checks->of_job[id]] ? job_duration_ns(&context->jobs->jobs[id]) : 0;
    struct finding *finding =
        fix_report_cuts(context, cut_ns, (struct threshold){MINOR_PERCENT, 100 * NS_PER_MS},
                        "configure repeated %u checks in %s", count,
                        units_count(folders->rows->len, "folder").text);
    if (!finding)
        return;
    tally_rank(folders);
    FOR_FIRST_ITEMS (const struct tally_row, row, folders->rows, EXAMPLES_PER_FINDING)
        if (row->amount)
            finding_evidence(finding, "in %s, %u of %u checks had run before", row->name,
                             (guint)row->amount, (guint)row->count);
    finding_evidence(finding,
                     "checks count as the same by their flags, headers, length and result");
    finding_advise(finding, "Give every configure the same --cache-file, by its absolute path. "
                            "They must have the same compiler and flags.");
}

const struct finding_kind repeated_checks_finding = {"repeated-checks", find,
                                                     .needs = ASPECT_FILES};
