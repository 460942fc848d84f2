/*
 * Picks out the names that a C or C++ file declares outside its classes and functions, from the
 * tokens alone. In doubt it takes a name as declared, which can only hold advice back. A forward
 * declaration of a class declares nothing.
 */
#pragma once

#include "recorder/outlines/c_lexer.h"

#include <glib.h>

/* A name is kept as a hash, whose lowest bits say more about it. */
enum name_bits {
    NAME_SCOPED = 1 << 0, /* declared in a namespace; or mentioned after :: */
    NAME_MACRO = 1 << 1,
    NAME_BORROWED = 1 << 2, /* declared by `using`, `extern` or a prototype, so it may come twice */
    NAME_BITS = 7,
};

/** Returns the hash of a name, never 0, with no bits set. */
uint32_t name_hash(const char *text, size_t length);

/* Starts as {0}, but for the names. It may be copied, to go back to an earlier state. */
struct declarations {
    GArray *names;        /* uint32_t */
    bool opens_namespace; /* it has `using namespace`, or adds to std */

    uint32_t namespaces, braces, parentheses, angles; /* those that are open */
    uint64_t named_namespaces;                        /* a bit for each; `extern "C"` has none */
    bool in_enum;
    struct c_token last, before_last;
    struct statement {
        bool is_namespace, is_class, is_enum, is_borrowed, is_typedef, is_static;
        bool is_basic;  /* it is a typedef of a template such as basic_ifstream */
        bool is_named;  /* what follows is a value, the bases or the like */
        guint function; /* 1 + the index of the name that a parenthesis followed */
    } statement;
};

/** Takes the next token that is outside directives. */
void declarations_take(struct declarations *state, struct c_token token);
