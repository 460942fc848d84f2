/* Finds the running build's jobs in an earlier recording, and replays those that are still to come.
 */
#pragma once

#include "analysis/build.h"

typedef struct forecast forecast;

/** Takes over @earlier. */
struct forecast *forecast_new(struct recording *earlier);
void forecast_free(struct forecast *forecast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(forecast, forecast_free)

/** Forgets all that was matched. */
void forecast_reset(struct forecast *forecast);

/**
 * Returns the id of the earlier job that @job repeats, or 0. Each is given out once. A job that has
 * not ended may show later what it is.
 */
uint32_t forecast_match(struct forecast *forecast, const struct jobs *jobs, const struct job *job,
                        bool has_ended);

/** Notes for how long the job that matched @id, which may be 0, has run. */
void forecast_note(struct forecast *forecast, uint32_t id, int64_t ran_ns, bool has_ended);

/** Returns how long job @id took. */
int64_t forecast_earlier_ns(const struct forecast *forecast, uint32_t id);

enum outlook_kind {
    OUTLOOK_NONE,
    OUTLOOK_ABOUT,
    OUTLOOK_AT_MOST, /* the build skips jobs, and may skip more */
    OUTLOOK_UNLIKE,  /* too much of its work is new for the rest to be known */
};

struct outlook {
    enum outlook_kind kind;
    int64_t left_ns;
    uint32_t jobs_left; /* that have not started */
};

/** @slots are those of the running build, or 0 if it has shown none. */
struct outlook forecast_outlook(struct forecast *forecast, const struct build_start *start,
                                uint32_t slots, int64_t now_ns);
