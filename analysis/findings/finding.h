/* One thing that would make a build faster or safer, and the kinds of such things. */
#pragma once

#include "model/blind_spots.h"

struct finding_context;
struct fix;

enum {
    MINOR_PERCENT = 2, /* of the wall time: a finding that saves less is not worth a first look */
};

/* The machine that findings are priced for, and what they come to there. */
struct pricing {
    uint32_t cores;      /* 0 for those of the recording */
    uint32_t slots;      /* that the build has there */
    int64_t wall_ns;     /* there, with no other work and no recorder */
    int64_t together_ns; /* what the fixes save if all are made; upper bounds are left out */
    guint fix_count;     /* how many those are */
};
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
    uint32_t facts;       /* enum fact: those without which it is not looked for */
    bool is_about_memory; /* so it matters even if it saves no time */
};

/* Its texts quote names and commands, so they may hold any bytes. */
struct finding {
    const struct finding_kind *kind;
    char *message;       /* one sentence */
    char *advice;        /* something to try */
    GPtrArray *evidence; /* char *, a fact each */
    int64_t cost_ns;     /* the wall time that a fix would save; 0 if none is expected */
    bool is_upper_bound; /* that saving needs the jobs to take no time at all */
    bool is_minor;       /* it saves less than MINOR_PERCENT, and is only about time */
    struct fix *fix;     /* owned: its advice as fixes.h replays it; or NULL */
    GArray *jobs;        /* uint32_t ids of the jobs concerned */
    GHashTable *named;   /* private: the set of those */
};
