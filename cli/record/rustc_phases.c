#include "cli/record/rustc_phases.h"

#include "analysis/tools/path_class.h"

static void add_phase(struct profile *profile, const char *name, int64_t start_ns, int64_t end_ns)
{
    struct profile_span span = {start_ns, end_ns, .name = profile_intern(profile, name)};
    struct profile_total total = {end_ns - start_ns, 1, span.name};
    if (start_ns >= end_ns)
        return;
    g_array_append_val(profile->spans, span);
    g_array_append_val(profile->totals, total);
}

/* rustc writes a crate's metadata once it has checked it, and an object for each unit of code. */
struct profile *rustc_phases_find(const struct recording *recording, const struct process *process)
{
    if (!process->execed ||
        !g_str_equal(path_base(recording_path(recording, process->exe)), "rustc"))
        return NULL;
    int64_t checked_ns = 0, generated_ns = 0;
    FOR_ACCESSES (access, process) {
        const char *path = access->op == FILE_WRITE ? recording_path(recording, access->path) : "";
        if (!checked_ns && g_str_has_suffix(path, ".rmeta"))
            checked_ns = access->ts_ns;
        if (g_str_has_suffix(path, ".rcgu.o"))
            generated_ns = access->ts_ns;
    }
    if (!checked_ns)
        return NULL;
    char **args = process_arguments(process);
    while (*args && !g_str_equal(*args++, "--crate-name"))
        continue;
    struct profile *profile = profile_new(PROFILE_SELF_PROFILE, *args ? *args : "rustc");
    profile->variant = profile_intern(profile, "from its files");
    profile->placement = PLACED_BY_CLOCK;
    profile->process = process->id;
    g_array_append_vals(profile->threads, (&(struct profile_thread){process->pid, process->pid}),
                        1);
    add_phase(profile, "Parse, expand and check", process->start_ns, checked_ns);
    add_phase(profile, generated_ns ? "Generate code" : "Write metadata", checked_ns,
              generated_ns ? generated_ns : process->end_ns);
    if (generated_ns)
        add_phase(profile, "Link or archive", MAX(generated_ns, checked_ns), process->end_ns);
    profile_note(
        profile,
        "this rustc gives its own phases only with a setting that would change its outputs, as a "
        "stable one does; the three that are shown come from when it wrote its files");
    return profile;
}
