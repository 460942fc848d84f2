/* Where well-known programs take a secret that no name gives away. */
#pragma once

#include "recorder/redact/secret_text.h"

enum secret_trait {
    SECRET_JOINED = 1 << 0,   /* -pVALUE */
    SECRET_SEPARATE = 1 << 1, /* -p VALUE */
    SECRET_WRAPS = 1 << 2,    /* the options after the first are another program's */
};

struct secret_program {
    const char *names;    /* of the program or its subcommand, with blanks between */
    const char *letters;  /* of its short options that carry a secret */
    unsigned long traits; /* enum secret_trait */
    const char *options;  /* others that do, with blanks between; or NULL */
    char divider;         /* if not 0, the value is a user or a name, this, and the secret */
};

enum operands {
    OPERANDS_PLAIN,
    OPERANDS_SETTINGS, /* NAME VALUE */
    OPERANDS_SECRET,
    OPERANDS_PAIRS, /* NAME=SECRET */
    OPERANDS_LOGIN, /* USER/SECRET@HOST */
};

/* Words that say what the rest of a command holds. Options may stand between them. */
struct secret_phrase {
    const char *subject; /* NULL if the verb says it alone */
    const char *verb;
    enum operands operands;
    unsigned harmless; /* so many operands come before the secret one */
};

/** Returns the program that @word names after the operand @subject, which may be empty; or NULL. */
const struct secret_program *secret_program_find(struct range subject, struct range word);

/** Whether @option is among the options of @program. */
bool secret_program_has_option(const struct secret_program *program, struct range option);

/** Returns the phrase that the operands @subject, which may be empty, and @verb make; or NULL. */
const struct secret_phrase *secret_phrase_find(struct range subject, struct range verb);
