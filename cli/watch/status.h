/* What is known of a running build, kept up to date from its events. */
#pragma once

#include "cli/watch/forecast.h"

struct running_job {
    char *name;
    int64_t ran_ns;
    int64_t earlier_ns; /* that it took in the earlier recording; -1 if that is not known */
    uint64_t bytes;
};

struct failed_job {
    uint32_t process; /* the one that its driver started, in the whole build */
    uint32_t driver;
    char *text; /* its name, and how it ended */
};

typedef struct build_status {
    struct build_start start; /* has only argv, cwd and numbers; argv is NULL until it is known */
    int64_t now_ns;           /* of the latest event */
    bool has_ended;
    int exit_code;
    bool is_interrupted;
    double busy_cores; /* over about the last second */
    uint64_t bytes, peak_bytes;
    uint32_t done;
    GArray *running;  /* struct running_job, the oldest first */
    GArray *failures; /* struct failed_job, but not those whose driver has since succeeded */
    char *gap;        /* the kind of the first, or NULL */
    struct outlook outlook;

    /* Private. */
    struct window *window;
    struct forecast *forecast;
    struct load_point older, newer;
    uint32_t slots;
} build_status;

/** @forecast is borrowed, and may be NULL. */
struct build_status *status_new(struct forecast *forecast);
void status_free(struct build_status *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(build_status, status_free)

/** Takes in @event. It is an event_function whose data is a struct build_status. */
void status_add(void *status, const struct event *event);

/** Brings the jobs and the outlook up to date with the events. */
void status_update(struct build_status *status);
