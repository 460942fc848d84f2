#include "recorder/outlines/declarations.h"

#include "base/hash.h"
#include "base/words.h"

uint32_t name_hash(const char *text, size_t length)
{
    return MAX(hash_bytes(text, length) & ~(uint32_t)NAME_BITS, NAME_BITS + 1);
}

static bool is_any(struct c_token token, const char *const *words)
{
    while (*words && !(**words == *token.text && c_token_is(token, *words)))
        words++;
    return *words != NULL;
}

static void add(const struct declarations *state, const char *text, size_t length)
{
    uint32_t name = name_hash(text, length) | (state->named_namespaces ? NAME_SCOPED : 0) |
                    (state->statement.is_borrowed ? NAME_BORROWED : 0);
    g_array_append_val(state->names, name);
}

/* Declares the last token, and returns whether it could be a new name. */
static bool declare_last(const struct declarations *state)
{
    struct c_token name = state->last;
    if (name.kind != C_NAME || state->statement.is_basic ||
        (state->before_last.kind == C_SCOPE && !state->statement.is_borrowed) ||
        is_any(name, WORDS("__attribute__", "__declspec", "__asm__", "asm", "alignas", "decltype",
                           "noexcept", "throw", "const", "operator", "static_assert", "final",
                           "_Static_assert", "sizeof", "requires", "void", "int", "char", "bool",
                           "long", "struct", "union", "enum", "class", "default", "delete")))
        return false;
    add(state, name.text, name.length);
    /* <iosfwd> has the typedef ifstream, but to use one takes the class, so it is declared there.
     */
    size_t prefix = strlen("basic_");
    if (state->statement.is_class && name.length > prefix && !memcmp(name.text, "basic_", prefix)) {
        g_autofree char *wide =
            g_strdup_printf("w%.*s", (int)(name.length - prefix), name.text + prefix);
        add(state, wide, strlen(wide));
        add(state, wide + 1, strlen(wide + 1));
    }
    return true;
}

static void take_name(struct declarations *state, struct c_token name)
{
    struct statement *statement = &state->statement;
    statement->is_namespace |= c_token_is(name, "namespace");
    statement->is_enum |= c_token_is(name, "enum");
    statement->is_class |= is_any(name, WORDS("class", "struct", "union", "enum"));
    statement->is_borrowed |= is_any(name, WORDS("using", "extern"));
    statement->is_typedef |= c_token_is(name, "typedef");
    statement->is_static |= c_token_is(name, "static");
    statement->is_basic |= statement->is_typedef && g_str_has_prefix(name.text, "basic_");
    if (c_token_is(name, "final"))
        declare_last(state);
}

static void open_brace(struct declarations *state)
{
    struct statement *statement = &state->statement;
    if (statement->is_namespace || (statement->is_borrowed && state->last.kind == C_LITERAL)) {
        if (statement->is_namespace && state->namespaces < 64)
            state->named_namespaces |= UINT64_C(1) << state->namespaces;
        state->namespaces++;
    } else {
        if (!statement->is_named)
            declare_last(state);
        state->in_enum = statement->is_enum && !statement->function;
        state->braces++;
    }
    *statement = (struct statement){0};
}

static void end_statement(struct declarations *state)
{
    const struct statement *statement = &state->statement;
    bool is_forward = statement->is_class && !statement->is_typedef &&
                      state->before_last.kind == C_NAME &&
                      is_any(state->before_last, WORDS("class", "struct", "union"));
    if (statement->function && !statement->is_static)
        g_array_index(state->names, uint32_t, statement->function - 1) |= NAME_BORROWED;
    else if (!statement->is_named && !statement->is_namespace && !is_forward)
        declare_last(state);
    state->statement = (struct statement){0};
}

static void take_mark(struct declarations *state, char mark)
{
    struct statement *statement = &state->statement;
    if (mark == '{') {
        open_brace(state);
    } else if (mark == '}' && state->namespaces) {
        if (--state->namespaces < 64)
            state->named_namespaces &= ~(UINT64_C(1) << state->namespaces);
    } else if (mark == ';') {
        end_statement(state);
    } else if (mark == '<' && !statement->is_named && state->last.kind == C_NAME &&
               !c_token_is(state->last, "operator")) {
        state->angles++;
    } else if (mark == '(') {
        state->parentheses++;
        if (!statement->is_named && !statement->is_namespace && declare_last(state))
            statement->function = state->names->len;
    } else if (mark && strchr("=[,:", mark) && !statement->is_named) {
        statement->is_borrowed &= mark != '=';
        declare_last(state);
        statement->is_named = mark == '=' || mark == ':';
    }
}

/* Within brackets, only enumerators and pointers to functions are of interest. */
static void take_nested(struct declarations *state, struct c_token token)
{
    char mark = c_token_mark(token), last = c_token_mark(state->last);
    if (state->braces) {
        if (state->in_enum && token.kind == C_NAME && (last == '{' || last == ','))
            add(state, token.text, token.length);
        state->braces += (mark == '{') - (mark == '}');
    } else if (mark == ';' && !state->parentheses) { /* the < was no bracket after all */
        state->angles = 0;
        state->statement = (struct statement){0};
    } else if (state->parentheses || mark == '(') {
        if (mark == ')' && state->statement.is_typedef && c_token_mark(state->before_last) == '*')
            declare_last(state);
        state->parentheses += (mark == '(') - (mark == ')');
    } else {
        state->angles += (mark == '<') - (mark == '>');
    }
}

void declarations_take(struct declarations *state, struct c_token token)
{
    if (token.kind == C_NAME && c_token_is(state->last, "namespace"))
        state->opens_namespace |=
            c_token_is(state->before_last, "using") || c_token_is(token, "std");
    if (state->braces || state->parentheses || state->angles)
        take_nested(state, token);
    else if (token.kind == C_NAME)
        take_name(state, token);
    else
        take_mark(state, c_token_mark(token));
    state->before_last = state->last;
    state->last = token;
}
