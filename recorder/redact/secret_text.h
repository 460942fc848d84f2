/* What the passes of secret_scan() share: the text being scanned, its words and its values. */
#pragma once

#include "base/words.h"
#include "recorder/redact/secret_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Bytes [start, end) of the text with the index @text. Never empty. */
struct secret_span {
    size_t text, start, end;
};

struct secret_finds {
    GArray *spans;      /* struct secret_span: in no order, and they may overlap */
    GHashTable *files;  /* the set of values that are names of files, and so no secrets */
    const char *folder; /* where relative names may start besides the current one; or NULL */
    bool avoids_disk;   /* a value is not looked up as a file */
};

#define BLANKS " \t\r\n"
#define QUOTES "\"'"
#define WORD_ENDS BLANKS ";&|<>()`"

enum {
    SHORTEST_DOUBTFUL_VALUE = 8
};

struct range {
    const char *start, *end;
};

struct scan {
    struct secret_finds *finds;
    size_t index;
    const char *text, *end;
    bool is_script;        /* it follows -c, so a blank ends a value even at its very start */
    struct range previous; /* the argument before it */
    bool is_last;
};

static inline bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static inline size_t length_of(struct range range)
{
    return (size_t)(range.end - range.start);
}

static inline bool equals(struct range range, const char *text)
{
    return length_of(range) == strlen(text) &&
           g_ascii_strncasecmp(range.start, text, length_of(range)) == 0;
}

/* As equals(), but -d is not -D. */
static inline bool is_option_named(struct range range, const char *text)
{
    return length_of(range) == strlen(text) && memcmp(range.start, text, length_of(range)) == 0;
}

static inline bool equals_any(struct range range, const char *const *texts)
{
    while (*texts && !equals(range, *texts))
        texts++;
    return *texts;
}

static inline char byte_before(const struct scan *scan, const char *at)
{
    return at > scan->text ? at[-1] : '\0';
}

static inline bool starts_with(struct range range, const char *text)
{
    return length_of(range) >= strlen(text) && memcmp(range.start, text, strlen(text)) == 0;
}

static inline bool ends_with(struct range range, const char *text)
{
    return length_of(range) >= strlen(text) &&
           equals((struct range){range.end - strlen(text), range.end}, text);
}

static inline struct range base_name(struct range word)
{
    const char *slash = memrchr(word.start, '/', length_of(word));
    return (struct range){slash ? slash + 1 : word.start, word.end};
}

static inline struct range unquote(struct range value)
{
    while (value.start < value.end && is_one_of(*value.start, QUOTES "\\"))
        value.start++;
    while (value.start < value.end && is_one_of(value.end[-1], QUOTES "\\"))
        value.end--;
    return value;
}

static inline struct range name_before(const struct scan *scan, const char *end)
{
    const char *start = end;
    while (start > scan->text && (g_ascii_isalnum(start[-1]) || is_one_of(start[-1], "_-.")))
        start--;
    return (struct range){start, end};
}

/** Notes a secret, unless it is empty. */
void secret_report(const struct scan *scan, struct range secret);

/** Notes the value of a name of that @secrecy, unless it is a switch, a reference or a file. */
void secret_report_value(const struct scan *scan, struct range value, enum secrecy secrecy);

/** Whether there is a file at @path, or was one when that was asked before. */
bool secret_is_file(struct secret_finds *finds, const char *path);

/** Whether @value only says where the secret is: $TOKEN, ${TOKEN}, $(cat token). */
bool secret_is_reference(const char *value);

/** Returns the shell word at @start. @quote is the quote that it is inside of, if any. */
struct range secret_read_word(const char *start, char quote);

/** Rates the name of a variable or option, knowing the flags of compilers. */
enum secrecy secret_rate(struct range name);
