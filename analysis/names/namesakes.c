#include "analysis/names/namesakes.h"

#include "analysis/names/unstable_names.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

#include <string.h>

enum {
    MAX_DETAIL_BYTES = 60,
};

/* Returns what may be added to the name of @job to tell it from @other, for the caller to free; or
 * NULL. */
typedef char *detail_of(const struct jobs *jobs, const struct job *job, const struct job *other);

/* Long paths differ at their ends. */
static char *format_path(const char *before, const char *path, const char *after)
{
    const char *start = path + strlen(path) - MIN(strlen(path), MAX_DETAIL_BYTES);
    if (start > path && !(start = strchr(start, '/')))
        return NULL;
    g_autofree char *stable = unstable_names_strip(start);
    return g_strconcat(before, start > path ? "…" : "", stable, after, NULL);
}

static char *format_folder(const char *folder)
{
    return *folder && strcmp(folder, ".") != 0 && !path_temporary_prefix(folder)
               ? format_path(" (", folder, ")")
               : NULL;
}

/* Prefers the output that the job is named for. */
static uint32_t main_output(const struct jobs *jobs, const struct job *job)
{
    uint32_t best = 0;
    FOR_ROWS (const uint32_t, output, job->outputs) {
        const char *path = jobs_path(jobs, *output);
        if (g_str_has_suffix(job->plain_name, path_base(path)))
            return *output;
        if (!path_is_depfile(path) && !path_is_log(path) &&
            (!best || strcmp(path, jobs_path(jobs, best)) < 0))
            best = *output;
    }
    return best;
}

static bool mentions(const struct program *rustc, const char *part)
{
    for (char **arg = program_args(rustc); *arg; arg++)
        if (g_str_has_prefix(*arg, part))
            return true;
    return false;
}

/* "app (bin)" beside the library of the same package, and "log (host)" for the copy that build
 * scripts and macros use, which Cargo neither optimises nor gives debug information. */
static char *crate_use(const struct jobs *jobs, const struct job *job, const struct job *other)
{
    (void)other;
    const struct program *rustc = &jobs->programs[job->main];
    if (rustc->role != ROLE_RUSTC || !rustc->source)
        return NULL;
    if (strcmp(path_base(rustc->source), "main.rs") == 0 ||
        g_strcmp0(program_option(rustc, "--crate-type"), "bin") == 0)
        return g_strdup(" (bin)");
    return mentions(rustc, "opt-level=") || mentions(rustc, "debuginfo=") ||
                   mentions(rustc, "--target")
               ? NULL
               : g_strdup(" (host)");
}

/* "util.c (lib)" */
static char *subject_folder(const struct jobs *jobs, const struct job *job, const struct job *other)
{
    (void)other;
    uint32_t subject = job->source ? job->source : main_output(jobs, job);
    g_autofree char *folder = subject ? g_path_get_dirname(jobs_short_path(jobs, subject)) : NULL;
    return folder ? format_folder(folder) : NULL;
}

/* "util.c for util.pic.o", or "util.c for static.dir": the first part of the path that differs. */
static char *output_path(const struct jobs *jobs, const struct job *job, const struct job *other)
{
    uint32_t output = job->kind == JOB_COMPILE ? main_output(jobs, job) : 0;
    const char *path = jobs_path(jobs, output), *others = jobs_path(jobs, main_output(jobs, other));
    const char *start = *others ? path : path_base(path);
    for (size_t i = 0; path[i] && path[i] == others[i]; i++)
        start = path[i] == '/' ? path + i + 1 : start;
    g_autofree char *part = g_strndup(start, strcspn(start, "/"));
    return *part ? format_path(" for ", part, "") : NULL;
}

/* "mkdir arch/x86" */
static char *operand(const struct jobs *jobs, const struct job *job, const struct job *other)
{
    (void)other;
    const struct program *program = &jobs->programs[job->main];
    if (!job->main || job->outputs->len || job->kind != JOB_OTHER || program->role == ROLE_RECIPE ||
        program->role == ROLE_BUILD_TOOL || !jobs->recording->processes[job->main].execed)
        return NULL;
    char **words = program_args(program);
    for (guint i = g_strv_length(words); i-- > 0;) {
        const char *word = recording_shorten(jobs->recording, words[i]);
        if (*word == '-')
            continue;
        /* A pattern or a message is no name, and a temporary's is not the same twice. */
        bool is_name = !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-")];
        return *word && is_name && !path_temporary_prefix(word) && !path_is_device(word) &&
                       !g_str_has_suffix(job->plain_name, word)
                   ? format_path(" ", word, "")
                   : NULL;
    }
    return NULL;
}

/* "rm (in lib)" */
static char *working_folder(const struct jobs *jobs, const struct job *job, const struct job *other)
{
    (void)other;
    const char *folder = jobs_short_path(jobs, jobs->recording->processes[job->main].cwd);
    return job->main && *folder && strcmp(folder, ".") != 0 && !path_temporary_prefix(folder)
               ? format_path(" (in ", folder, ")")
               : NULL;
}

static void lengthen(struct job *job, const char *detail)
{
    char *name = g_strconcat(job->name, detail, NULL);
    if (job->name != job->plain_name)
        g_free(job->name);
    job->name = name;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct job *const *)a)->name, (*(struct job *const *)b)->name);
}

/* Adds to the names of @count jobs their @detail, unless it is the same for all. */
static void add_details(const struct jobs *jobs, struct job **group, guint count, detail_of *detail)
{
    g_autoptr(GPtrArray) details = g_ptr_array_new_full(count, g_free);
    bool differ = false;
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(details, detail(jobs, group[i], group[i ? 0 : 1]));
        differ |= g_strcmp0(details->pdata[i], details->pdata[0]) != 0;
    }
    for (guint i = 0; differ && i < count; i++)
        if (details->pdata[i])
            lengthen(group[i], details->pdata[i]);
}

static void add_numbers(struct job **group, guint count)
{
    for (guint i = 0; i < count; i++) {
        g_autofree char *number = g_strdup_printf(" #%u", i + 1);
        lengthen(group[i], number);
        group[i]->is_numbered = true;
    }
}

void namesakes_tell_apart(struct jobs *jobs)
{
    static detail_of *const details[] = {crate_use,   subject_folder, output_path,
                                         output_path, operand,        working_folder};
    g_autoptr(GPtrArray) left = g_ptr_array_sized_new(jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        jobs->jobs[id].plain_name = jobs->jobs[id].name;
        g_ptr_array_add(left, &jobs->jobs[id]);
    }
    for (size_t round = 0; round <= G_N_ELEMENTS(details); round++) {
        g_ptr_array_sort(left, by_name); /* stable, so namesakes stay in order of start */
        struct job **all = (struct job **)left->pdata;
        guint kept = 0;
        for (guint first = 0, end; first < left->len; first = end) {
            for (end = first + 1; end < left->len && by_name(&all[first], &all[end]) == 0;)
                end++;
            if (end == first + 1)
                continue;
            if (round < G_N_ELEMENTS(details))
                add_details(jobs, all + first, end - first, details[round]);
            else
                add_numbers(all + first, end - first);
            memmove(all + kept, all + first, (end - first) * sizeof *left->pdata);
            kept += end - first;
        }
        g_ptr_array_set_size(left, (gint)kept);
    }
}
