#include "cli/export/trace_context.h"

#include <glib.h>

bool trace_context_parse(const char *text, struct trace_context *context)
{
    /* No id is all zeros. Versions after 00 may have more fields, and there is no version ff. */
    g_autoptr(GRegex) form = g_regex_new("^\\s*(?!ff|00-.{52}-)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-"
                                         "(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-.*)?\\s*$",
                                         G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return false;
    g_auto(GStrv) fields = g_match_info_fetch_all(match);
    g_strlcpy(context->trace_id, fields[1], sizeof context->trace_id);
    g_strlcpy(context->span_id, fields[2], sizeof context->span_id);
    return true;
}
