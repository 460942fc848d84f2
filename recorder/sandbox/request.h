/* What the sandbox is asked to run, and what comes of it. */
#pragma once

/* How a file is to look. */
enum sandbox_view {
    VIEW_UNLISTED = 1 << 0, /* it is left out when its folder is listed */
    VIEW_EMPTY = 1 << 1,    /* nothing can be read from it */
};

struct sandbox_request {
    const char *program, *directory;
    char **argv, **environment;
    unsigned limit_s; /* after which the program gets SIGALRM */
    /** Returns the enum sandbox_view of the file with the real path @path. May be NULL. */
    unsigned (*view)(void *data, const char *path);
    void *data;
};

typedef struct sandbox_result {
    int output, errors; /* files with what it printed, at their start; 0 for none */
    int status;         /* as from waitpid() */
    char *withheld;     /* the first file that it would have changed, or NULL */
} sandbox_result;
