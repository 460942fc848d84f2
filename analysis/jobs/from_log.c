#include "analysis/jobs/from_log.h"

#include "model/profile/profile.h"

#include <string.h>

static const struct {
    const char *suffix;
    enum job_kind kind;
    const char *tool;
} kinds[] = {
    {".o", JOB_COMPILE, "compile"},   {".obj", JOB_COMPILE, "compile"},
    {".gch", JOB_COMPILE, "compile"}, {".pch", JOB_COMPILE, "compile"},
    {".a", JOB_ARCHIVE, "archive"},   {".so", JOB_LINK, "link"},
    {".dylib", JOB_LINK, "link"},     {".dll", JOB_LINK, "link"},
    {".exe", JOB_LINK, "link"},       {"", JOB_OTHER, "other"},
};

static void add_output(struct job *job, const struct recording *recording, const char *path)
{
    uint32_t id = string_table_intern(recording->paths, path);
    g_array_append_val(job->outputs, id);
}

static void add_job(struct jobs *jobs, const struct profile *log, const struct profile_span *span)
{
    const char *output = profile_text(log, span->name);
    size_t kind = 0;
    while (!g_str_has_suffix(output, kinds[kind].suffix))
        kind++;

    uint32_t id = ++jobs->count;
    struct job *job = &jobs->jobs[id];
    *job = (struct job){
        .id = id,
        .name = g_path_get_basename(output),
        .tool = g_strdup(kinds[kind].tool),
        .kind = kinds[kind].kind,
        .start_ns = MAX(span->start_ns + log->offset_ns, 0),
        .end_ns = MAX(span->end_ns + log->offset_ns, 0),
        .processes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .outputs = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    job->cpu_ns = job_duration_ns(job);

    add_output(job, jobs->recording, output);
    g_autofree char *others = g_strdup(profile_text(log, span->detail));
    for (char *rest = span->detail ? others : NULL; rest;)
        add_output(job, jobs->recording, strsep(&rest, "\t"));
}

void jobs_from_log(struct jobs *jobs, const struct profile *log)
{
    g_autoptr(GArray) spans = g_array_copy(log->spans);
    g_array_sort(spans, profile_span_compare);
    jobs->jobs = g_renew(struct job, jobs->jobs, spans->len + 1);
    for (guint i = 0; i < spans->len; i++)
        add_job(jobs, log, &g_array_index(spans, struct profile_span, i));
}
