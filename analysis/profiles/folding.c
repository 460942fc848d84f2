#include "analysis/profiles/folding.h"

#include "analysis/build.h"
#include "base/arrays.h"
#include "base/units.h"
#include "model/profile/demangle.h"
#include "model/profile/frame_names.h"

enum {
    /* A line repeats all its callers, so a deep tree is cut off: its weight stays at this depth. */
    MAX_TREE_DEPTH = 128,
    MAX_DETAIL_BYTES = 200,
};

struct line {
    const char *stack;
    uint64_t weight;
    uint32_t depth;
};

/* Lines are known by the id of their stack's text. Line 0 is the empty stack, and is not written.
 */
struct folding {
    struct string_table *stacks;
    GArray *lines; /* struct line */
};

static struct line *line_at(const struct folding *folding, uint32_t id)
{
    return &g_array_index(folding->lines, struct line, id);
}

static uint32_t find_line(struct folding *folding, const char *stack, uint32_t depth)
{
    uint32_t id = string_table_intern(folding->stacks, stack);
    struct line line = {string_table_get(folding->stacks, id), 0, depth};
    if (id == folding->lines->len)
        g_array_append_val(folding->lines, line);
    return id;
}

/* Returns the line of @frame below @parent. */
static uint32_t descend(struct folding *folding, uint32_t parent, const char *frame)
{
    const struct line *above = line_at(folding, parent);
    if (above->depth == MAX_TREE_DEPTH)
        return parent;
    g_autofree char *name = g_strdelimit(g_strdup(*frame ? frame : "(unnamed)"), ";", ':');
    g_autofree char *stack = g_strconcat(above->stack, parent ? ";" : "", name, NULL);
    return find_line(folding, stack, above->depth + 1);
}

static void add_weight(struct folding *folding, uint32_t id, uint64_t weight)
{
    struct line *line = line_at(folding, id);
    line->weight += MIN(weight, UINT64_MAX - line->weight);
}

/* As inferno does it: a sample counts 1 whatever its weight, and a ';' in a name stays. */
static void fold_samples(struct folding *folding, const struct profile *profile)
{
    g_autofree uint32_t *counts = g_new0(uint32_t, profile->stacks->len);
    for (guint i = 0; i < profile->samples->len; i++)
        counts[g_array_index(profile->samples, struct profile_sample, i).stack]++;
    g_autoptr(frame_names) names = frame_names_new(profile);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t stack = 1; stack < profile->stacks->len; stack++) {
        uint32_t depth;
        const char *const *frames = frame_names_of(names, stack, &depth);
        g_string_truncate(text, 0);
        for (uint32_t i = 0; counts[stack] && i < depth; i++)
            g_string_append(g_string_append(text, i ? ";" : ""), frames[i]);
        add_weight(folding, find_line(folding, text->str, depth), counts[stack]);
    }
}

static void fold_functions(struct folding *folding, const struct profile *profile)
{
    FOR_ROWS (const struct profile_function, function, profile->functions) {
        g_autofree char *name = demangle(profile_text(profile, function->name));
        uint32_t set = profile_function_in_context(profile, function)
                           ? descend(folding, 0, "(context-sensitive)")
                           : 0;
        add_weight(folding, descend(folding, set, name), profile_function_heat(profile, function));
    }
}

struct open_span {
    int64_t end_ns, own_ns;
    int64_t covered_until_ns; /* by its children so far */
    uint32_t line;
};

/* Closes the spans that end before @end_ns, and returns the innermost that is left, or NULL. */
static struct open_span *close_spans(struct folding *folding, GArray *open, int64_t end_ns)
{
    for (; open->len; g_array_set_size(open, open->len - 1)) {
        struct open_span *last = &g_array_index(open, struct open_span, open->len - 1);
        if (last->end_ns >= end_ns)
            return last;
        add_weight(folding, last->line, last->own_ns);
    }
    return NULL;
}

static char *span_frame(const struct profile *profile, const struct profile_span *span)
{
    const char *name = profile_text(profile, span->name);
    if (profile_shape(profile) != SHAPE_PHASES || !span->detail)
        return g_strdup(name);
    return g_strdup_printf("%s %.*s", name, MAX_DETAIL_BYTES, profile_text(profile, span->detail));
}

static int compare_threads(const void *left, const void *right)
{
    const struct profile_span *a = left, *b = right;
    return a->thread == b->thread ? profile_span_compare(a, b) : a->thread < b->thread ? -1 : 1;
}

/* Each span has the time that its children do not. Commands have no children. */
static void fold_some_spans(struct folding *folding, const struct profile *profile, bool includes)
{
    g_autoptr(GArray) spans = g_array_copy(profile->spans);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct open_span));
    g_array_sort(spans, compare_threads);
    for (guint i = 0; i < spans->len; i++) {
        const struct profile_span *span = &g_array_index(spans, struct profile_span, i);
        if (profile_shape(profile) == SHAPE_COMMANDS || (i && span[-1].thread != span->thread))
            close_spans(folding, open, INT64_MAX);
        bool wanted = includes ? strcmp(profile_text(profile, span->name), "Source") == 0
                               : span->kind != SPAN_INCLUDE;
        if (!wanted || span->start_ns == span->end_ns)
            continue;
        struct open_span *parent = close_spans(folding, open, span->end_ns);
        if (parent && span->end_ns > parent->covered_until_ns) {
            parent->own_ns -= span->end_ns - MAX(span->start_ns, parent->covered_until_ns);
            parent->covered_until_ns = span->end_ns;
        }
        g_autofree char *frame = span_frame(profile, span);
        struct open_span opened = {span->end_ns, span->end_ns - span->start_ns, span->start_ns,
                                   descend(folding, parent ? parent->line : 0, frame)};
        g_array_append_val(open, opened);
    }
    close_spans(folding, open, INT64_MAX);
}

static void fold_spans(struct folding *folding, const struct profile *profile)
{
    fold_some_spans(folding, profile, false);
}

static void fold_includes(struct folding *folding, const struct profile *profile)
{
    fold_some_spans(folding, profile, true);
}

/* The process tree, with each job's name above its first process. */
static void fold_build(struct folding *folding, struct recording *recording)
{
    g_autoptr(build) build = build_new(recording);
    const struct jobs *found = build_jobs(build);
    g_autofree uint32_t *line_of = g_new0(uint32_t, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        uint32_t line = line_of[process->parent], job = found->job_of[id];
        if (job && found->job_of[process->parent] != job)
            line = descend(folding, line, found->jobs[job].name);
        if (process->execed || !line)
            line = descend(folding, line, found->programs[id].name);
        line_of[id] = line;
        add_weight(folding, line, MAX(process_cpu_ns(process), 0));
    }
}

static const struct {
    enum profile_shape shape; /* SHAPE_COUNT for the build */
    void (*fold)(struct folding *folding, const struct profile *profile);
    const char *name; /* NULL for that of the format */
} folds[] = {
    {SHAPE_SAMPLES, fold_samples},    {SHAPE_COUNT, NULL, "build"},
    {SHAPE_PHASES, fold_spans},       {SHAPE_PHASES, fold_includes, "includes"},
    {SHAPE_COUNTERS, fold_functions}, {SHAPE_SPANS, fold_spans},
    {SHAPE_COMMANDS, fold_spans},
};

GArray *folding_kinds(const struct recording *recording)
{
    bool has[PROFILE_FORMAT_COUNT + 1] = {[PROFILE_FORMAT_COUNT] = recording->process_count};
    for (guint i = 0; i < recording->profiles->len; i++)
        has[((const struct profile *)recording->profiles->pdata[i])->format] = true;
    GArray *kinds = g_array_new(FALSE, FALSE, sizeof(struct stack_kind));
    for (size_t row = 0; row < G_N_ELEMENTS(folds); row++) {
        for (int format = 0; format <= PROFILE_FORMAT_COUNT; format++) {
            bool is_build = format == PROFILE_FORMAT_COUNT;
            if (!has[format] ||
                folds[row].shape != (is_build ? SHAPE_COUNT : format_rules[format].shape))
                continue;
            const char *name =
                folds[row].name || is_build ? folds[row].name : format_rules[format].name;
            g_array_append_vals(kinds, &(struct stack_kind){name, format, folds[row].fold}, 1);
        }
    }
    return kinds;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return strcmp(a->stack, b->stack);
}

void folding_visit(struct recording *recording, const struct stack_kind *kind,
                   void (*visit)(const char *stack, uint64_t weight, void *data), void *data)
{
    g_autoptr(string_table) stacks = string_table_new();
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    g_array_append_vals(lines, &(struct line){""}, 1);
    struct folding folding = {stacks, lines};
    if (!kind->fold)
        fold_build(&folding, recording);
    for (guint i = 0; kind->fold && i < recording->profiles->len; i++) {
        const struct profile *profile = recording->profiles->pdata[i];
        if (profile->format == kind->format)
            kind->fold(&folding, profile);
    }

    g_array_sort(lines, compare_lines);
    uint64_t unit = kind->fold ? format_rules[kind->format].unit_ns : NS_PER_US;
    for (guint i = 0; i < lines->len; i++)
        if (line_at(&folding, i)->weight >= unit)
            visit(line_at(&folding, i)->stack, line_at(&folding, i)->weight / unit, data);
}
