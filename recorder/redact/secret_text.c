#include "recorder/redact/secret_text.h"

#include <unistd.h>

void secret_report(const struct scan *scan, struct range secret)
{
    if (secret.start >= secret.end)
        return;
    struct secret_span span = {scan->index, (size_t)(secret.start - scan->text),
                               (size_t)(secret.end - scan->text)};
    g_array_append_val(scan->finds->spans, span);
}

bool secret_is_reference(const char *value)
{
    value += *value == '"';
    if (*value != '$')
        return false;
    if (is_one_of(value[1], "{("))
        return true;
    size_t length = strspn(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return length > 0 && !g_ascii_isalnum(value[1 + length]);
}

bool secret_is_file(struct secret_finds *finds, const char *path)
{
    return g_hash_table_contains(finds->files, path) ||
           (!finds->avoids_disk && access(path, F_OK) == 0 &&
            g_hash_table_add(finds->files, g_strdup(path)));
}

static bool is_file_name(const struct scan *scan, struct range value, enum secrecy secrecy)
{
    static const char *const extensions[] = {".asc", ".crt", ".gpg", ".json", ".key",
                                             ".p12", ".pem", ".pub", ".txt",  NULL};
    const char *dot = memrchr(value.start, '.', length_of(value));
    if (secrecy < SECRECY_CERTAIN && dot && equals_any((struct range){dot, value.end}, extensions))
        return true;
    /* A password may well be the name of something in the current folder. */
    if (secrecy == SECRECY_CERTAIN && !memchr(value.start, '/', length_of(value)))
        return false;
    g_autofree char *path = g_strndup(value.start, length_of(value));
    return secret_is_file(scan->finds, path);
}

void secret_report_value(const struct scan *scan, struct range value, enum secrecy secrecy)
{
    static const char *const switches[] = {"0",  "1",    "on",    "off", "yes",
                                           "no", "true", "false", "-",   NULL};
    if (secrecy < SECRECY_CERTAIN && length_of(value) < SHORTEST_DOUBTFUL_VALUE)
        return;
    if (!equals_any(value, switches) && !secret_is_reference(value.start) &&
        !is_file_name(scan, value, secrecy))
        secret_report(scan, value);
}

/* A quote closes a value only where a word can end, so that 'it'\''s' is taken whole. */
static bool closes_value(const char *quote)
{
    return !quote[1] || is_one_of(quote[1], WORD_ENDS ",}]") ||
           (is_one_of(quote[1], QUOTES) && (!quote[2] || is_one_of(quote[2], WORD_ENDS)));
}

struct range secret_read_word(const char *start, char quote)
{
    const char *at = start;
    at += at[0] == '\\' && is_one_of(at[1], QUOTES);
    if (is_one_of(*at, QUOTES) && !(*at == quote && closes_value(at)))
        quote = *at++;
    for (; *at; at++) {
        if (*at == '\\' && at[1] && !is_one_of(at[1], QUOTES))
            at++;
        else if (quote ? *at == quote && closes_value(at) : is_one_of(*at, WORD_ENDS))
            break;
        else if (!quote && is_one_of(*at, QUOTES) && !closes_value(at))
            quote = *at;
    }
    return (struct range){start, at + (quote && *at)};
}

enum secrecy secret_rate(struct range name)
{
    const char *letter = length_of(name) > 2 && name.start[0] == '-' ? name.start + 1 : "";
    if (is_one_of(*letter, "DP")) /* a macro, or a property of Java or Gradle */
        name.start += 2;
    enum secrecy secrecy = secret_name_rate(name.start, length_of(name));
    /* Probably a compiler's flag, such as -Rpass=inline, unless it is as plain as -ftp-password=.
     */
    if (is_one_of(*letter, "fmORW") && (secrecy < SECRECY_CERTAIN || *name.end != '='))
        return SECRECY_NONE;
    return secrecy;
}
