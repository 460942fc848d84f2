#include "cli/simulate/memory.h"

#include "base/arrays.h"
#include "base/error.h"
#include "cli/simulate/pools.h"

#include <math.h>
#include <string.h>

enum {
    MAX_JOBS_LISTED = 10
};

bool memory_parse_size(const char *text, uint64_t *bytes, GError **error)
{
    static const char prefixes[] = "kmgt";
    char *end;
    double value = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_ascii_strdown(end + (*end == ' '), -1);
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL, *rest = unit + (prefix != NULL);
    bool is_binary = prefix && *rest == 'i';
    rest += is_binary;
    value *= prefix ? pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 1;
    /* A small number without a unit was surely not meant as bytes. */
    if ((*rest && strcmp(rest, "b") != 0) || !(value >= (*unit ? 1 : 1e6) && value < 0x1p62))
        return error_set(error, "--memory takes a size such as 8G, 512MB or 16GiB, not '%s'", text);
    *bytes = (uint64_t)value;
    return true;
}

static const struct job *largest_job(const struct what_if *what_if)
{
    const struct jobs *jobs = what_if->graph->jobs;
    const struct job *largest = NULL;
    for (uint32_t id = 1; id <= jobs->count; id++)
        if ((!what_if->scenario.only || what_if->scenario.only[id]) &&
            (!largest || jobs->jobs[id].peak_rss_bytes > largest->peak_rss_bytes))
            largest = &jobs->jobs[id];
    return largest;
}

static void add_choice(struct document *document, const char *label, struct memory_choice choice)
{
    document_addf(document, (struct block){BLOCK_FIELD, .label = label},
                  "-j%u takes %s and holds up to %s", choice.slots,
                  units_duration((double)choice.replay.wall_ns).text,
                  units_bytes(choice.replay.worst_bytes).text);
}

static void add_pool(struct document *document, const struct what_if *what_if)
{
    const struct memory_plan *plan = what_if->plan;
    document_addf(document, (struct block){BLOCK_HEADING},
                  "The pool runs %u of these %s at a time:", plan->pool_depth,
                  units_count(plan->pool->len, "job").text);
    FOR_FIRST_ROWS (const uint32_t, id, plan->pool, MAX_JOBS_LISTED) {
        const struct job *job = &what_if->graph->jobs->jobs[*id];
        document_add(document, (struct block){BLOCK_ITEM, .text = job->name,
                                              .value = units_bytes(job->peak_rss_bytes).text});
    }
    if (plan->pool->len > MAX_JOBS_LISTED)
        document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED},
                      "and %u more (--format json lists them)", plan->pool->len - MAX_JOBS_LISTED);
    g_auto(pool_advice) advice = pools_advise(what_if->graph, plan);
    FOR_ITEMS (char, sentence, advice.sentences)
        document_add(document, (struct block){BLOCK_PARAGRAPH, .text = sentence});
    FOR_ITEMS (char, line, advice.lines)
        document_add(document, (struct block){BLOCK_COMMAND, .text = line});
}

void memory_add_plan(struct document *document, const struct what_if *what_if)
{
    const struct memory_plan *plan = what_if->plan;
    const struct job *largest = largest_job(what_if);
    document_addf(document, (struct block){BLOCK_HEADING},
                  "Within %s:", units_bytes(plan->limit_bytes).text);
    if (!plan->plain.slots) {
        add_choice(document, "Nothing fits", plan->serial);
        if (largest)
            document_addf(document, (struct block){BLOCK_FIELD, .label = "Largest job"},
                          "%s holds %s", largest->name, units_bytes(largest->peak_rss_bytes).text);
        return;
    }
    add_choice(document, "Best -j", plan->plain);
    if (plan->pooled.slots)
        add_choice(document, "With a pool", plan->pooled);
    if (plan->plain.slots >= plan->free.slots) {
        document_add(document, (struct block){BLOCK_FIELD, .text = "Memory does not limit it; more "
                                                                   "jobs would be no faster."});
        return;
    }
    add_choice(document, "No limit", plan->free);
    if (plan->pooled.slots)
        add_pool(document, what_if);
    else if (largest && !what_if->pool_groups[largest->id])
        document_addf(document, (struct block){BLOCK_FIELD, .label = "No pool"},
                      "The largest job is %s. %s", largest->name,
                      pools_why_not(what_if->graph, largest->id));
    else
        document_add(document, (struct block){BLOCK_FIELD, .label = "No pool",
                                              .text = "None that was tried is faster."});
}

static void put_choice(struct json_writer *json, struct memory_choice choice)
{
    json_put_int_or_null(json, "jobs", choice.slots, choice.slots);
    json_put_int_or_null(json, "wall_ns", choice.slots, choice.replay.wall_ns);
    json_put_int_or_null(json, "peak_rss_bytes", choice.slots, (int64_t)choice.replay.peak_bytes);
    json_put_int_or_null(json, "worst_rss_bytes", choice.slots, (int64_t)choice.replay.worst_bytes);
}

void memory_put_plan(struct json_writer *json, const struct what_if *what_if)
{
    const struct memory_plan *plan = what_if->plan;
    json_begin_object(json, "memory");
    json_put_uint(json, "limit_bytes", plan->limit_bytes);
    put_choice(json, plan->plain);
    if (plan->pooled.slots) {
        json_begin_object(json, "pool");
        put_choice(json, plan->pooled);
        json_put_uint(json, "depth", plan->pool_depth);
        json_begin_array(json, "members");
        FOR_ROWS (const uint32_t, id, plan->pool)
            json_put_string(json, NULL, what_if->graph->jobs->jobs[*id].name);
        json_end_array(json);
        g_auto(pool_advice) advice = pools_advise(what_if->graph, plan);
        json_put_strings(json, "advice", (const char *const *)advice.sentences->pdata,
                         advice.sentences->len);
        json_put_strings(json, "lines", (const char *const *)advice.lines->pdata,
                         advice.lines->len);
        json_end_object(json);
    } else {
        json_put_string(json, "pool", NULL);
    }
    json_end_object(json);
}
