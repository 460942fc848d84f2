/* Finds the secrets that an earlier word of a command announces: an option, a program or a verb. */
#pragma once

#include "recorder/redact/secret_program.h"

/* What the words so far say about the next one. Starts as {0}. */
struct command_state {
    const struct secret_program *program;
    struct range previous;
    struct range subject; /* the last word that is no option */
    enum operands operands;
    unsigned harmless;    /* operands still to come before the secret one */
    bool has_account;     /* a word has said that "password" is a keyword here, as in a .netrc */
    bool has_secret_name; /* as in --name DB_PASSWORD, which --value may follow */
    enum secrecy next_secrecy;
    char next_divider;
};

/** Takes @word as the next of a command. */
void secret_command_scan(const struct scan *scan, struct command_state *state, struct range word);

/** Takes the text as a script. Quoted words may be scripts in turn: ssh host 'tool --token X'. */
void secret_command_scan_script(const struct scan *scan);
