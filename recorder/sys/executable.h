/* Identifies program files, reading each only once. */
#pragma once

#include "recorder/sys/file_status.h"

struct executable {
    const char *id;  /* the build id in hex, else size and time; NULL if the file cannot be seen */
    bool privileged; /* running it should give this user a privilege that they lack */
    struct file_status status;
};

struct executables *executables_new(void);

/** The id is valid until the next call. */
struct executable executables_examine(struct executables *executables, const char *path);
