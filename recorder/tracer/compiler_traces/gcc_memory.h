/*
 * Reads from the memory of GCC's cc1 or cc1plus how far it has come, with no stop and no change.
 * GCC numbers the places in its input in order, and exports the variables that hold them for the
 * sake of plugins. What is read is checked, so a version with another layout yields nothing.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Addresses, as in the program's file until gcc_variables_at() has moved them. */
struct gcc_variables {
    uint64_t entry, input_location, line_table;
    uint64_t end_flag; /* is 0 until all the input has been parsed */
    bool has_wide_locations;
    bool lexes_ahead; /* it passes over the input twice: first for the tokens, and then to parse */
};

/** Looks in the program @fd. The line_table is 0 if they are not there. */
struct gcc_variables gcc_variables_find(int fd);

/** Returns @variables for a process that has the program's entry point at @entry. */
struct gcc_variables gcc_variables_at(struct gcc_variables variables, uint64_t entry);

#define GCC_PLACE_END UINT64_MAX

/**
 * Returns the place that @pid is at: GCC_PLACE_END after the last, or 0 if there is no telling.
 * To tell @in_macros takes some twenty more system calls for each.
 */
uint64_t gcc_read_place(pid_t pid, const struct gcc_variables *variables, bool in_macros);

/* From this place on, the input is that of another file. */
struct gcc_file_change {
    uint64_t place;
    bool enters; /* else it goes back to the includer */
    char *path;  /* of the file that it enters, as the compiler spelt it; or NULL */
};

/**
 * Returns the struct gcc_file_change of @pid in order, the source's own first; or NULL. Each path
 * takes a system call, so they are read only @with_paths.
 */
GArray *gcc_read_file_changes(pid_t pid, const struct gcc_variables *variables, bool with_paths);
