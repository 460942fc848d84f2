/* What the graph knows of one job. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A job read, ran or renamed a file that another job had made. */
struct need {
    uint32_t job;  /* the job that wrote the file, or gave it its name */
    uint32_t path; /* one file that makes the edge, by the name it was read under */
    /* From when the reader could start: the writer's end, or earlier if the two may overlap. */
    int64_t release_ns;
    bool is_awaited; /* false if the reader started too early to have waited for the file */
};

enum rebuild_reach {
    REACH_ALL,
    REACH_NO_LINKS, /* it links a library, and other links depend on its list of symbols instead */
    REACH_NONE,     /* it leaves its outputs alone if they would come out the same */
};

struct graph_node {
    GArray *needs;     /* struct need: one for each job that it needs directly, by ascending id */
    GArray *needed_by; /* uint32_t job ids, ascending: the reverse of needs */
    /* uint32_t ids, ascending, of the jobs that its driver made it follow. To wait for a job slot
     * is not to follow a job. Of very many, only those that decide the timing are listed. */
    GArray *after;
    int64_t ready_ns;      /* when all of those were done and its driver was up; <= its start */
    uint32_t last_awaited; /* the job, direct or not, that was the last of those to end; or 0 */
    int64_t slack_ns;      /* how much longer it could take before the critical path grew */
    uint8_t passes_on;     /* enum rebuild_reach: which of its users run again when it does */
    int64_t path_ns;       /* its part of the critical path, which may go on before it has ended */
};
