/* Says what a problem is, and what in the recording shows it. */
#include "analysis/check/checker.h"
#include "base/units.h"

static const char *name_of(const struct checker *checker, uint32_t target)
{
    return target_title(checker->jobs, target);
}

/* "a.o", "a.o and b.o", "a.o and 79 more targets" */
static char *list_targets(const struct checker *checker, const GArray *affected)
{
    const struct affected *all = (const struct affected *)affected->data;
    const char *first = name_of(checker, all[0].target);
    if (affected->len <= 2)
        return g_strconcat(first, affected->len == 2 ? " and " : NULL,
                           name_of(checker, all[affected->len - 1].target), NULL);
    return g_strdup_printf("%s and %u more targets", first, affected->len - 1);
}

static const char *verb_of(enum file_use_kind use)
{
    static const char *const verbs[] = {
        [USE_READ] = "read",
        [USE_RAN] = "ran",
        [USE_READ_EARLY] = "read",
        [USE_MISSED] = "failed for want of",
        [USE_FOLDER] = "wrote in the folder",
    };
    return use < G_N_ELEMENTS(verbs) ? verbs[use] : "wrote";
}

static char *tell_timing(const struct checker *checker, const struct affected *first)
{
    const struct job *user = &checker->jobs->jobs[first->job],
                     *maker = &checker->jobs->jobs[first->other_job];
    if (!user->id || !maker->id)
        return g_strdup("");
    if (maker->end_ns <= user->start_ns)
        return g_strdup_printf(" This time job %u ended %s before job %u began.", maker->id,
                               units_duration((double)(user->start_ns - maker->end_ns)).text,
                               user->id);
    return g_strdup_printf(user->end_ns <= maker->start_ns
                               ? " This time job %u ran before job %u."
                               : " This time jobs %u and %u overlapped.",
                           user->id, maker->id);
}

static char *tell_missing_order(const struct checker *checker, const struct affected *first,
                                const char *targets, const char *file)
{
    g_autofree char *timing = tell_timing(checker, first);
    return g_strdup_printf(
        "%s %s %s, which %s %s, and nothing orders them.%s", targets, verb_of(first->use), file,
        g_str_equal(name_of(checker, first->other), file) ? "its own rule"
                                                          : name_of(checker, first->other),
        first->use == USE_READ_EARLY ? "then wrote" : "makes", timing);
}

static char *tell_missing_input(const struct checker *checker, const struct problem *problem,
                                const char *targets, const char *file)
{
    const struct affected *first = (const struct affected *)problem->affected->data;
    const char *them = problem->affected->len > 1 ? "them" : "it";
    if (first->rule == first->target)
        return g_strdup_printf("%s %s %s, but a change to that would not rebuild %s.", targets,
                               verb_of(first->use), file, them);
    return g_strdup_printf(
        "%s %s %s, but a change to that would not rerun %s, whose recipe starts the "
        "build of %s.",
        targets, verb_of(first->use), file, name_of(checker, first->rule), them);
}

static char *tell_shared_output(const struct checker *checker, const struct problem *problem,
                                const char *targets, const char *file)
{
    FOR_ROWS (const struct affected, affected, problem->affected)
        if (affected->use == USE_WOULD_WRITE)
            return g_strdup_printf(
                "The recipe of %s wrote %s, for which %s has a recipe too, and nothing "
                "orders them. This time the second found the file up to date.",
                name_of(checker, affected->other), file,
                checker->targets->all[affected->target].graph ==
                        checker->targets->all[affected->other].graph
                    ? name_of(checker, affected->target)
                    : "another make");
    const struct affected *first = (const struct affected *)problem->affected->data;
    if (problem->affected->len == 2 &&
        g_str_equal(name_of(checker, first->target), name_of(checker, first->other)))
        return g_strdup_printf(
            "Two sub-builds each wrote %s (jobs %u and %u), and nothing orders them.", file,
            first->job, first->other_job);
    return g_strdup_printf("%s each wrote %s (jobs %u and %u), and nothing orders them.", targets,
                           file, first->job, first->other_job);
}

void evidence_describe(const struct checker *checker, struct problem *problem)
{
    const struct affected *first = (const struct affected *)problem->affected->data;
    const char *file = jobs_short_path(checker->jobs, problem->path);
    g_autofree char *targets = list_targets(checker, problem->affected);
    bool are_several = problem->affected->len > 1;
    if (problem->kind == PROBLEM_MISSING_ORDER)
        problem->message = tell_missing_order(checker, first, targets, file);
    else if (problem->kind == PROBLEM_MISSING_INPUT)
        problem->message = tell_missing_input(checker, problem, targets, file);
    else if (problem->kind == PROBLEM_SHARED_OUTPUT)
        problem->message = tell_shared_output(checker, problem, targets, file);
    else if (problem->kind == PROBLEM_UNDECLARED_OUTPUT)
        problem->message =
            g_strdup_printf("The recipe of %s also makes %s, which %s uses and no rule names.",
                            targets, file, name_of(checker, first->other));
    else
        problem->message = g_strdup_printf("%s wait%s for %s, but use%s nothing that it makes.",
                                           targets, are_several ? "" : "s",
                                           name_of(checker, first->other), are_several ? "" : "s");
}
