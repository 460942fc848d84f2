#include "analysis/findings/headers/include_cuts.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/order.h"

enum {
    MAX_STEPS = 200 * 1000 * 1000,
};

struct candidate {
    struct include_cut cut;
    double most_ns; /* if nothing else pulled in what it does */
    GArray *units;  /* uint32_t: the indexes of those that have it */
};

/* When the preprocessor enters and leaves each file of a unit, counted in files; 0 for never. */
struct walk {
    uint16_t entered[MAX_UNIT_FILES], left[MAX_UNIT_FILES];
};

struct search {
    const struct jobs *jobs;
    const struct header_parse *parse;
    struct include_cuts cuts;
    uint16_t *index_of; /* by path id: where it may be in the present unit */
    bool *is_used;      /* by path id: another file mentions a name that it declares */
    struct walk before, after;
    int64_t steps_left;
};

static const struct source_outline *outline_of(const struct search *search, uint32_t path)
{
    return recording_outline(search->jobs->recording, path);
}

static void enter_unit(const struct search *search, const struct unit *unit)
{
    for (uint32_t i = 0; i < unit->count; i++)
        search->index_of[unit->files[i].path] = i;
}

static bool unit_has(const struct search *search, const struct unit *unit, uint32_t path)
{
    return search->index_of[path] < unit->count && unit->files[search->index_of[path]].path == path;
}

/* A unit with a file that needs the include gets it again from there. */
static bool is_cut(const struct search *search, const struct unit *unit, guint count, uint32_t file,
                   const struct unit_edge *edge)
{
    for (const struct include_cut *cut = search->cuts.all; cut < search->cuts.all + count; cut++) {
        if (cut->includer != unit->files[file].path || cut->directive != edge->directive)
            continue;
        for (uint32_t i = 0; i < cut->needer_count; i++)
            if (unit_has(search, unit, cut->needers[i]))
                return false;
        return true;
    }
    return false;
}

/* Goes through @unit with the first @count cuts made, and returns the time of what it misses. */
static double walk_unit(struct search *search, const struct unit *unit, guint count,
                        struct walk *walk)
{
    struct {
        uint32_t file, edge;
    } stack[MAX_UNIT_FILES];
    memset(walk->entered, 0, unit->count * sizeof *walk->entered);
    uint16_t clock = walk->entered[0] = 1;
    stack[0].file = stack[0].edge = 0;
    for (int depth = 0; depth >= 0;) {
        uint32_t file = stack[depth].file;
        if (stack[depth].edge == unit->files[file + 1].first_edge) {
            walk->left[file] = clock;
            depth--;
            continue;
        }
        const struct unit_edge *edge = &unit->edges[stack[depth].edge++];
        if (!walk->entered[edge->file] && !is_cut(search, unit, count, file, edge)) {
            walk->entered[edge->file] = ++clock;
            stack[++depth].file = edge->file;
            stack[depth].edge = unit->files[edge->file].first_edge;
        }
    }
    double missed_ns = 0;
    for (uint32_t i = 0; i < unit->count; i++)
        missed_ns += walk->entered[i] ? 0 : unit->files[i].own_ns;
    search->steps_left -= unit->count + unit->files[unit->count].first_edge;
    return missed_ns;
}

static bool is_in_time(const struct walk *walk, uint32_t declarer, uint32_t user)
{
    return walk->entered[declarer] && walk->entered[declarer] <= walk->left[user];
}

/* Whether @file mentions a name that was declared in time before the cut, and is not after it. */
static bool misses_a_name(struct search *search, const struct unit *unit, uint32_t file,
                          struct outline_numbers uses)
{
    bool had = false, has = false;
    search->steps_left -= uses.count;
    for (const uint32_t *path = uses.values; uses.count--; path++) {
        if (!*path && had && !has)
            return true;
        bool is_there = *path && unit_has(search, unit, *path);
        had = *path &&
              (had || (is_there && is_in_time(&search->before, search->index_of[*path], file)));
        has = *path &&
              (has || (is_there && is_in_time(&search->after, search->index_of[*path], file)));
    }
    return false;
}

/* A file may rightly include what it also gets in another way. A library's header may have its
 * declarations in a part that is named after it, as <mutex> has in bits/std_mutex.h. */
static bool is_used_itself(const struct search *search, const struct include_cut *cut)
{
    struct outline_numbers uses = outline_of(search, cut->includer)->uses;
    const char *included = jobs_path(search->jobs, cut->included);
    for (uint32_t i = 0; i < uses.count; i++) {
        const char *path = jobs_path(search->jobs, uses.values[i]);
        if (uses.values[i] == cut->included || (path_is_system(path) && strstr(path, "/bits/") &&
                                                strstr(path_base(path), path_base(included))))
            return true;
    }
    return false;
}

/* Adds the needers in @unit to the cut that is being tried, or returns false if it cannot be made.
 */
static bool find_needers(struct search *search, const struct unit *unit)
{
    struct include_cut *cut = &search->cuts.all[search->cuts.count];
    walk_unit(search, unit, search->cuts.count, &search->before);
    walk_unit(search, unit, search->cuts.count + 1, &search->after);
    for (uint32_t i = 0; i < unit->count; i++) {
        uint32_t path = unit->files[i].path;
        if (!search->before.entered[i] || path_is_system(jobs_path(search->jobs, path)))
            continue;
        const struct source_outline *outline = outline_of(search, path);
        if (!outline || !outline->has_names)
            return false;
        /* What has only operators, specialisations or definitions is needed without a mention. */
        if (!search->after.entered[i] && outline->tokens && !search->is_used[path])
            return false;
        if (!search->after.entered[i] || !misses_a_name(search, unit, i, outline->uses))
            continue;
        if (path == cut->includer || cut->needer_count == MAX_NEEDERS)
            return false;
        cut->needers[cut->needer_count++] = path;
    }
    return true;
}

static const struct unit *unit_at(const struct search *search, uint32_t index)
{
    const struct unit *unit = &g_array_index(search->parse->units, struct unit, index);
    enter_unit(search, unit);
    return unit;
}

static void try_cut(struct search *search, const struct candidate *candidate, double least_ns)
{
    struct include_cuts *cuts = &search->cuts;
    struct include_cut *cut = &cuts->all[cuts->count];
    *cut = candidate->cut;
    if (is_used_itself(search, cut))
        return;
    FOR_ROWS (const uint32_t, index, candidate->units)
        if (!find_needers(search, unit_at(search, *index)))
            return;
    g_autofree double *missed_ns = g_new(double, candidate->units->len);
    for (guint i = 0; i < candidate->units->len; i++) {
        uint32_t index = g_array_index(candidate->units, uint32_t, i);
        missed_ns[i] = walk_unit(search, unit_at(search, index), cuts->count + 1, &search->after);
        cut->saved_ns += missed_ns[i] - cuts->saved_ns[index];
        cut->units += missed_ns[i] > cuts->saved_ns[index];
    }
    if (cut->saved_ns < least_ns)
        return;
    for (guint i = 0; i < candidate->units->len; i++)
        cuts->saved_ns[g_array_index(candidate->units, uint32_t, i)] = missed_ns[i];
    cuts->count++;
}

/* Only the project's own files can be edited. One with no code is there to include others. */
static bool may_edit(const struct search *search, const struct file_history *history, uint32_t path)
{
    const struct source_outline *outline = outline_of(search, path);
    return outline && outline->has_names && outline->tokens &&
           !file_history_first_write(history, path);
}

static void add_candidates(const struct search *search, const struct file_history *history,
                           uint32_t index, GHashTable *numbers, GArray *candidates)
{
    const struct unit *unit = &g_array_index(search->parse->units, struct unit, index);
    g_autofree double *whole_ns = unit_whole_times(unit);
    for (uint32_t i = 0; i < unit->count; i++) {
        uint32_t path = unit->files[i].path;
        if (!may_edit(search, history, path))
            continue;
        FOR_INCLUDES(edge, unit, i)
        {
            if (edge->directive == NO_DIRECTIVE ||
                outline_of(search, path)->includes[edge->directive].tokens_before)
                continue;
            uint32_t *number = hash_pairs_at(numbers, path, edge->directive);
            if (!*number) {
                struct candidate added = {{path, unit->files[edge->file].path, edge->directive},
                                          .units = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
                *number = g_array_append_val(candidates, added)->len;
            }
            struct candidate *candidate = &g_array_index(candidates, struct candidate, *number - 1);
            candidate->most_ns += whole_ns[edge->file];
            g_array_append_val(candidate->units, index);
        }
    }
}

static void mark_used(G_GNUC_UNUSED void *key, void *value, void *is_used)
{
    const struct source_outline *outline = value;
    for (uint32_t i = 0; i < outline->uses.count; i++)
        ((bool *)is_used)[outline->uses.values[i]] |= outline->uses.values[i] != outline->path;
}

static void clear_candidate(void *candidate)
{
    g_array_unref(((struct candidate *)candidate)->units);
}

DEFINE_ORDER(likeliest_first, struct candidate, most_ns, DESCENDING)

struct include_cuts include_cuts_find(const struct jobs *jobs, const struct file_history *history,
                                      const struct header_parse *parse, double least_ns)
{
    g_autofree uint16_t *index_of = g_new0(uint16_t, string_table_end(jobs->paths));
    g_autofree bool *is_used = g_new0(bool, string_table_end(jobs->paths));
    g_hash_table_foreach(jobs->recording->outlines, mark_used, is_used);
    struct search search = {jobs,     parse,   {.saved_ns = g_new0(double, parse->units->len)},
                            index_of, is_used, .steps_left = MAX_STEPS};
    g_autoptr(GHashTable) numbers = hash_pairs_new();
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_array_set_clear_func(candidates, clear_candidate);
    for (guint i = 0; i < parse->units->len; i++)
        add_candidates(&search, history, i, numbers, candidates);
    g_array_sort(candidates, likeliest_first);
    FOR_ROWS (const struct candidate, candidate, candidates) {
        if (candidate->most_ns < least_ns || search.cuts.count == MAX_CUTS)
            break;
        search.cuts.is_cut_short = search.steps_left < 0;
        if (!search.cuts.is_cut_short)
            try_cut(&search, candidate, least_ns);
    }
    return search.cuts;
}
