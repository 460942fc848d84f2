#include "analysis/metrics/header_parse.h"

#include "analysis/metrics/header_times.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/order.h"

enum {
    MAX_ACCESSES = 8 * 1000 * 1000, /* of the compilers whose units are built; most are misses */
};

/* A compiler cache runs the preprocessor alone, to find its key. */
static bool parses(const struct jobs *jobs, uint32_t id, struct command_view *view)
{
    const struct process *process = &jobs->recording->processes[id];
    if (!process->execed || !jobs->job_of[id] ||
        !tool_has(jobs->programs[id].exe, TOOL_COMPILES_ITSELF))
        return false;
    const char *const *args = (const char *const *)process_view(process, true, view);
    return !g_strv_contains(args, "-E") && !g_strv_contains(args, "-M") &&
           !g_strv_contains(args, "-MM");
}

/* Returns how many units each one that it added stands for. */
static double add_units(const struct jobs *jobs, GArray *units)
{
    const struct recording *recording = jobs->recording;
    g_autoptr(GArray) compilers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_auto(command_view) view = {0};
    uint64_t accesses = 0;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        if (parses(jobs, id, &view)) {
            g_array_append_val(compilers, id);
            accesses += recording->processes[id].access_count;
        }
    }
    uint64_t one_in = accesses / MAX_ACCESSES + 1;
    g_autoptr(header_timer) timer = header_timer_new(recording);
    FOR_ROWS (const uint32_t, id, compilers) {
        struct unit unit = {&recording->processes[*id]};
        if (hash_mix(0, *id) / 256 % one_in || !unit_build(&unit, recording))
            continue;
        header_timer_learn(timer, &unit);
        g_array_append_val(units, unit);
    }
    FOR_ROWS (struct unit, unit, units)
        header_timer_price(timer, unit);
    return (double)one_in;
}

struct header_sum {
    struct parsed_header header;
    double cost_ns;
    uint32_t last_job;
    uint32_t includer, votes; /* the path that leads in a majority vote; 0 stands for any source */
    bool is_system, is_in_view;
};

static void add_unit(const struct jobs *jobs, const struct unit *unit, uint32_t index,
                     GHashTable *sums)
{
    g_autofree double *whole_ns = unit_whole_times(unit);
    g_autofree uint16_t *includers = unit_includers(unit);
    g_autofree struct header_sum **of_file = g_new0(struct header_sum *, unit->count);
    uint32_t job = jobs->job_of[unit->compiler->id];
    for (uint32_t i = 1; i < unit->count; i++) {
        uint32_t path = unit->files[i].path;
        struct header_sum *sum = g_hash_table_lookup(sums, GUINT_TO_POINTER(path));
        if (!sum) {
            sum = g_new(struct header_sum, 1);
            *sum = (struct header_sum){{path}, .is_system = path_is_system(jobs_path(jobs, path))};
            g_hash_table_insert(sums, GUINT_TO_POINTER(path), sum);
        }
        of_file[i] = sum;
        sum->cost_ns += whole_ns[i];
        sum->header.jobs += sum->last_job != job;
        sum->last_job = job;
        sum->header.is_estimated |= !unit->is_measured;
        uint32_t includer = includers[i] ? unit->files[includers[i]].path : 0;
        if (!sum->votes) {
            sum->includer = includer;
            sum->header.unit = index;
            sum->header.file = i;
        }
        sum->votes += sum->includer == includer ? 1 : -1;
    }
    for (uint32_t i = 0; i < unit->count; i++)
        FOR_INCLUDES(edge, unit, i)
    if (edge->file && (!i || !of_file[i]->is_system))
        of_file[edge->file]->is_in_view |= edge->directive != NO_DIRECTIVE;
}

static int dearest_first(const void *left, const void *right)
{
    const struct parsed_header *a = left, *b = right;
    return a->cost_ns != b->cost_ns ? COMPARE(b->cost_ns, a->cost_ns) : COMPARE(a->path, b->path);
}

struct header_parse *header_parse_find(const struct jobs *jobs)
{
    struct header_parse parse = {g_array_new(FALSE, FALSE, sizeof(struct unit)),
                                 g_array_new(FALSE, FALSE, sizeof(struct parsed_header))};
    g_array_set_clear_func(parse.units, (GDestroyNotify)unit_clear);
    double scale = g_hash_table_size(jobs->recording->outlines) ? add_units(jobs, parse.units) : 1;
    parse.is_sample = scale > 1;
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < parse.units->len; i++)
        add_unit(jobs, &g_array_index(parse.units, struct unit, i), i, sums);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, sums);
    for (struct header_sum *sum; g_hash_table_iter_next(&iter, NULL, (gpointer *)&sum);) {
        sum->header.cost_ns = (int64_t)MIN(sum->cost_ns * scale, 0x1p61);
        sum->header.jobs = (uint32_t)MIN(sum->header.jobs * scale, jobs->count);
        sum->header.is_estimated |= parse.is_sample;
        if (sum->is_in_view || !sum->is_system)
            g_array_append_val(parse.headers, sum->header);
    }
    g_array_sort(parse.headers, dearest_first);
    return g_memdup2(&parse, sizeof parse);
}

void header_parse_free(struct header_parse *parse)
{
    g_array_unref(parse->units);
    g_array_unref(parse->headers);
    g_free(parse);
}

GArray *header_parse_chain(const struct header_parse *parse, const struct parsed_header *header)
{
    const struct unit *unit = &g_array_index(parse->units, struct unit, header->unit);
    g_autofree uint16_t *includers = unit_includers(unit);
    guint length = 1;
    for (uint32_t file = header->file; file; file = includers[file])
        length++;
    GArray *chain = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(uint32_t)), length);
    for (uint32_t file = header->file; length--; file = includers[file])
        g_array_index(chain, uint32_t, length) = unit->files[file].path;
    return chain;
}
