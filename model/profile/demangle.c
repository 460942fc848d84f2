#include "model/profile/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

enum {
    /* Back references let a short name double its output again and again. */
    MAX_DEMANGLED_SIZE = 1 << 18,
    RUST_HASH_DIGITS = 16,
};

typedef int demangler(const char *mangled, int options, demangle_callbackref put, void *data);

struct demangled {
    GString *text;
    jmp_buf too_long; /* libiberty has no other way to be stopped */
};

static void put_demangled(const char *text, size_t size, void *data)
{
    struct demangled *out = data;
    if (out->text->len + size > MAX_DEMANGLED_SIZE)
        longjmp(out->too_long, 1);
    g_string_append_len(out->text, text, size);
}

/* Appends to @text, and leaves rubbish there on failure. */
static bool run_demangler(demangler *demangle, const char *mangled, GString *text)
{
    struct demangled out = {.text = text};
    if (setjmp(out.too_long))
        return false;
    return demangle(mangled, DMGL_PARAMS | DMGL_ANSI, put_demangled, &out);
}

/*
 * In a Rust symbol "FG" or "DG" and a number bind that many lifetimes, and libiberty counts through
 * them even where it prints nothing. The same letters may be a harmless part of a word. They are if
 * the symbol still parses once they are misspelt.
 */
static bool binds_countless_lifetimes(const char *mangled)
{
    if (!g_str_has_prefix(mangled, "_R"))
        return false;
    g_autofree char *misspelt = NULL;
    for (const char *at = mangled; (at = strchr(at + 1, 'G'));) {
        if ((at[-1] != 'F' && at[-1] != 'D') || !g_ascii_isalnum(at[1]) || !g_ascii_isalnum(at[2]))
            continue;
        if (!misspelt)
            misspelt = g_strdup(mangled);
        misspelt[at - mangled] = 'H';
    }
    if (!misspelt)
        return false;
    g_autoptr(GString) ignored = g_string_new(NULL);
    return !run_demangler(rust_demangle_callback, misspelt, ignored);
}

char *demangle(const char *name)
{
    /* Rust is first, since its legacy symbols are also valid C++. */
    static demangler *const demanglers[] = {rust_demangle_callback, cplus_demangle_v3_callback};

    const char *mangled = name;
    for (const char *mark = name; (mark = strpbrk(mark, ":;"));)
        mangled = ++mark;
    if (mangled[0] != '_' || binds_countless_lifetimes(mangled))
        return g_strdup(name);

    GString *text = g_string_new(name);
    for (size_t i = 0; i < G_N_ELEMENTS(demanglers); i++)
        if (run_demangler(demanglers[i], mangled, g_string_truncate(text, mangled - name)))
            return g_string_free(text, FALSE);
    return g_string_free(g_string_assign(text, name), FALSE);
}

static const struct {
    const char *escape, *text;
} rust_escapes[] = {
    {"..", "::"},   {"$SP$", "@"},  {"$BP$", "*"},   {"$RF$", "&"},  {"$LT$", "<"},  {"$GT$", ">"},
    {"$LP$", "("},  {"$RP$", ")"},  {"$C$", ","},    {"$u7e$", "~"}, {"$u20$", " "}, {"$u27$", "'"},
    {"$u3d$", "="}, {"$u5b$", "["}, {"$u5d$", "]"},  {"$u7b$", "{"}, {"$u7d$", "}"}, {"$u3b$", ";"},
    {"$u2b$", "+"}, {"$u21$", "!"}, {"$u22$", "\""},
};

/* Returns where the "h" of a final hash is, or NULL. */
static const char *find_rust_hash(const char *name)
{
    size_t length = strlen(name);
    if (length <= RUST_HASH_DIGITS)
        return NULL;
    const char *hash = name + length - RUST_HASH_DIGITS - 1;
    bool hex = strspn(hash + 1, "0123456789abcdefABCDEF") == RUST_HASH_DIGITS;
    return *hash == 'h' && hex ? hash : NULL;
}

/* Appends what the start of @rest stands for. Returns how many bytes that took. */
static size_t unescape_next(GString *text, const char *rest)
{
    size_t plain = strcspn(rest, "$.");
    for (size_t i = 0; plain == 0 && i < G_N_ELEMENTS(rust_escapes); i++) {
        size_t length = strlen(rust_escapes[i].escape);
        if (strncmp(rest, rust_escapes[i].escape, length) == 0) {
            g_string_append(text, rust_escapes[i].text);
            return length;
        }
    }
    if (plain == 0)
        plain = *rest == '$' ? strlen(rest) : 1; /* an unknown escape ends the tidying */
    g_string_append_len(text, rest, plain);
    return plain;
}

char *demangle_and_tidy(const char *name)
{
    const char *end = find_rust_hash(name);
    if (!end)
        return g_strdup(name);
    if (end - name >= 2 && end[-1] == ':' && end[-2] == ':')
        end -= 2;
    g_autofree char *path = g_strndup(name, end - name);

    GString *text = g_string_new(NULL);
    for (const char *rest = path + g_str_has_prefix(path, "_$"); *rest;)
        rest += unescape_next(text, rest);
    return g_string_free(text, FALSE);
}
