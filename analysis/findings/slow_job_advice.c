#include "analysis/findings/slow_job_advice.h"

#include "analysis/tools/path_class.h"

/* A job, and the programs in it that the advice depends on. Each may be NULL. */
struct subject {
    const struct finding_context *context;
    const struct job *job;
    const struct program *main, *linker;
    int64_t linker_ns, lto_ns; /* CPU time */
    bool runs_gcc;
};

/* Returns the last argument of @program that starts with @prefix, or NULL. */
static const char *flag(const struct program *program, const char *prefix)
{
    const char *last = NULL;
    for (char **arg = program ? program_args(program) : NULL; arg && *arg; arg++)
        last = g_str_has_prefix(*arg, prefix) ? *arg : last;
    return last;
}

static bool has_word(const struct program *program, const char *word)
{
    return program && g_strv_contains((const char *const *)program_args(program), word);
}

static bool mentions(const struct program *program, const char *part)
{
    for (char **arg = program ? program_args(program) : NULL; arg && *arg; arg++)
        if (strstr(*arg, part))
            return true;
    return false;
}

static const char *binary_of(const struct subject *subject, const struct program *program)
{
    return path_base(recording_path(subject->context->recording, program->process->exe));
}

static struct subject survey(const struct finding_context *context, const struct job *job)
{
    const struct jobs *jobs = context->jobs;
    struct subject subject = {context, job, &jobs->programs[job->main]};
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct program *program = &jobs->programs[process->id];
        if (g_str_equal(program->name, "lto1"))
            subject.lto_ns += process_cpu_ns(process);
        if (program->role == ROLE_LINKER) {
            subject.linker = program;
            subject.linker_ns += process_cpu_ns(process);
        }
        subject.runs_gcc |= tool_is(program->tool, "cc1") || g_str_equal(program->name, "f951");
    }
    return subject;
}

static bool has_fast_linker(const struct subject *subject)
{
    const char *choice = flag(subject->main, "-fuse-ld=");
    const struct program *linker = subject->linker;
    for (const char *const *name = WORDS("lld", "mold", "wild"); *name; name++) {
        if ((choice && strstr(choice, *name)) ||
            (linker && (strstr(linker->name, *name) || strstr(binary_of(subject, linker), *name))))
            return true;
    }
    return false;
}

static bool has_full_debug_information(const struct program *program)
{
    bool is_full = false;
    for (char **arg = program_args(program); *arg; arg++) {
        if (g_strv_contains(WORDS("-g", "-g2", "-g3", "-ggdb", "-ggdb3"), *arg))
            is_full = true;
        else if (g_strv_contains(WORDS("-g0", "-g1", "-gline-tables-only"), *arg))
            is_full = false;
    }
    return is_full && !has_word(program, "-gsplit-dwarf");
}

static bool links_debug_information(const struct subject *subject)
{
    const struct jobs *jobs = subject->context->jobs;
    if (has_word(subject->main, "-s") || has_word(subject->linker, "-S") ||
        flag(subject->linker, "--strip-"))
        return false;
    FOR_ROWS (const struct need, need, subject->context->graph->nodes[subject->job->id].needs) {
        const struct program *maker = &jobs->programs[jobs->jobs[need->job].main];
        if (maker->role == ROLE_CC && has_full_debug_information(maker))
            return true;
    }
    return false;
}

#define LEAVE_LTO_OUT "leave -flto out of development builds."

static const char *advise_gcc_lto(const struct subject *subject)
{
    const char *jobs = flag(subject->main, "-flto="),
               *parts = flag(subject->main, "-flto-partition=");
    if (subject->context->cores == 1)
        return "Its time is link-time optimisation (LTO): " LEAVE_LTO_OUT;
    if (parts && (g_str_has_suffix(parts, "=one") || g_str_has_suffix(parts, "=none")))
        return "Its time is LTO in one piece: drop -flto-partition, or " LEAVE_LTO_OUT;
    if (!jobs || g_str_equal(jobs, "-flto=1"))
        return "Its time is LTO: use all cores with -flto=auto, or " LEAVE_LTO_OUT;
    return "Its time is link-time optimisation (LTO): " LEAVE_LTO_OUT;
}

static const char *advise_llvm_lto(const struct subject *subject)
{
    if (g_strcmp0(flag(subject->main, "-flto"), "-flto=thin") != 0)
        return "It does full LTO: compile and link with -flto=thin, or " LEAVE_LTO_OUT;
    if (!mentions(subject->main, "cache-dir"))
        return "It does ThinLTO: give the linker a ThinLTO cache, or " LEAVE_LTO_OUT;
    return "It does ThinLTO: " LEAVE_LTO_OUT;
}

static char *advise_link(const struct subject *subject)
{
    if (subject->lto_ns > subject->linker_ns / 2)
        return g_strdup(advise_gcc_lto(subject));
    if (tool_is(subject->main->exe, "clang") && flag(subject->main, "-flto") &&
        !has_word(subject->main, "-fno-lto"))
        return g_strdup(advise_llvm_lto(subject));
    const char *step = "Link less at once, as with shared libraries in development builds";
    if (!has_fast_linker(subject) && subject->main->role == ROLE_LINKER)
        step = "Run a faster linker, such as ld.lld or mold";
    else if (!has_fast_linker(subject)) /* lld cannot read the objects of GCC's LTO */
        step = subject->lto_ns ? "Use a faster linker (-fuse-ld=mold)"
                               : "Use a faster linker (-fuse-ld=lld or -fuse-ld=mold)";
    return g_strconcat(
        step, links_debug_information(subject) ? ", or compile with -gsplit-dwarf." : ".", NULL);
}

/* Returns the value of rustc's last "-C @name=VALUE", "" if it has none, or NULL. */
static const char *codegen_option(const struct program *rustc, const char *name)
{
    const char *value = NULL;
    for (char **arg = program_args(rustc); *arg; arg++) {
        const char *option = !g_str_has_prefix(*arg, "-C") ? NULL : (*arg)[2] ? *arg + 2 : arg[1];
        if (option && g_str_has_prefix(option, name) && strchr("=", option[strlen(name)]))
            value = option + strlen(name) + (option[strlen(name)] == '=');
    }
    return value;
}

static const char *advise_rustc(const struct subject *subject)
{
    const char *lto = codegen_option(subject->main, "lto");
    bool has_cores = subject->context->cores != 1;
    if (subject->linker_ns > subject->job->cpu_ns / 2)
        return has_fast_linker(subject)
                   ? "Most of it is linking: link fewer crates, or less debug information."
                   : "Most of it is linking: use a faster linker (-C link-arg=-fuse-ld=lld).";
    if (g_strcmp0(lto, "thin") == 0)
        return "It does ThinLTO: turn lto off in development builds.";
    if (lto && !g_strv_contains(WORDS("off", "no", "n", "false"), lto))
        return "It does full LTO: set lto to thin, or turn it off in development builds.";
    if (has_cores && g_strcmp0(codegen_option(subject->main, "codegen-units"), "1") == 0)
        return "Raise codegen-units from 1, so that it uses more cores.";
    return has_cores ? "Split the crate, or cut down its generic code and macros."
                     : "Cut down the crate's generic code and macros.";
}

static const char *advise_go(const struct subject *subject)
{
    if (subject->main->kind != JOB_LINK)
        return has_word(subject->main, "-std")
                   ? "It is part of Go itself: keep the build cache (GOCACHE) between builds."
                   : "Keep Go's build cache (GOCACHE) between builds, or split the package.";
    return has_word(subject->main, "-w") || has_word(subject->main, "-s")
               ? "Have the program import fewer packages."
               : "Leave out the debug information (go build -ldflags=-w).";
}

static char *advise_compile(const struct subject *subject)
{
    const struct program *main = subject->main;
    bool has_cores = subject->context->cores != 1;
    if (has_cores && main->role == ROLE_CC && main->source_count > 1)
        return g_strdup_printf("Compile its %u sources as separate jobs.", main->source_count);
    const char *hint = "";
    if (tool_is(main->exe, "clang") || tool_is(main->tool, "clang"))
        hint = subject->context->recording->profiles->len || flag(main, "-ftime-trace")
                   ? "; its time trace shows what is slow"
                   : "; recording with --compiler-traces shows what is slow";
    else if (subject->runs_gcc && !flag(main, "-ftime-report"))
        hint = "; GCC's -ftime-report shows what is slow";
    return g_strconcat(has_cores ? "Split it into smaller units" : "Give it less to compile", hint,
                       ".", NULL);
}

static const char *advise_archive(const struct program *archiver)
{
    char **arg = program_args(archiver);
    while (*arg && g_str_has_prefix(*arg, "--"))
        arg++;
    return has_word(archiver, "--thin") || (*arg && strchr(*arg, 'T'))
               ? "Link the objects directly."
               : "Make a thin archive (ar --thin), or link the objects directly.";
}

static char *advise_any(const struct subject *subject, const char *first_step)
{
    bool is_needed = subject->context->graph->nodes[subject->job->id].needed_by->len;
    return g_strconcat(
        first_step,
        is_needed ? ", or have fewer jobs depend on it." : ", or run it beside other work.", NULL);
}

char *slow_job_advice(const struct finding_context *context, const struct job *job)
{
    if (!job->main)
        return g_strdup("Record the build with buildprof, to see what the job does.");
    struct subject subject = survey(context, job);
    double own_ns = queueing_own_share(context->jobs, job) * (double)job_duration_ns(job);
    if (context->recording->start.facts & FACT_QUEUED && (double)job->cpu_ns < own_ns / 4)
        return advise_any(
            &subject,
            "It used little CPU: remove what it waits for (a sleep, lock, disk or server)");
    const struct tool *tool = subject.main->tool;
    if (job_is_own(job, OWN_PAUSE))
        return tool && tool->advice.own_work
                   ? g_strdup(tool->advice.own_work)
                   : g_strdup_printf("%s itself computed, and ran no job meanwhile: profile it, or "
                                     "move that work into jobs.",
                                     job->tool);
    if (tool && tool->advice.job)
        return g_strdup(tool->advice.job);
    if (subject.main->role == ROLE_RUSTC)
        return g_strdup(advise_rustc(&subject));
    if (subject.main->role == ROLE_GO_TOOL)
        return g_strdup(advise_go(&subject));
    if (job->kind == JOB_LINK ||
        (subject.main->links && subject.linker_ns + subject.lto_ns > job->cpu_ns / 2))
        return advise_link(&subject);
    if (job->kind == JOB_COMPILE)
        return advise_compile(&subject);
    if (job->kind == JOB_ARCHIVE)
        return g_strdup(advise_archive(subject.main));
    return advise_any(&subject,
                      context->cores != 1 ? "Make it faster, split it" : "Make it faster");
}
