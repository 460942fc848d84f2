/* Splits the text of a C or C++ file into tokens, without preprocessing it. Any bytes will do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum c_token_kind {
    C_END,
    C_LINE_END, /* comes only in a directive */
    C_NAME,
    C_LITERAL,
    C_SCOPE,  /* :: */
    C_MEMBER, /* . or -> */
    C_MARK,   /* any other character */
};

struct c_token {
    enum c_token_kind kind;
    uint32_t length;
    const char *text;
};

/* Starts with the first two set. The text must end with a NUL, and ends at the first. */
struct c_lexer {
    const char *at;
    uint32_t line;
    bool in_directive; /* the caller sets it, and the end of the line clears it */
};

struct c_token c_lexer_next(struct c_lexer *lexer);

static inline bool c_token_is(struct c_token token, const char *word)
{
    return token.length == strlen(word) && memcmp(token.text, word, token.length) == 0;
}

/** Returns the character of a C_MARK, and 0 for any other token. */
static inline char c_token_mark(struct c_token token)
{
    return token.kind == C_MARK ? *token.text : '\0';
}
