/* Reads the command line of a compiler of the C family, in the manner of GCC's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum argument_role {
    ARGUMENT_FLAG,    /* the compiler, and whatever else affects the result */
    ARGUMENT_OPERAND, /* may be a source, which the command line alone does not tell */
    ARGUMENT_SOURCE,  /* a file that was compiled */
    ARGUMENT_OUTPUT,  /* says only where the object or the dependency list goes */
};

/* As far as it decides where headers are sought. */
enum language {
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_OBJC,
    LANGUAGE_OBJCXX,
};

struct argument {
    uint8_t role;      /* enum argument_role */
    uint8_t language;  /* enum language, of an operand */
    bool has_language; /* -x gave it one */
};

struct compile_request {
    struct argument *arguments; /* one for each; the caller frees them */
    const char *output;         /* as given to -o, or NULL */
    bool skips_link;
    bool skips_compile; /* it only preprocesses, or asks a question */
};

/** Reads @argv, which starts with the compiler. No argument gets ARGUMENT_SOURCE. */
struct compile_request compile_request_read(char **argv);
