#include "analysis/profiles/folding.h"

#include "analysis/build.h"
#include "analysis/profiles/header_names.h"
#include "base/arrays.h"
#include "base/tally.h"
#include "base/units.h"
#include "model/profile/demangle.h"

#define INCLUDES "includes"

enum {
    /* A line repeats all its callers, so a deep tree is cut off: its weight stays at this depth. */
    MAX_TREE_DEPTH = 128,
    MAX_DETAIL_BYTES = 200,
};

struct folding {
    struct tally *lines;
    struct header_names *headers;
    bool cut_depth, cut_detail;
};

/* Returns the line of @frame below @parent, which is NULL at the top. Its count is its depth. */
static struct tally_row *descend(struct folding *self, struct tally_row *parent, const char *frame)
{
    if (parent && parent->count == MAX_TREE_DEPTH) {
        self->cut_depth = true;
        return parent;
    }
    g_autofree char *name = g_strdelimit(g_strdup(*frame ? frame : "(unnamed)"), ";", ':');
    g_autofree char *stack = parent ? g_strconcat(parent->name, ";", name, NULL) : NULL;
    struct tally_row *line = tally_add(self->lines, parent ? stack : name, 0, 0);
    line->count = parent ? parent->count + 1 : 1;
    return line;
}

/* As inferno does it: a sample counts 1 whatever its weight, and a ';' in a name stays. */
static void fold_samples(struct folding *self, const struct profile *profile)
{
    g_autofree uint32_t *counts = g_new0(uint32_t, profile->stacks->len);
    for (guint i = 0; i < profile->samples->len; i++)
        counts[g_array_index(profile->samples, struct profile_sample, i).stack]++;
    g_autofree struct named_stack *stacks = profile_name_stacks(profile);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t stack = 1; stack < profile->stacks->len; stack++) {
        g_string_truncate(text, 0);
        for (uint32_t i = 0; counts[stack] && i < stacks[stack].depth; i++)
            g_string_append(g_string_append(text, i ? ";" : ""), stacks[stack].frames[i]);
        tally_add(self->lines, text->str, counts[stack], 0);
    }
}

static void fold_functions(struct folding *self, const struct profile *profile)
{
    FOR_ROWS (const struct profile_function, function, profile->functions) {
        g_autofree char *name = demangle(profile_text(profile, function->name));
        bool in_context = profile_function_in_context(profile, function);
        struct tally_row *set = in_context ? descend(self, NULL, "(context-sensitive)") : NULL;
        tally_add(self->lines, descend(self, set, name)->name,
                  profile_function_heat(profile, function), 0);
    }
}

struct open_span {
    int64_t end_ns, own_ns;
    int64_t covered_until_ns; /* by its children so far */
    struct tally_row *line;
};

/* Closes the spans that end before @end_ns, and returns the innermost that is left, or NULL. */
static struct open_span *close_spans(struct folding *self, GArray *open, int64_t end_ns)
{
    for (; open->len; g_array_set_size(open, open->len - 1)) {
        struct open_span *last = &g_array_index(open, struct open_span, open->len - 1);
        if (last->end_ns >= end_ns)
            return last;
        tally_add(self->lines, last->line->name, last->own_ns, 0);
    }
    return NULL;
}

static char *span_frame(struct folding *self, const struct profile *profile,
                        const struct profile_span *span)
{
    const char *name = profile_text(profile, span->name);
    if (profile_shape(profile) != SHAPE_PHASES || !span->detail)
        return g_strdup(name);
    const char *header = header_names_get(self->headers, profile, span);
    if (header)
        return g_strdup_printf("%s %s", name, header);
    const char *detail = profile_text(profile, span->detail);
    self->cut_detail |= strlen(detail) > MAX_DETAIL_BYTES;
    return g_strdup_printf("%s %.*s", name, MAX_DETAIL_BYTES, detail);
}

/* Each span has the time that its children do not. Commands have no children. */
static void fold_spans(struct folding *self, const struct profile *profile, bool includes)
{
    g_autoptr(GArray) spans = profile_spans_by_thread(profile);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct open_span));

    for (guint i = 0; i < spans->len; i++) {
        const struct profile_span *span = &g_array_index(spans, struct profile_span, i);
        if (profile_shape(profile) == SHAPE_COMMANDS || (i && span[-1].thread != span->thread))
            close_spans(self, open, INT64_MAX);
        bool wanted = includes ? strcmp(profile_text(profile, span->name), "Source") == 0
                               : span->kind != SPAN_INCLUDE;
        if (!wanted || span->start_ns == span->end_ns)
            continue;
        struct open_span *parent = close_spans(self, open, span->end_ns);
        if (parent && span->end_ns > parent->covered_until_ns) {
            parent->own_ns -= span->end_ns - MAX(span->start_ns, parent->covered_until_ns);
            parent->covered_until_ns = span->end_ns;
        }
        g_autofree char *frame = span_frame(self, profile, span);
        struct open_span opened = {span->end_ns, span->end_ns - span->start_ns, span->start_ns,
                                   descend(self, parent ? parent->line : NULL, frame)};
        g_array_append_val(open, opened);
    }
    close_spans(self, open, INT64_MAX);
}

/* The process tree, with each job's name above its first process. */
static void fold_build(struct folding *self, struct recording *recording)
{
    g_autoptr(build) build = build_new(recording);
    const struct jobs *found = build_jobs(build);
    g_autofree struct tally_row **line_of =
        g_new0(struct tally_row *, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        struct tally_row *line = line_of[process->parent];
        uint32_t job = found->job_of[id];
        if (job && found->job_of[process->parent] != job)
            line = descend(self, line, found->jobs[job].name);
        if (process->execed || !line)
            line = descend(self, line, found->programs[id].name);
        line_of[id] = line;
        tally_add(self->lines, line->name, MAX(process_cpu_ns(process), 0), 0);
    }
}

static const struct {
    enum profile_shape shape; /* SHAPE_COUNT for the build */
    const char *name;         /* NULL for that of the format */
} folds[] = {
    {SHAPE_SAMPLES},  {SHAPE_COUNT, "build"}, {SHAPE_PHASES},   {SHAPE_PHASES, INCLUDES},
    {SHAPE_COUNTERS}, {SHAPE_SPANS},          {SHAPE_COMMANDS},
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
            g_array_append_vals(kinds, &(struct stack_kind){name, format}, 1);
        }
    }
    return kinds;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp((*(struct tally_row *const *)a)->name, (*(struct tally_row *const *)b)->name);
}

GPtrArray *folding_visit(struct recording *recording, const struct stack_kind *kind,
                         void (*visit)(const char *stack, uint64_t weight, void *data), void *data)
{
    g_autoptr(tally) lines = tally_new();
    g_autoptr(header_names) headers = header_names_new(recording);
    struct folding self = {lines, headers};
    bool is_build = kind->format == PROFILE_FORMAT_COUNT;
    if (is_build)
        fold_build(&self, recording);
    FOR_ITEMS (const struct profile, profile, recording->profiles) {
        if (profile->format != kind->format)
            continue;
        if (profile_shape(profile) == SHAPE_SAMPLES)
            fold_samples(&self, profile);
        else if (profile_shape(profile) == SHAPE_COUNTERS)
            fold_functions(&self, profile);
        else
            fold_spans(&self, profile, strcmp(kind->name, INCLUDES) == 0);
    }

    g_ptr_array_sort(lines->rows, compare_lines);
    uint64_t unit = is_build ? NS_PER_US : format_rules[kind->format].unit_ns;
    FOR_ITEMS (const struct tally_row, line, lines->rows)
        if (line->amount >= unit)
            visit(line->name, line->amount / unit, data);

    GPtrArray *limits = g_ptr_array_new();
    if (self.cut_depth)
        g_ptr_array_add(
            limits,
            "Some stacks are over 128 frames deep, and the rest of each counts at that depth.");
    if (self.cut_detail)
        g_ptr_array_add(
            limits, "Some names are cut to 200 bytes, and those that begin alike count as one.");
    return limits;
}
