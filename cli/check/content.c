#include "cli/check/content.h"

#include "base/arrays.h"
#include "base/units.h"

enum {
    MAX_APART = 3, /* more problems with one cause are shown as one */
    MAX_FILES = 8,
    MAX_ITEMS = 20, /* of one kind */
    MAX_FIX_BYTES = 400,
};

const char *const problem_kind_meanings[PROBLEM_KIND_COUNT] = {
    [PROBLEM_MISSING_ORDER] = "A job uses what another makes, and nothing declared orders them.",
    [PROBLEM_MISSING_INPUT] = "A job reads a file of the project whose change would not rerun it.",
    [PROBLEM_UNDECLARED_OUTPUT] = "A job makes a file that others use and no rule names.",
    [PROBLEM_SHARED_OUTPUT] = "Two jobs that nothing orders write the same file.",
    [PROBLEM_UNNEEDED_ORDER] = "No data flows along a declared order.",
};

static const char *const headings[PROBLEM_KIND_COUNT] = {
    [PROBLEM_MISSING_ORDER] = "Races",
    [PROBLEM_MISSING_INPUT] = "Stale builds",
    [PROBLEM_UNDECLARED_OUTPUT] = "Undeclared outputs",
    [PROBLEM_SHARED_OUTPUT] = "Shared outputs",
    [PROBLEM_UNNEEDED_ORDER] = "Unneeded order",
};

static char *list_files(const struct jobs *jobs, struct problem *const *problems, guint count)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(count, MAX_FILES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               jobs_short_path(jobs, problems[i]->path));
    if (count > MAX_FILES)
        g_string_append_printf(text, " and %u more", count - MAX_FILES);
    return g_string_free(text, FALSE);
}

/* Adds one item for the @count problems, which have one cause. */
static void add_item(struct document *document, const struct check *check,
                     struct problem *const *problems, guint count, bool shows_all)
{
    const struct problem *first = *problems;
    struct short_text size =
        first->kind != PROBLEM_UNNEEDED_ORDER
            ? units_count(count > 1 ? count : first->affected->len, count > 1 ? "file" : "target")
        : first->cost_ns > 0 ? units_duration((double)first->cost_ns)
                             : units_printf(first->cost_ns ? "unpriced" : "no time");
    document_add(document,
                 (struct block){BLOCK_ITEM, STYLE_WARN, first->message, .value = size.text,
                                .tag = problem_kind_names[first->kind]});
    g_autofree char *files = count > 1 ? list_files(check->jobs, problems + 1, count - 1) : NULL;
    if (files)
        document_add(document, (struct block){BLOCK_DETAIL, .label = "Likewise:", .text = files});
    bool is_common = count > 1 || (strlen(first->fix) > MAX_FIX_BYTES && !shows_all);
    const char *fix = is_common ? first->common_fix : first->fix;
    const char *cut =
        shows_all || strlen(fix) <= MAX_FIX_BYTES ? NULL : strchr(fix + MAX_FIX_BYTES, ' ');
    document_addf(document, (struct block){BLOCK_DETAIL, .label = "Fix:"}, "%.*s%s",
                  (int)(cut ? (size_t)(cut - fix) : strlen(fix)), fix,
                  cut ? " ... (--all shows the rest)" : "");
}

/* Writes the problems of the kind that starts at @first, and returns the index after them. */
static guint add_kind(struct document *document, const struct check *check, guint first,
                      bool shows_all)
{
    struct problem *const *all = (struct problem *const *)check->problems->pdata;
    enum problem_kind kind = all[first]->kind;
    document_add(document, (struct block){BLOCK_HEADING, .text = headings[kind],
                                          .caption = problem_kind_meanings[kind]});
    guint items = 0, hidden = 0, end = first;
    for (guint next; end < check->problems->len && all[end]->kind == kind; end = next) {
        for (next = end + 1; next < check->problems->len && all[next]->cause == all[end]->cause;)
            next++;
        next = next - end > MAX_APART && !shows_all ? next : end + 1;
        if (++items <= MAX_ITEMS || shows_all)
            add_item(document, check, all + end, next - end, shows_all);
        else
            hidden += next - end;
    }
    if (hidden)
        document_addf(document, (struct block){BLOCK_PARAGRAPH}, "--all lists %u more.", hidden);
    if (kind == PROBLEM_UNNEEDED_ORDER && all[first]->cost_ns > 0)
        document_addf(document, (struct block){BLOCK_PARAGRAPH, STYLE_MUTED},
                      "Each time is what dropping that order alone would save, with %s at once.",
                      units_count(check->slots, "job").text);
    else if (kind == PROBLEM_UNNEEDED_ORDER && !all[first]->cost_ns)
        document_addf(document, (struct block){BLOCK_PARAGRAPH, STYLE_MUTED},
                      "With %s at once, to drop any one of these would save no time.",
                      units_count(check->slots, "job").text);
    return end;
}

static char *summarise(const struct check *check)
{
    if (!check->is_judged)
        return g_strdup("Nothing could be checked.");
    guint counts[PROBLEM_KIND_COUNT] = {0};
    FOR_ITEMS (const struct problem, problem, check->problems)
        counts[problem->kind]++;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Checked %s: ", units_count(check->checked_jobs, "job").text);
    for (size_t kind = 0, shown = 0; kind < PROBLEM_KIND_COUNT; kind++)
        if (counts[kind])
            g_string_append_printf(text, "%s%u %s", shown++ ? ", " : "", counts[kind],
                                   problem_kind_names[kind]);
    g_string_append(text, check->problems->len ? "." : "no problems.");
    if (check->ignored)
        g_string_append_printf(text, " %s left out as accepted.",
                               units_count(check->ignored, "problem").text);
    return g_string_free(text, FALSE);
}

void check_write_document(const struct check *check, FILE *out, enum render_format format,
                          bool shows_all)
{
    g_autoptr(document) document = document_new(out, format);
    g_autofree char *summary = summarise(check);
    document_add(document, (struct block){BLOCK_TITLE, .text = "Declared dependencies"});
    document_add(document, (struct block){BLOCK_PARAGRAPH,
                                          check_fails(check) ? STYLE_BAD
                                          : check->is_judged ? STYLE_GOOD
                                                             : STYLE_WARN,
                                          summary});
    for (guint next = 0; next < check->problems->len;)
        next = add_kind(document, check, next, shows_all);
    if (check->unchecked->len)
        document_add(document, (struct block){BLOCK_HEADING, .text = "Not checked"});
    FOR_ITEMS (const char, sentence, check->unchecked)
        document_add(document, (struct block){BLOCK_BULLET, .text = sentence});
}
