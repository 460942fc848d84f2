#include "recorder/outlines/c_lexer.h"

#include <glib.h>

enum {
    MAX_RAW_DELIMITER = 16,
};

static bool is_in_name(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

/* Returns the length of the backslash and line break @at, or 0. */
static int splice_at(const char *at)
{
    return *at != '\\' ? 0 : at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

/* Moves past the next @closer, or to the end of the text. */
static void skip_past(struct c_lexer *lexer, const char *from, const char *closer)
{
    const char *end = strstr(from, closer);
    end = end ? end + strlen(closer) : from + strlen(from);
    for (const char *at = from; (at = memchr(at, '\n', end - at)); at++)
        lexer->line++;
    lexer->at = end;
}

static void skip_line_comment(struct c_lexer *lexer)
{
    for (;; lexer->at++, lexer->line++) {
        lexer->at = strchrnul(lexer->at, '\n');
        if (!*lexer->at || !(splice_at(lexer->at - 1) || splice_at(lexer->at - 2) == 3))
            return;
    }
}

static void skip_blank(struct c_lexer *lexer)
{
    for (;;) {
        const char *at = lexer->at;
        while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\f')
            at++;
        lexer->at = at;
        if (*at == '\n' ? !lexer->in_directive : splice_at(at)) {
            lexer->at += MAX(splice_at(at), 1);
            lexer->line++;
        } else if (*at == '/' && at[1] == '*') {
            skip_past(lexer, at + 2, "*/");
        } else if (*at == '/' && at[1] == '/') {
            skip_line_comment(lexer);
        } else {
            return;
        }
    }
}

/* One that is not closed, as in the prose of an #error, ends with its line. */
static void skip_quoted(struct c_lexer *lexer)
{
    const char *at = lexer->at;
    char quote = *at++;
    while (*at && *at != quote && *at != '\n') {
        lexer->line += splice_at(at) > 0;
        at += splice_at(at) ? splice_at(at) : *at == '\\' && at[1] ? 2 : 1;
    }
    lexer->at = at + (*at == quote);
}

/* The lexer is at the quote of R"delimiter(...)delimiter". */
static bool skip_raw_string(struct c_lexer *lexer)
{
    const char *start = lexer->at + 1;
    const char *open = memchr(start, '(', strnlen(start, MAX_RAW_DELIMITER + 1));
    if (!open)
        return false;
    char closer[MAX_RAW_DELIMITER + 3];
    g_snprintf(closer, sizeof closer, ")%.*s\"", (int)(open - start), start);
    skip_past(lexer, open, closer);
    return true;
}

static enum c_token_kind take_word(struct c_lexer *lexer)
{
    const char *start = lexer->at, *at = start;
    bool is_number = g_ascii_isdigit(*at);
    while (is_in_name(*at) || (is_number && (*at == '.' || (*at == '\'' && is_in_name(at[1])))))
        at++;
    lexer->at = at;
    bool is_raw = *at == '"' && at[-1] == 'R' && at - start <= 3 && skip_raw_string(lexer);
    return is_number || is_raw ? C_LITERAL : C_NAME;
}

static enum c_token_kind take(struct c_lexer *lexer)
{
    const char *at = lexer->at;
    if (is_in_name(*at))
        return take_word(lexer);
    if (!*at)
        return C_END;
    if (*at == '"' || *at == '\'') {
        skip_quoted(lexer);
        return C_LITERAL;
    }
    if (*at == '\n') {
        lexer->in_directive = false;
        return C_LINE_END;
    }
    bool is_pair = (*at == ':' && at[1] == ':') || (*at == '-' && at[1] == '>');
    lexer->at += 1 + is_pair;
    return is_pair && *at == ':' ? C_SCOPE : is_pair || *at == '.' ? C_MEMBER : C_MARK;
}

struct c_token c_lexer_next(struct c_lexer *lexer)
{
    skip_blank(lexer);
    const char *start = lexer->at;
    enum c_token_kind kind = take(lexer);
    return (struct c_token){kind, (uint32_t)(lexer->at - start), start};
}
