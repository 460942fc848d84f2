/*
 * Turns the path that a program passed into an absolute one without symbolic links, as the kernel
 * did, and also for a file that is absent.
 *
 * It works in rounds, each for one root and set of mounts. A round looks once at each directory
 * that it passes, and believes what earlier rounds saw in it only if the directory has not changed
 * since. So it follows every change, whoever made it. Its memory is bounded.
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

enum path_type path_type_of(mode_t mode);

/* One per canonical path. Valid until path_resolver_trim(). */
struct path_node {
    enum path_type type;

    /* The user's; 0 at first. */
    uint32_t id;
    uint64_t version; /* what the id stands for */

    /* The resolver's. */
    uint32_t round, epoch;
    bool removed;          /* see path_resolver_expect_removal() */
    uint64_t stamp;        /* of a directory's entries, or 0 if a change might not show in it */
    uint64_t parent_stamp; /* when this was looked at */
    struct path_node *parent;
    int64_t relinked_ns;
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
    RESOLVE_INSIDE = 1 << 2, /* the directory is the root, as with openat2's RESOLVE_IN_ROOT */
};

/* Why an answer may not hold for another moment than this. */
struct path_doubts {
    bool by_process;      /* it came through a link in /proc */
    bool by_descriptor;   /* and that was in /proc/PID/fd */
    bool by_other_mounts; /* it came through the root or directory of a process in a sandbox */
    bool vanished;        /* a directory on the way is gone, though RESOLVE_EXISTS was given */
    int64_t relinked_ns;  /* a link on the way came, went or changed no later than this Unix time */
};

struct path_resolver;

struct path_resolver *path_resolver_new(void);
void path_resolver_free(struct path_resolver *resolver);

/** Starts a round. */
void path_resolver_refresh(struct path_resolver *resolver);

/** Says that the changes to links, directories' names and mounts so far are known, and no doubt. */
void path_resolver_accept_changes(struct path_resolver *resolver);

/**
 * Waits until the coarse clock that stamps files has passed that moment, which takes up to a tick.
 * A link that is changed any sooner would look like one from before.
 */
void path_resolver_await_tick(const struct path_resolver *resolver);

/** Returns the node of @path. @flags are enum resolve_flag. */
struct path_node *path_resolver_resolve(struct path_resolver *resolver,
                                        const struct path_origin *origin, const char *path,
                                        unsigned flags, struct path_doubts *doubts);

/** Returns the node of a path that is already canonical. Its type may be out of date. */
struct path_node *path_resolver_node(struct path_resolver *resolver, const char *canonical);

/** Brings the type of @node up to date. Of @flags, only RESOLVE_EXISTS counts. */
void path_resolver_examine(struct path_resolver *resolver, const struct path_origin *origin,
                           struct path_node *node, unsigned flags);

/** Gives @node the type that the caller knows it to have had, until it is next examined. */
void path_resolver_assume(struct path_node *node, enum path_type type);

/** Says that the directory @node is about to be removed, so that its absence raises no doubt. */
void path_resolver_expect_removal(struct path_node *node);

/**
 * Returns a path by which the tracer reaches what @origin calls @canonical, for the caller to free;
 * or NULL if it must not look there (see served.h).
 */
char *path_resolver_route(const struct path_origin *origin, const char *canonical);

/** Whether the nodes take too much memory. path_resolver_trim() then frees them all. */
bool path_resolver_is_full(const struct path_resolver *resolver);
void path_resolver_trim(struct path_resolver *resolver);
