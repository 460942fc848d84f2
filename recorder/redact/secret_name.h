/* Judges, by its words, whether a variable, option or header is named like a secret. */
#pragma once

#include <stddef.h>

enum secrecy {
    SECRECY_NONE,     /* CFLAGS, TOKEN_MAX, --password-file */
    SECRECY_POSSIBLE, /* TOKEN_STAGING, --with-token: the name only mentions a secret */
    SECRECY_LIKELY,   /* STRIPE_KEY, --auth: the last word has harmless uses too */
    SECRECY_CERTAIN,  /* GITHUB_TOKEN, --api-key, dbPassword */
};

/** Rates the @length bytes at @name. Case does not matter, but for where it divides words. */
enum secrecy secret_name_rate(const char *name, size_t length);
