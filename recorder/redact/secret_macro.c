/* "Token", "key" and "pass" are everyday words in parsers, containers and compilers. */
#include "recorder/redact/secret_scan.h"

#include <glib.h>
#include <string.h>

/* Words as people write them. Digits only as in mem2reg and uint32, and few changes of case. */
#define WORD "(?:[A-Z]{1,16}+|[A-Z]?[a-z]{1,16}+(?:2[a-z]{1,8}+|[A-Z][a-z]{2,16}+){0,2})"
#define CODE "^_*+(?:" WORD "(?:8|16|32|64|128)?(?:[_:*&<>, ]++|$))++$"

enum {
    LONGEST_CODE = 64
};

/* The value is code if both expressions of any row match. */
static const struct rule {
    const char *name, *value;
} rules[] = {
    {"(?i)^(key|pass)$", CODE},
    {"(?i)^(yy)?token$", "^(?=.{1,7}$|.*_)" CODE},
    /* After another word it may be NPM_TOKEN as well as LEX_TOKEN, so a type must show. */
    {"(?i)(token|key|pass)$",
     "^(?=(?i).*(::|\\*$|_t$|type$|"
     "(?<![a-z])(char|double|enum|float|u?int|long|short|struct|tok|unsigned)(?![a-z])))" CODE},
    {"(?i)token$", "^-?[0-9]{1,3}$"},
};

/* Names that no value excuses. One with a dot is a property of Java. */
#define NEVER_CODE "(?i)[.]|access|admin|api|auth|db_|deploy|passw|private|secret"

/* Compiled once, and only in a build that has such a macro. */
static bool matches(GRegex **compiled, const char *pattern, const char *text)
{
    static GMutex lock; /* for @compiled, which all redactors share */
    g_mutex_lock(&lock);
    if (!*compiled)
        *compiled = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_mutex_unlock(&lock);
    return g_regex_match(*compiled, text, 0, NULL);
}

bool secret_macro_is_code(const char *name, const char *value)
{
    static GRegex *never, *names[G_N_ELEMENTS(rules)], *values[G_N_ELEMENTS(rules)];
    if (strlen(value) > LONGEST_CODE || matches(&never, NEVER_CODE, name))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (matches(&names[i], rules[i].name, name) && matches(&values[i], rules[i].value, value))
            return true;
    }
    return false;
}
