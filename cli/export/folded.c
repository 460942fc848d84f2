/* Writes "root;child;leaf weight" lines for flame-graph tools. */
#include "analysis/profiles/folding.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/export/export.h"
#include "cli/result.h"
#include "render/terminal.h"

#include <inttypes.h>

static const struct stack_kind *choose_kind(const GArray *kinds, const char *wanted, GError **error)
{
    const struct stack_kind *chosen = NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    bool is_mixed = false;
    for (guint i = 0; i < kinds->len; i++) {
        const struct stack_kind *kind = &g_array_index(kinds, struct stack_kind, i);
        g_string_append_printf(names, "%s%s", i ? ", " : "", kind->name);
        if (!chosen && (!wanted || strcmp(wanted, kind->name) == 0))
            chosen = kind;
        is_mixed |= chosen && chosen->format != kind->format;
    }
    if (!kinds->len)
        error_set(error, "the recording has no stacks; export it with --format jsonl");
    else if (!chosen)
        error_set(error, "the recording has no stacks of kind '%s'; choose from: %s", wanted,
                  names->str);
    else if (is_mixed && !wanted)
        message("these stacks are of kind %s; --stacks chooses from: %s", chosen->name, names->str);
    return chosen;
}

static void write_line(const char *stack, uint64_t weight, void *out)
{
    g_autofree char *text = terminal_printable(stack);
    fprintf(out, "%s %" PRIu64 "\n", text, weight);
}

bool export_folded(FILE *out, struct recording *recording, GError **error)
{
    return export_folded_kind(out, recording, NULL, error);
}

bool export_folded_kind(FILE *out, struct recording *recording, const char *name, GError **error)
{
    g_autoptr(GArray) kinds = folding_kinds(recording);
    const struct stack_kind *kind = choose_kind(kinds, name, error);
    if (!kind)
        return false;
    g_autoptr(GPtrArray) limits = folding_visit(recording, kind, write_line, out);
    result_tell_limits(limits);
    return true;
}
