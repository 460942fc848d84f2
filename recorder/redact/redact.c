#include "recorder/redact/redact.h"

#include "base/arrays.h"
#include "base/order.h"
#include "recorder/redact/secret_scan.h"
#include "recorder/redact/secret_values.h"

#define PLACEHOLDER_START "[redacted"

struct redactor {
    struct text_filter filter; /* first, so that each is the other */
    GPtrArray *regexes;
    GRegex *placeholder;
    struct secret_finds finds; /* its spans are those of the call in progress */
    struct secret_values *values;
    GHashTable *numbers; /* from each secret in a path or a name to its placeholder's number */
};

static void remember(struct redactor *redactor, const char *start, size_t length)
{
    g_autofree char *value = g_strstrip(g_strndup(start, length));
    if (!g_str_has_prefix(value, PLACEHOLDER_START) &&
        !(strpbrk(value, "/.") && secret_is_file(&redactor->finds, value)))
        secret_values_add(redactor->values, value);
}

/* Remembers what has been found in @texts so far. */
static void remember_spans(struct redactor *redactor, const char *const *texts)
{
    const GArray *spans = redactor->finds.spans;
    FOR_ROWS (const struct secret_span, span, spans)
        remember(redactor, texts[span->text] + span->start, span->end - span->start);
}

static struct scan scan_of(struct redactor *redactor, const char *const *texts, size_t index)
{
    return (struct scan){&redactor->finds, index, texts[index], strchr(texts[index], '\0')};
}

static void find_matches(const GRegex *regex, struct scan scan)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    bool found = g_regex_match_full(regex, scan.text, scan.end - scan.text, 0, 0, &match, &error);
    for (; found; found = g_match_info_next(match, &error)) {
        int start, end;
        if (g_match_info_fetch_pos(match, 0, &start, &end))
            secret_report(&scan, (struct range){scan.text + start, scan.text + end});
    }
    /* The expression ran into a limit of the matcher, so nothing shows that the text is safe. */
    if (error)
        secret_report(&scan, (struct range){scan.text, scan.end});
}

static int compare_spans(const void *left, const void *right)
{
    const struct secret_span *a = left, *b = right;
    return a->text != b->text ? COMPARE(a->text, b->text) : COMPARE(a->start, b->start);
}

static void put_placeholder(struct redactor *redactor, GString *out, struct range secret,
                            enum text_kind kind)
{
    g_autofree char *value = g_strndup(secret.start, length_of(secret));
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(redactor->numbers, value));
    if (!number && kind != TEXT_ARGUMENTS) {
        number = g_hash_table_size(redactor->numbers) + 1;
        g_hash_table_insert(redactor->numbers, g_steal_pointer(&value), GUINT_TO_POINTER(number));
        redactor->filter.version++;
    }
    if (number > 1)
        g_string_append_printf(out, PLACEHOLDER_START "-%u]", number);
    else
        g_string_append(out, REDACT_PLACEHOLDER);
}

static char **replace_spans(struct redactor *redactor, const char *const *texts,
                            enum text_kind kind)
{
    GArray *spans = redactor->finds.spans;
    g_array_sort(spans, compare_spans);
    const struct secret_span *span = &g_array_index(spans, struct secret_span, 0);
    const struct secret_span *last = span + spans->len;
    char **result = g_new0(char *, g_strv_length((char **)texts) + 1);
    for (size_t i = 0; texts[i]; i++) {
        GString *out = g_string_new(NULL);
        size_t done = 0;
        while (span < last && span->text == i) {
            size_t start = span->start;
            g_string_append_len(out, texts[i] + done, (gssize)(start - done));
            for (done = start; span < last && span->text == i && span->start <= done; span++)
                done = MAX(done, span->end);
            put_placeholder(redactor, out, (struct range){texts[i] + start, texts[i] + done}, kind);
        }
        result[i] = g_string_free(g_string_append(out, texts[i] + done), FALSE);
    }
    return result;
}

char **redactor_apply(struct redactor *redactor, const char *const *texts, enum text_kind kind)
{
    if (!redactor || !texts)
        return NULL;
    const GArray *spans = g_array_set_size(redactor->finds.spans, 0);
    secret_scan(texts, &redactor->finds);
    for (guint r = 0; kind != TEXT_OWN && r < redactor->regexes->len; r++) {
        for (size_t i = 0; texts[i]; i++)
            find_matches(redactor->regexes->pdata[r], scan_of(redactor, texts, i));
    }
    remember_spans(redactor, texts);
    for (size_t i = 0; texts[i]; i++) {
        const struct scan scan = scan_of(redactor, texts, i);
        secret_values_scan(redactor->values, &scan, kind == TEXT_PATH);
        /* A file that is really named like a placeholder must not become one with another. */
        if (kind == TEXT_PATH && g_hash_table_size(redactor->numbers) &&
            strstr(texts[i], PLACEHOLDER_START))
            find_matches(redactor->placeholder, scan);
    }
    return spans->len ? replace_spans(redactor, texts, kind) : NULL;
}

bool redactor_finds(struct redactor *redactor, const char *text, unsigned searches)
{
    if (!redactor)
        return false;
    const GArray *spans = g_array_set_size(redactor->finds.spans, 0);
    const struct scan scan = scan_of(redactor, &text, 0);
    redactor->finds.avoids_disk = true;
    if (searches & SEARCH_VALUES)
        secret_values_scan(redactor->values, &scan, false);
    for (guint r = 0; searches & SEARCH_EXPRESSIONS && r < redactor->regexes->len; r++)
        find_matches(redactor->regexes->pdata[r], scan);
    if (searches & SEARCH_FORMS)
        secret_scan(WORDS(text), &redactor->finds);
    redactor->finds.avoids_disk = false;
    return spans->len > 0;
}

char *redactor_copy(struct redactor *redactor, const char *text, enum text_kind kind)
{
    g_autofree char **changed = redactor_apply(redactor, WORDS(text), kind);
    return changed ? *changed : g_strdup(text);
}

static char **apply_filter(struct text_filter *filter, const char *const *texts,
                           enum text_kind kind)
{
    return redactor_apply((struct redactor *)filter, texts, kind);
}

struct text_filter *redactor_filter(struct redactor *redactor)
{
    return redactor ? &redactor->filter : NULL;
}

void redactor_look_in(struct redactor *redactor, const char *folder)
{
    if (redactor)
        redactor->finds.folder = folder;
}

static bool is_named_like_secret(const char *variable)
{
    return secret_name_rate(variable, strcspn(variable, "=")) != SECRECY_NONE;
}

bool redact_suspects(const char *name_equals_value)
{
    /* Else a URL with a login, or a connection string. */
    return is_named_like_secret(name_equals_value) || strpbrk(name_equals_value, "@;");
}

void redactor_learn(struct redactor *redactor, const char *name_equals_value)
{
    const char *equals = strchr(name_equals_value, '=');
    if (!redactor || !equals)
        return;
    const char *const value[] = {equals + 1, NULL};
    if (is_named_like_secret(name_equals_value))
        remember(redactor, value[0], strlen(value[0]));
    g_array_set_size(redactor->finds.spans, 0);
    secret_scan(value, &redactor->finds);
    remember_spans(redactor, value);
}

struct redactor *redactor_new(char **environment, char **extra_regexes, GError **error)
{
    g_autoptr(redactor) result = g_new0(struct redactor, 1);
    result->filter.apply = apply_filter;
    result->regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    result->placeholder = g_regex_new("\\" PLACEHOLDER_START "(-\\d+)?]", G_REGEX_RAW, 0, NULL);
    result->finds.spans = g_array_new(FALSE, FALSE, sizeof(struct secret_span));
    result->finds.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    result->values = secret_values_new(&result->filter.version);
    result->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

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
    secret_values_start(result->values);
    return g_steal_pointer(&result);
}

void redactor_free(struct redactor *redactor)
{
    if (!redactor)
        return;
    g_ptr_array_unref(redactor->regexes);
    g_regex_unref(redactor->placeholder);
    g_array_unref(redactor->finds.spans);
    g_hash_table_unref(redactor->finds.files);
    secret_values_free(redactor->values);
    g_hash_table_unref(redactor->numbers);
    g_free(redactor);
}
