#include "recorder/redact/secret_scan.h"

enum {
    LONGEST_PATTERN = 256,
    LONGEST_REPLACEMENT = 4096,
};

/* Returns what follows @delimiter up to the next one, or an empty range if there is none. */
static struct range take_part(const char *delimiter, ptrdiff_t longest)
{
    for (const char *at = delimiter + 1; *at && *at != '\n' && at - delimiter <= longest; at++) {
        if (*at == *delimiter)
            return (struct range){delimiter + 1, at};
        at += at[0] == '\\' && at[1];
    }
    return (struct range){delimiter, delimiter};
}

/* Returns the first name of a secret in @text, or an empty range. */
static struct range find_name(struct range text)
{
    for (struct range name = {text.start, text.start}; name.start < text.end;
         name.start = ++name.end) {
        while (name.end < text.end && (g_ascii_isalnum(*name.end) || is_one_of(*name.end, "_-")))
            name.end++;
        if (length_of(name) && secret_name_rate(name.start, length_of(name)) == SECRECY_CERTAIN)
            return name;
    }
    return (struct range){text.start, text.start};
}

static void scan_parts(const struct scan *scan, struct range pattern, struct range value)
{
    struct range name = find_name(value);
    const char *sign = name.end + strspn(name.end, " \\" QUOTES);
    /* In s/yytoken/parser_token/, the pattern is a name in a program, and stands for no secret. */
    bool is_identifier = strspn(pattern.start, G_CSET_a_2_z "_") == length_of(pattern);
    if (length_of(name) && sign < value.end && is_one_of(*sign, "=:")) {
        value.start = MIN(sign + 1 + strspn(sign + 1, " "), value.end);
        secret_report_value(scan, unquote(value), SECRECY_CERTAIN);
    } else if (length_of(find_name(pattern)) && !is_identifier) {
        if (starts_with(value, "\\1"))
            value.start += 2;
        secret_report_value(scan, unquote(value), SECRECY_LIKELY);
    }
}

void secret_substitution_scan(const struct scan *scan)
{
    for (const char *at = scan->text; (at = strchr(at, 's')); at++) {
        if (!is_one_of(at[1], "/|#@!,%~") ||
            (at > scan->text && !is_one_of(at[-1], BLANKS QUOTES ";")))
            continue;
        struct range pattern = take_part(at + 1, LONGEST_PATTERN);
        struct range value =
            length_of(pattern) ? take_part(pattern.end, LONGEST_REPLACEMENT) : pattern;
        if (!length_of(value))
            continue;
        const char *end = value.end + 1 + strspn(value.end + 1, "giI1");
        if (!*end || is_one_of(*end, BLANKS QUOTES ";"))
            scan_parts(scan, pattern, value);
        at = value.end;
    }
}
