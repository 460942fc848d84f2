#include "recorder/redact.h"

#include "recorder/secret_name.h"
#include "recorder/secret_scan.h"

#include <stdint.h>
#include <unistd.h>

enum {
    SHORTEST_PIECE = sizeof(uint64_t),
    /* A longer value is remembered in pieces, which bounds the work at each byte of a text. */
    LONGEST_PIECE = 64,
    FILTER_BITS = 12,
};

struct redactor {
    GPtrArray *regexes;
    GArray *spans;      /* struct secret_span: the finds of the call in progress */
    GHashTable *pieces; /* the set of remembered values */
    /* By a hash of the first 8 bytes: bit N is set if a piece of N + 1 bytes starts that way. */
    uint64_t piece_lengths[1 << FILTER_BITS];
};

static size_t filter_slot(const char *eight_bytes)
{
    uint64_t start;
    memcpy(&start, eight_bytes, sizeof start);
    return (start * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - FILTER_BITS);
}

static bool is_remembered(const struct redactor *redactor, const char *start, size_t length)
{
    char piece[LONGEST_PIECE + 1];
    memcpy(piece, start, length);
    piece[length] = '\0';
    return g_hash_table_contains(redactor->pieces, piece);
}

static void remember(struct redactor *redactor, const char *start, size_t length)
{
    g_autofree char *value = g_strstrip(g_strndup(start, length));
    length = strlen(value);
    if (length < SHORTEST_PIECE || strcmp(value, REDACT_PLACEHOLDER) == 0)
        return;
    size_t piece_length = MIN(length, LONGEST_PIECE);
    if (length == piece_length && is_remembered(redactor, value, length))
        return;
    if (access(value, F_OK) == 0)
        return;
    for (size_t offset = 0; offset < length; offset += piece_length) {
        const char *piece = value + MIN(offset, length - piece_length);
        g_hash_table_add(redactor->pieces, g_strndup(piece, piece_length));
        redactor->piece_lengths[filter_slot(piece)] |= UINT64_C(1) << (piece_length - 1);
    }
}

/* Remembers what has been found in @texts so far. */
static void remember_spans(struct redactor *redactor, const char *const *texts)
{
    for (guint i = 0; i < redactor->spans->len; i++) {
        const struct secret_span *span = &g_array_index(redactor->spans, struct secret_span, i);
        remember(redactor, texts[span->text] + span->start, span->end - span->start);
    }
}

static void add_span(struct redactor *redactor, size_t text, size_t start, size_t end)
{
    struct secret_span span = {text, start, end};
    g_array_append_val(redactor->spans, span);
}

static void find_remembered(struct redactor *redactor, size_t index, const char *text)
{
    size_t size = strlen(text);
    for (size_t at = 0; at + SHORTEST_PIECE <= size; at++) {
        uint64_t lengths = redactor->piece_lengths[filter_slot(text + at)];
        while (lengths) {
            size_t longest = 64 - (size_t)__builtin_clzll(lengths);
            if (longest <= size - at && is_remembered(redactor, text + at, longest)) {
                add_span(redactor, index, at, at + longest);
                break;
            }
            lengths ^= UINT64_C(1) << (longest - 1);
        }
    }
}

static void find_matches(struct redactor *redactor, const GRegex *regex, size_t index,
                         const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    size_t size = strlen(text);
    bool found = g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, &error);
    for (; found; found = g_match_info_next(match, &error)) {
        int start, end;
        if (g_match_info_fetch_pos(match, 0, &start, &end) && start < end)
            add_span(redactor, index, (size_t)start, (size_t)end);
    }
    /* The expression ran into a limit of the matcher, so nothing shows that the text is safe. */
    if (error)
        add_span(redactor, index, 0, size);
}

static int compare_spans(const void *left, const void *right)
{
    const struct secret_span *a = left, *b = right;
    if (a->text != b->text)
        return a->text < b->text ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* Rewrites the text that @span is in, and returns the first span of a later text, or @end. */
static const struct secret_span *replace_spans(char **texts, const struct secret_span *span,
                                               const struct secret_span *end)
{
    size_t index = span->text, done = 0;
    GString *out = g_string_new(NULL);
    for (; span < end && span->text == index; span++) {
        if (out->len == 0 || span->start > done) {
            g_string_append_len(out, texts[index] + done, (gssize)(span->start - done));
            g_string_append(out, REDACT_PLACEHOLDER);
        }
        done = MAX(done, span->end);
    }
    g_string_append(out, texts[index] + done);
    g_free(texts[index]);
    texts[index] = g_string_free(out, FALSE);
    return span;
}

bool redactor_apply_argv(struct redactor *redactor, char **owned_vector)
{
    if (!redactor || !owned_vector)
        return false;
    const char *const *texts = (const char *const *)owned_vector;
    GArray *spans = g_array_set_size(redactor->spans, 0);
    secret_scan(texts, spans);
    for (guint r = 0; r < redactor->regexes->len; r++) {
        for (size_t i = 0; texts[i]; i++)
            find_matches(redactor, redactor->regexes->pdata[r], i, texts[i]);
    }
    remember_spans(redactor, texts);
    if (g_hash_table_size(redactor->pieces) > 0) {
        for (size_t i = 0; texts[i]; i++)
            find_remembered(redactor, i, texts[i]);
    }
    if (spans->len == 0)
        return false;

    g_array_sort(spans, compare_spans);
    const struct secret_span *span = &g_array_index(spans, struct secret_span, 0);
    const struct secret_span *end = span + spans->len;
    while (span < end)
        span = replace_spans(owned_vector, span, end);
    return true;
}

bool redactor_apply_text(struct redactor *redactor, char **owned_text)
{
    char *vector[] = {*owned_text, NULL};
    bool changed = redactor_apply_argv(redactor, vector);
    *owned_text = vector[0];
    return changed;
}

bool redact_name_is_secret(const char *name, size_t length)
{
    return secret_name_rate(name, length) != SECRECY_NONE;
}

void redactor_learn(struct redactor *redactor, const char *name_equals_value)
{
    const char *equals = strchr(name_equals_value, '=');
    if (!redactor || !equals)
        return;
    const char *const value[] = {equals + 1, NULL};
    if (redact_name_is_secret(name_equals_value, (size_t)(equals - name_equals_value)))
        remember(redactor, value[0], strlen(value[0]));
    secret_scan(value, g_array_set_size(redactor->spans, 0));
    remember_spans(redactor, value);
}

struct redactor *redactor_new(char **environment, char **extra_regexes, GError **error)
{
    g_autoptr(redactor) result = g_new0(struct redactor, 1);
    result->regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    result->spans = g_array_new(FALSE, FALSE, sizeof(struct secret_span));
    result->pieces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (char **pattern = extra_regexes; pattern && *pattern; pattern++) {
        GRegex *regex = g_regex_new(*pattern, G_REGEX_RAW, 0, error);
        if (!regex) {
            g_prefix_error(error, "--redact takes a Perl-compatible regular expression: ");
            return NULL;
        }
        g_ptr_array_add(result->regexes, regex);
    }
    for (char **variable = environment; variable && *variable; variable++)
        redactor_learn(result, *variable);
    return g_steal_pointer(&result);
}

void redactor_free(struct redactor *redactor)
{
    if (!redactor)
        return;
    g_ptr_array_unref(redactor->regexes);
    g_array_unref(redactor->spans);
    g_hash_table_unref(redactor->pieces);
    g_free(redactor);
}
