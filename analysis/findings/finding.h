/* One thing that would make a build faster or safer, and the kinds of such things. */
#pragma once

#include "model/blind_spots.h"

struct finding_context;
struct root_causes;

struct finding_kind {
    const char *name; /* as users give it to --fail-on */
    void (*find)(struct finding_context *context);
    bool is_hazard;    /* about a wrong result rather than about time */
    enum aspect needs; /* what a recording must show for no finding to mean that there is none */
    bool is_about_machine; /* and not about the build, so only a gate that names it trips */
    const char *limit;     /* what to say when its search stops early; or NULL */
    /* For a kind that is about incremental builds: why @causes cannot be judged, or NULL. */
    char *(*obstacle)(const struct root_causes *causes);
};

/* Its texts quote names and commands, so they may hold any bytes. */
struct finding {
    const struct finding_kind *kind;
    char *message;       /* one sentence */
    char *advice;        /* something to try */
    GPtrArray *evidence; /* char *, a fact each */
    int64_t cost_ns;     /* the wall time that a fix would save; 0 if none is expected */
    bool is_upper_bound; /* that saving needs the jobs to take no time at all */
    GArray *jobs;        /* uint32_t ids of the jobs concerned */
    GHashTable *named;   /* private: the set of those */
};
