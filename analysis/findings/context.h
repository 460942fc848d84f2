/* What each kind of finding works from, and how it reports. */
#pragma once

#include "analysis/build.h"
#include "analysis/causes/causes.h"
#include "analysis/findings/finding.h"
#include "analysis/simulate/queueing.h"
#include "analysis/simulate/simulate.h"
#include "base/arrays.h"
#include "base/shell_quote.h"
#include "base/units.h"

enum {
    FINDINGS_PER_KIND = 10,
    EXAMPLES_PER_FINDING = 3,
};

struct finding_context {
    struct build *build; /* the next four are its parts, for short */
    const struct recording *recording;
    const struct jobs *jobs;
    const struct graph *graph;
    const struct concurrency *concurrency;
    const struct root_causes *causes;
    struct pricing *pricing;
    bool is_elsewhere;   /* the findings are for another machine than that of the recording */
    uint32_t cores;      /* of that machine; 0 if unknown */
    int64_t lost_ns;     /* to other work on the machine */
    int64_t own_wall_ns; /* the wall time without that */
    int64_t replay_ns;   /* the same as a replay has it, which savings are taken from */
    struct ties *ties;   /* NULL until a finding drops order */

    /* Set by repeats_describe(). */
    GArray *run_processes; /* uint32_t ids, of the last run */
    uint32_t *run_of;      /* by process id: the first process of the last run that it was in */

    /* Private to findings.c and fixes.c. */
    const struct finding_kind *kind;
    GPtrArray *findings;
    struct step_times *times;     /* by step, on the other machine; or NULL */
    struct concurrency *schedule; /* of those */
};

/** Adds a finding of the current kind, with its message. It needs evidence and advice too. */
struct finding *context_report(struct finding_context *context, int64_t cost_ns, const char *format,
                               ...) G_GNUC_PRINTF(3, 4);
/** The same, for a caller that sets the message later. */
struct finding *context_add(struct finding_context *context, int64_t cost_ns);
#define finding_evidence(finding, ...) texts_add((finding)->evidence, __VA_ARGS__)
#define finding_advise(finding, ...) ((finding)->advice = g_strdup_printf(__VA_ARGS__))

/** Names @job in @finding, unless it is 0. Naming one twice does no harm. */
void finding_add_job(struct finding *finding, uint32_t job);

/** As simulate_schedule(), on the machine that the findings are for. @times may be NULL. */
int64_t context_replay_ns(const struct finding_context *context, const struct scenario *scenario,
                          struct step_times *times);

/** Returns when @job was ready, started and ended on that machine. */
struct step_times context_times(const struct finding_context *context, const struct job *job);

/** Returns how much sooner the build would end in @scenario; 0 if no sooner. */
int64_t context_saving_ns(struct finding_context *context, const struct scenario *scenario);

/** Whether @ns is worth a user's attention: at least @percent of the build, and @least_ns. */
static inline bool context_matters(const struct finding_context *context, int64_t ns, int percent,
                                   int64_t least_ns)
{
    return ns >= least_ns && ns >= context->own_wall_ns / 100 * percent;
}

/** Returns how long @job ran alone with no other job ready, without its time in the CPUs' queue. */
int64_t context_blocking_ns(const struct finding_context *context, const struct job *job);

/** Returns the scheduler that had the slots of the build as a whole, or NULL. */
const struct program *context_scheduler(const struct finding_context *context);

/** Returns the option that gives @scheduler, which may be NULL, @slots: "-j4". */
struct short_text context_slots_option(const struct program *scheduler, uint32_t slots);

/** Says that the current kind has met its limit. */
static inline void context_note_limit(const struct finding_context *context)
{
    jobs_note_limit(context->jobs, context->kind->limit);
}

/** Returns path @id as a finding shows it. */
static inline const char *context_path(const struct finding_context *context, uint32_t id)
{
    return jobs_short_path(context->jobs, id);
}

/** Returns the command line of @process, cut to a readable length, for the caller to free. */
static inline char *context_command(const struct process *process)
{
    return shell_quote_command(process_argv(process), 100);
}
