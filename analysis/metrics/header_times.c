#include "analysis/metrics/header_times.h"

#include "analysis/jobs/opened_files.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/statistics.h"
#include "base/units.h"
#include "model/profile/profile.h"

/*
 * A file's weight is its tokens and a little for opening it. A project's own code instantiates
 * templates, where a system's C++ mostly defines them, or is in a branch that is not taken. The
 * numbers are rounded from traces of the projects of tests/bench/headers.py.
 */
#define WEIGHT_OF_OPENING 100.0
#define WEIGHT_OF_OWN_CXX_TOKEN 4.0
#define USUAL_CXX_NS 1500.0 /* for each unit of weight, if the recording does not tell */
#define USUAL_C_NS 500.0

/* A unit's own time counts for half when it is as long as this, and the build's for the rest. */
#define TRUSTED_NS (100.0 * NS_PER_MS)
#define MOST_OF_A_COMPILE 0.95

/* Of one compiler and language. */
struct rate {
    GArray *unit_ns;  /* struct observation: the time for each unit of weight */
    double median_ns; /* 0 until it is asked for */
};

struct header_timer {
    const struct recording *recording;
    GHashTable *rates;       /* rate_key() -> struct rate */
    GHashTable *precompiled; /* the set of the path ids that went into a precompiled header */
    GHashTable *traces;      /* process id -> struct profile */
};

static void rate_free(void *rate)
{
    g_array_unref(((struct rate *)rate)->unit_ns);
    g_free(rate);
}

struct header_timer *header_timer_new(const struct recording *recording)
{
    struct header_timer timer = {recording, g_hash_table_new_full(NULL, NULL, NULL, rate_free),
                                 g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    FOR_ITEMS (struct profile, profile, recording->profiles)
        if (profile->format == PROFILE_TIME_TRACE)
            g_hash_table_insert(timer.traces, GUINT_TO_POINTER(profile->process), profile);
    return g_memdup2(&timer, sizeof timer);
}

void header_timer_free(struct header_timer *timer)
{
    g_hash_table_unref(timer->rates);
    g_hash_table_unref(timer->precompiled);
    g_hash_table_unref(timer->traces);
    g_free(timer);
}

bool unit_is_c(const struct unit *unit)
{
    const struct recording *recording = unit->compiler->context->recording;
    return g_str_has_suffix(recording_path(recording, unit->files[0].path), ".c");
}

static struct rate *rate_of(const struct header_timer *timer, const struct unit *unit)
{
    gpointer key = GSIZE_TO_POINTER((size_t)unit->compiler->exe * 2 + unit_is_c(unit));
    struct rate *rate = g_hash_table_lookup(timer->rates, key);
    if (!rate) {
        rate = g_memdup2(&(struct rate){observations_new()}, sizeof *rate);
        g_hash_table_insert(timer->rates, key, rate);
    }
    return rate;
}

static double share_on_cpu(const struct process *process)
{
    return MIN(
        (double)process_cpu_ns(process) / (double)MAX(process->end_ns - process->start_ns, 1), 1);
}

static double weight_of(const struct header_timer *timer, const struct unit *unit, uint32_t file)
{
    /* GCC opens such a file again, but finds its guard defined. */
    if (unit->has_precompiled &&
        g_hash_table_contains(timer->precompiled, GUINT_TO_POINTER(unit->files[file].path)))
        return WEIGHT_OF_OPENING;
    bool is_own_cxx = !unit_is_c(unit) &&
                      !path_is_system(recording_path(timer->recording, unit->files[file].path));
    return WEIGHT_OF_OPENING +
           unit->files[file].tokens * (is_own_cxx ? WEIGHT_OF_OWN_CXX_TOKEN : 1);
}

/* Returns the CPU time of all the headers of @unit, or 0 if the recording does not tell. Most
 * compilers parse as they read, so the times of their opens do. cc1plus is sampled instead. */
static double observe_ns(const struct header_timer *timer, const struct unit *unit)
{
    const struct process *compiler = unit->compiler;
    double share = share_on_cpu(compiler), sampled_ns = (double)compiler->context->headers_cpu_ns;
    bool has_times = strcmp(timer->recording->start.backend, "fanotify") != 0;
    if (unit->has_precompiled)
        return 0;
    if (strcmp(path_base(recording_path(timer->recording, compiler->exe)), "cc1plus") == 0)
        return MAX(
            sampled_ns - has_times * share * (double)(unit->first_open_ns - compiler->start_ns), 0);
    double tokens = 0;
    for (uint32_t i = 0; i < unit->count; i++)
        tokens += unit->files[i].tokens;
    double of_headers = 1 - unit->files[0].tokens / MAX(tokens, 1);
    if (!has_times || unit->share_before_last <= of_headers / 2)
        return 0;
    return share * (double)(unit->last_open_ns - unit->first_open_ns) * of_headers /
           unit->share_before_last;
}

static bool precompiles(const struct process *compiler)
{
    g_auto(command_view) view = {0};
    char **word = process_view(compiler, true, &view);
    while (*word && !g_str_has_prefix(*word, "--output-pch"))
        word++;
    return *word != NULL;
}

void header_timer_learn(struct header_timer *timer, const struct unit *unit)
{
    for (uint32_t i = precompiles(unit->compiler) ? unit->count : 0; i-- > 0;)
        g_hash_table_add(timer->precompiled, GUINT_TO_POINTER(unit->files[i].path));
    double weight = 0, observed_ns = observe_ns(timer, unit);
    for (uint32_t i = 1; i < unit->count; i++)
        weight += unit->files[i].own_ns = (float)weight_of(timer, unit, i);
    if (weight > 0 && observed_ns > 0)
        observations_add(rate_of(timer, unit)->unit_ns, observed_ns / weight, weight);
}

/* Turns the weights that header_timer_learn() has left into times. */
static void estimate(const struct header_timer *timer, const struct unit *unit)
{
    struct rate *rate = rate_of(timer, unit);
    if (rate->median_ns <= 0)
        rate->median_ns = observations_median(rate->unit_ns);
    if (rate->median_ns <= 0)
        rate->median_ns = unit_is_c(unit) ? USUAL_C_NS : USUAL_CXX_NS;
    double weight = 0, observed_ns = observe_ns(timer, unit);
    for (uint32_t i = 1; i < unit->count; i++)
        weight += unit->files[i].own_ns;
    double usual_ns = weight * rate->median_ns;
    double trust = observed_ns > 0 ? usual_ns / (usual_ns + TRUSTED_NS) : 0;
    double all_ns = MIN(trust * observed_ns + (1 - trust) * usual_ns,
                        MOST_OF_A_COMPILE * (double)process_cpu_ns(unit->compiler));
    for (uint32_t i = 1; i < unit->count; i++)
        unit->files[i].own_ns *= (float)(all_ns / weight);
}

struct open_span {
    int64_t end_ns;
    uint32_t file;
};

/* The time of a header that is too small for a span of its own stays with its includer. */
static void measure(const struct recording *recording, const struct profile *trace,
                    const struct unit *unit)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 1; i < unit->count; i++) {
        unit->files[i].own_ns = 0;
        g_hash_table_insert(by_path, (char *)recording_path(recording, unit->files[i].path),
                            GUINT_TO_POINTER(i));
    }
    g_auto(opened_files) opened = {recording, &unit->compiler->id, 1};
    g_autoptr(GArray) spans = profile_spans_by_thread(trace);
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct open_span));
    g_array_append_val(stack, (struct open_span){INT64_MAX});
    FOR_ROWS (const struct profile_span, span, spans) {
        if (!span->detail || strcmp(profile_text(trace, span->name), "Source") != 0)
            continue;
        const char *path = opened_files_find(&opened, profile_text(trace, span->detail));
        struct open_span entered = {span->end_ns,
                                    GPOINTER_TO_UINT(g_hash_table_lookup(by_path, path))};
        if (!entered.file)
            continue;
        while (g_array_index(stack, struct open_span, stack->len - 1).end_ns <= span->start_ns)
            g_array_set_size(stack, stack->len - 1);
        float ns = (float)((double)(span->end_ns - span->start_ns) * share_on_cpu(unit->compiler));
        unit->files[g_array_index(stack, struct open_span, stack->len - 1).file].own_ns -= ns;
        unit->files[entered.file].own_ns += ns;
        g_array_append_val(stack, entered);
    }
    for (uint32_t i = 0; i < unit->count; i++)
        unit->files[i].own_ns = MAX(unit->files[i].own_ns, 0);
}

void header_timer_price(struct header_timer *timer, struct unit *unit)
{
    const struct profile *trace =
        g_hash_table_lookup(timer->traces, GUINT_TO_POINTER(unit->compiler->id));
    unit->is_measured = trace != NULL;
    if (unit->is_measured)
        measure(timer->recording, trace, unit);
    else
        estimate(timer, unit);
}
