/* Two jobs that used one file with nothing to order them. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum race_kind {
    RACE_TOO_EARLY,   /* it read, ran or looked for the file before the other made it */
    RACE_HALF_MADE,   /* it did so while the other was writing it */
    RACE_WON,         /* the file was there in time, but it had not waited for the other */
    RACE_SAME_FILE,   /* both made the file */
    RACE_DELETED,     /* the other deleted a file that it made or used */
    RACE_NO_FOLDER,   /* it needed a folder before the other made it */
    RACE_FOLDER_WON,  /* the folder was there in time, but it had not waited for the other */
    RACE_SAME_FOLDER, /* its mkdir failed, since the other had just made the folder */
    RACE_CLEAN_GOAL,  /* make cleaned, with the other, beside the goal that it is part of */
};

/* There is at most one for a path. */
struct race {
    enum race_kind kind;
    uint32_t path;           /* for jobs_path(); 0 for RACE_CLEAN_GOAL */
    uint32_t job, other;     /* for RACE_CLEAN_GOAL, job is 0 if make then found nothing to do */
    uint32_t make;           /* the process, for RACE_CLEAN_GOAL */
    const char *verb;        /* what the job did: "read", "looked for" */
    int64_t ts_ns, other_ns; /* when each did its part */
    GArray *jobs;            /* uint32_t: the job, and all others that are in its position */
};
