/* Imports the traces that --compiler-traces has collected. */
#include "base/arrays.h"
#include "cli/record/record.h"
#include "cli/record/rustc_phases.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/import/merge.h"
#include "model/compiler_args.h"

#include <string.h>

struct gathering {
    struct recording *recording;
    struct merger *merger;
    GHashTable *traced; /* set of the processes whose trace --import has brought already */
    unsigned found, failed;
};

/* A trace that never was a file goes by the name of what its compiler made. */
static char *name_after_output(const struct recording *recording, const struct process *process)
{
    char **args = process_arguments(process);
    const char *output = compiler_args_output(args);
    /* GCC's compiler proper makes only assembly, for the program that ran it. */
    if (*args && strstr(*args, "/cc1") && process->forked_by)
        output = compiler_args_output(process_arguments(&recording->processes[process->forked_by]));
    if (!output)
        return g_strdup_printf("%s %d", *args ? *args : "process", process->pid);
    return process->cwd ? g_canonicalize_filename(output, recording_path(recording, process->cwd))
                        : g_strdup(output);
}

static void add_trace(struct gathering *all, const struct spooled_trace *trace, const char *path)
{
    const struct process *process = &all->recording->processes[trace->process];
    all->found++;
    if (g_hash_table_contains(all->traced, GUINT_TO_POINTER(trace->process)))
        return;
    g_autofree char *name = trace->path_size ? g_strndup(path, trace->path_size)
                                             : name_after_output(all->recording, process);
    g_autoptr(GError) error = NULL;
    const char *source = recording_shorten(all->recording, name);
    struct bytes bytes = {(const uint8_t *)path + trace->path_size, trace->size};
    struct profile *profile = NULL;
    if (trace->error)
        error_set(&error, "%s: cannot store it: %s", source, g_strerror(trace->error));
    else
        profile = importer_load(self_profile_importer.sniff(bytes) ? &self_profile_importer
                                                                   : &time_trace_importer,
                                bytes, source, &error);
    if (profile)
        merger_add(all->merger, profile, trace->process, NULL);
    else if (process->end != PROCESS_KILLED && all->failed++ == 0)
        message("a compiler trace was not imported: %s", error->message);
}

static void add_all(struct gathering *all, const char *at, size_t left)
{
    struct spooled_trace trace;
    while (left >= sizeof trace) {
        memcpy(&trace, at, sizeof trace);
        uint64_t size = sizeof trace + trace.path_size + trace.size;
        if (!trace.process || size > left)
            return;
        if (trace.process <= all->recording->process_count) /* the recording may have been cut */
            add_trace(all, &trace, at + sizeof trace);
        at += size;
        left -= size;
    }
}

static void add_rustc_phases(struct gathering *all, struct recording *recording)
{
    g_autofree bool *has_profile = g_new0(bool, recording->process_count + 1);
    FOR_ITEMS (const struct profile, profile, recording->profiles)
        has_profile[profile->process] = true;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        struct profile *phases =
            has_profile[id] ? NULL : rustc_phases_find(recording, &recording->processes[id]);
        all->found += phases != NULL;
        if (phases)
            recording_add_profile(recording, phases);
    }
}

void record_import_traces(struct recording *recording, const struct partial *spool, bool quiet)
{
    g_auto(merger) merging = merger_for(recording, NULL);
    g_autoptr(GHashTable) traced = g_hash_table_new(NULL, NULL);
    FOR_ITEMS (const struct profile, profile, recording->profiles)
        if (profile->format == PROFILE_TIME_TRACE)
            g_hash_table_add(traced, GUINT_TO_POINTER(profile->process));
    struct gathering all = {recording, &merging, traced};
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(spool->fd, FALSE, &error);
    if (!file) {
        message("the compiler traces were not imported: %s", error->message);
        return;
    }
    add_all(&all, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    add_rustc_phases(&all, recording);
    if (all.failed > 1)
        message("%u more compiler traces were not imported", all.failed - 1);
    if (quiet)
        return;
    if (!all.found)
        message(
            "--compiler-traces found none: the build must compile with GCC, rustc or Clang 9 or "
            "later, or link with LLD 11 or later");
    merger_print_notes(&merging);
}
