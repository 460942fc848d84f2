/*
 * Turns the path that a program passed into an absolute one without symbolic links, as the kernel
 * did, and also for a file that is absent. It remembers what it saw, in bounded memory, so its user
 * says when names change.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum path_type {
    PATH_ABSENT,
    PATH_FILE,
    PATH_DIRECTORY,
    PATH_LINK,
    PATH_FIFO,
    PATH_DEVICE, /* or a socket */
};

/* One per canonical path. Valid until resolver_trim(). */
struct path_node {
    uint32_t id; /* the user's; 0 at first */
    uint32_t epoch;
    enum path_type type;
    char *target; /* of a link */
    char text[];
};

/* Who is looking, and from where. */
struct path_origin {
    pid_t pid, tid;
    const char *directory; /* canonical; where a relative path starts */
    const char *root; /* NULL if the thread has our root and mounts; else its root, as we see it */
};

enum resolve_flag {
    RESOLVE_FOLLOW = 1 << 0, /* follow a link in the last component too */
    RESOLVE_EXISTS = 1 << 1, /* the file is known to exist, whatever is remembered */
    RESOLVE_FRESH = 1 << 2,  /* rely on nothing remembered */
};

struct resolver;

struct resolver *resolver_new(void);
void resolver_free(struct resolver *resolver);

/**
 * Returns the node of @path. Sets @by_descriptor, if not NULL, when the answer came through
 * /proc/PID/fd and so holds only for this moment.
 */
struct path_node *resolver_resolve(struct resolver *resolver, const struct path_origin *origin,
                                   const char *path, unsigned flags, bool *by_descriptor);

/** Returns the node of a path that is already canonical. Its type may be out of date. */
struct path_node *resolver_node(struct resolver *resolver, const char *canonical);

/** Brings the type of @node up to date. Of @flags, RESOLVE_EXISTS and RESOLVE_FRESH count. */
void resolver_examine(struct resolver *resolver, const struct path_origin *origin,
                      struct path_node *node, unsigned flags);

/** Says that the file at @node, which is no link or directory, was removed or replaced. */
void resolver_forget(struct path_node *node);

/** Says that a link, a directory's name or a mount has changed. */
void resolver_forget_all(struct resolver *resolver);

/** Frees all nodes if they take too much memory. */
void resolver_trim(struct resolver *resolver);
