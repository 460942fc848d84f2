/* Knows the programs that take @FILE for more arguments. To any other, the file may be anything. */
#pragma once

enum response_syntax {
    RESPONSE_NONE,
    RESPONSE_QUOTED, /* GCC's */
    RESPONSE_LINES,  /* rustc's: one argument a line, and no quoting */
    RESPONSE_JAVA,   /* quoted, and only up to the class or archive that is run */
};

/** Returns how the command @argv, which runs the file @exe ("" if unknown), reads @FILE. */
enum response_syntax response_readers_find(char **argv, const char *exe);
