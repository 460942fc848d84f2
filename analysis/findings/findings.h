/* What would make a build faster or safer, with the evidence. */
#pragma once

#include "analysis/build.h"
#include "model/blind_spots.h"

struct finding_context;

struct finding_kind {
    const char *name; /* as users give it to --fail-on */
    void (*find)(struct finding_context *context);
    bool is_hazard;    /* about a wrong result rather than about time */
    enum aspect needs; /* what a recording must show for no finding to mean that there is none */
};

/** Every kind, then NULL. */
extern const struct finding_kind *const finding_kinds[];

/** Returns why @build may have a finding of @kind that does not show, and what to do; or NULL. */
char *finding_kind_obstacle(const struct finding_kind *kind, struct build *build);

/* Its texts quote names and commands, so they may hold any bytes. */
struct finding {
    const struct finding_kind *kind;
    char *message;       /* one sentence */
    char *advice;        /* something to try */
    GPtrArray *evidence; /* char *, a fact each */
    int64_t cost_ns;     /* the wall time that a fix would save; 0 if none is expected */
    GArray *jobs;        /* uint32_t ids of the jobs concerned */
};

/** Returns the struct finding * of @build, costliest first. */
GPtrArray *findings_find(struct build *build);
