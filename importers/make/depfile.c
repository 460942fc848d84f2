#include "importers/make/depfile.h"

#include <string.h>

/* Moves the word at *@at to @word, without its escapes. Returns whether it ends the targets. */
static bool take_word(const char **at, const char *end, GString *word)
{
    const char *next = *at;
    g_string_truncate(word, 0);
    for (; next < end && !g_ascii_isspace(*next); next++) {
        bool is_last = next + 1 == end || g_ascii_isspace(next[1]);
        if (*next == ':' && is_last) {
            *at = next + 1;
            return true;
        }
        if (next + 1 < end && *next == '\\' && strchr("\r\n", next[1]))
            break;
        if (next + 1 < end &&
            ((*next == '\\' && strchr(" #:", next[1])) || (*next == '$' && next[1] == '$')))
            next++;
        g_string_append_c(word, *next);
    }
    *at = next > *at ? next : next + 1;
    return false;
}

void depfile_read(struct byte_stream *depfile, struct declared_graph *graph, uint32_t target)
{
    g_autoptr(GString) word = g_string_new(NULL);
    bool is_past_targets = false;
    for (struct bytes line; (line = stream_line(depfile)).size;) {
        const char *at = (const char *)line.data, *end = at + line.size;
        bool goes_on = false;
        while (at < end) {
            goes_on = g_ascii_isspace(*at) ? goes_on : *at == '\\';
            if (take_word(&at, end, word))
                is_past_targets = true;
            else if (is_past_targets && word->len)
                declared_graph_add_edge(graph, target, declared_graph_intern(graph, word->str),
                                        EDGE_RERUNS);
            goes_on &= !word->len;
        }
        is_past_targets &= goes_on;
    }
}
