/* The build and its jobs as OpenTelemetry spans. Each line is one OTLP/JSON request. */
#include "analysis/build.h"
#include "analysis/graph/graph.h"
#include "analysis/jobs/failures.h"
#include "base/error.h"
#include "cli/export/export.h"
#include "cli/export/facts.h"
#include "cli/export/trace_context.h"
#include "cli/result.h"
#include "model/labels.h"
#include "render/json.h"

#include <inttypes.h>

#define SCHEMA_URL "https://opentelemetry.io/schemas/1.43.0"

enum {
    SPAN_KIND_INTERNAL = 1,
    STATUS_CODE_ERROR = 2,
    /* A job takes about 1 kB, and OTLP advises receivers to refuse more than 20 MiB. */
    JOBS_PER_REQUEST = 10000,
};

struct spans {
    struct json_writer *json;
    struct build *build;
    const struct recording *recording;
    const struct jobs *jobs;
    GChecksum *identity;
    struct trace_context parent; /* its span_id is empty if the build starts the trace */
    char build_id[SPAN_ID_DIGITS + 1];
    bool *is_critical, *is_failure; /* by job id */
};

/* OTLP has no field for the exact bytes of text that is not UTF-8. */
static void put_text(struct json_writer *json, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_put_string(json, key, valid);
}

/* Protobuf's JSON has 64-bit integers as strings. */
static void put_int64(struct json_writer *json, const char *key, int64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    json_put_string(json, key, digits);
}

static void begin_attribute(struct json_writer *json, const char *name)
{
    json_begin_object(json, NULL);
    put_text(json, "key", name);
    json_begin_object(json, "value");
}

static void end_attribute(struct json_writer *json)
{
    json_end_object(json);
    json_end_object(json);
}

/* What is unknown, and so NULL or empty, is left out. */
static void text_attribute(struct json_writer *json, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    begin_attribute(json, name);
    put_text(json, "stringValue", text);
    end_attribute(json);
}

static void int_attribute(struct json_writer *json, const char *name, int64_t value)
{
    begin_attribute(json, name);
    put_int64(json, "intValue", value);
    end_attribute(json);
}

static void bool_attribute(struct json_writer *json, const char *name, bool value)
{
    begin_attribute(json, name);
    json_put_bool(json, "boolValue", value);
    end_attribute(json);
}

static void texts_attribute(struct json_writer *json, const char *name, char **texts)
{
    begin_attribute(json, name);
    json_begin_object(json, "arrayValue");
    json_begin_array(json, "values");
    for (char **text = texts; *text; text++) {
        json_begin_object(json, NULL);
        put_text(json, "stringValue", *text);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    end_attribute(json);
}

/* The same @purpose and @number of the same build always give the same id. */
static void derive_id(const struct spans *spans, const char *purpose, uint32_t number, char *id,
                      size_t size)
{
    g_autoptr(GChecksum) checksum = g_checksum_copy(spans->identity);
    g_autofree char *text = g_strdup_printf("%s %" PRIu32, purpose, number);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_strlcpy(id, g_checksum_get_string(checksum), size);
}

/* The build's own parent goes first, since it may be exported later, by another job. */
static void find_parent(struct spans *spans)
{
    const struct recording *recording = spans->recording;
    const char *text = recording->process_count
                           ? g_environ_getenv(recording->processes[1].context->env, "TRACEPARENT")
                           : NULL;
    if (!text || !*text)
        text = g_getenv("TRACEPARENT");
    derive_id(spans, "trace", 0, spans->parent.trace_id, sizeof spans->parent.trace_id);
    if (text && *text && !trace_context_parse(text, &spans->parent))
        fputs("buildprof: TRACEPARENT is not a valid W3C trace context, so the build starts a "
              "trace of its own\n",
              stderr);
}

static void put_resource(const struct spans *spans)
{
    struct json_writer *json = spans->json;
    const struct build_start *start = &spans->recording->start;
    const char *service = g_getenv("OTEL_SERVICE_NAME");
    json_begin_object(json, "resource");
    json_begin_array(json, "attributes");
    text_attribute(json, "service.name", service && *service ? service : "buildprof");
    text_attribute(json, "host.name", start->hostname);
    text_attribute(json, "host.arch",
                   g_str_equal(start->machine, "x86_64")    ? "amd64"
                   : g_str_equal(start->machine, "aarch64") ? "arm64"
                                                            : start->machine);
    text_attribute(json, "host.cpu.model.name", start->cpu_model);
    text_attribute(json, "vcs.ref.head.revision", label_get(start->labels, LABEL_COMMIT));
    text_attribute(json, "vcs.ref.head.name", label_get(start->labels, LABEL_BRANCH));
    text_attribute(json, "cicd.pipeline.run.id", label_get(start->labels, LABEL_RUN));
    for (char **label = start->labels; *label; label++) {
        g_autofree char *key = g_strndup(*label, strcspn(*label, "="));
        g_autofree char *name = g_strconcat("buildprof.label.", key, NULL);
        /* No attribute may come twice. */
        if (!g_environ_getenv(label + 1, key))
            text_attribute(json, name, label_get(label, key));
    }
    json_end_array(json);
    json_end_object(json);
}

/* Leaves the array of attributes open. */
static void begin_span(const struct spans *spans, const char *id, const char *parent_id,
                       const char *name, int64_t start_ns, int64_t end_ns)
{
    struct json_writer *json = spans->json;
    json_begin_object(json, NULL);
    json_put_string(json, "traceId", spans->parent.trace_id);
    json_put_string(json, "spanId", id);
    if (*parent_id)
        json_put_string(json, "parentSpanId", parent_id);
    put_text(json, "name", name);
    json_put_int(json, "kind", SPAN_KIND_INTERNAL);
    put_int64(json, "startTimeUnixNano", spans->recording->start.start_unix_ns + start_ns);
    put_int64(json, "endTimeUnixNano", spans->recording->start.start_unix_ns + end_ns);
    json_begin_array(json, "attributes");
}

/* @exit_code is -1 if unknown, and @failure is NULL unless the span is an error. */
static void end_span(struct json_writer *json, int exit_code, const char *failure)
{
    if (exit_code >= 0)
        int_attribute(json, "process.exit.code", exit_code);
    if (failure) {
        g_autofree char *code = g_strdup_printf("%d", exit_code);
        text_attribute(json, "error.type", exit_code > 0 ? code : "_OTHER");
    }
    json_end_array(json);
    if (failure) {
        json_begin_object(json, "status");
        put_text(json, "message", failure);
        json_put_int(json, "code", STATUS_CODE_ERROR);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_program(const struct spans *spans, uint32_t id)
{
    const struct process *process = &spans->recording->processes[id];
    const char *path = recording_path(spans->recording, process->exe);
    const char *slash = strrchr(path, '/');
    text_attribute(spans->json, "process.executable.name", slash ? slash + 1 : path);
    int_attribute(spans->json, "process.pid", process->pid);
}

static const char *task_result(const struct recording *recording)
{
    if (!recording->ended)
        return "error";
    if (recording->end.exit_code == 0)
        return "success";
    return recording->end.interrupt_signal ? "cancellation" : "failure";
}

static char *describe_failure(const struct spans *spans, const GArray *failures)
{
    const struct recording *recording = spans->recording;
    if (!recording->ended)
        return g_strdup("the recording stops before the build's end");
    if (recording->end.exit_code == 0)
        return NULL;
    if (!failures->len)
        return g_strdup_printf("the build ended with status %d", recording->end.exit_code);
    const struct failure *first = &g_array_index(failures, struct failure, 0);
    g_autofree char *end = failure_describe_end(spans->jobs, first->job, first->process);
    return g_strdup_printf("%s %s", failure_name(spans->jobs, first), end);
}

static void put_build(const struct spans *spans, const GArray *failures)
{
    struct json_writer *json = spans->json;
    const struct recording *recording = spans->recording;
    const char *job = label_get(recording->start.labels, LABEL_JOB);
    begin_span(spans, spans->build_id, spans->parent.span_id, "build", 0, spans->build->wall_ns);
    text_attribute(json, "cicd.pipeline.task.name", *job ? job : "build");
    text_attribute(json, "cicd.pipeline.task.type", "build");
    text_attribute(json, "cicd.pipeline.task.run.id", spans->build_id);
    text_attribute(json, "cicd.pipeline.task.run.result", task_result(recording));
    texts_attribute(json, "process.command_args", recording->start.argv);
    text_attribute(json, "process.working_directory", recording->start.cwd);
    if (recording->process_count)
        put_program(spans, 1);
    if (spans->build->has_cpu)
        int_attribute(json, "buildprof.cpu_ns", recording_cpu_ns(recording));
    if (spans->build->has_files)
        int_attribute(json, "buildprof.critical_path_ns",
                      build_graph(spans->build)->critical_path_ns);
    int_attribute(json, "buildprof.cores", recording_cores(recording));
    int_attribute(json, "buildprof.jobs", spans->jobs->count);
    int_attribute(json, "buildprof.gaps", recording->gaps->len);
    g_autofree char *failure = describe_failure(spans, failures);
    end_span(json, recording->ended ? recording->end.exit_code : -1, failure);
}

static void put_job(const struct spans *spans, const struct job *job)
{
    struct json_writer *json = spans->json;
    const struct jobs *jobs = spans->jobs;
    char id[SPAN_ID_DIGITS + 1];
    derive_id(spans, "span", job->id, id, sizeof id);
    begin_span(spans, id, spans->build_id, job->name, job->start_ns, job->end_ns);
    int_attribute(json, "buildprof.job.id", job->id);
    text_attribute(json, "buildprof.job.tool", job->tool);
    text_attribute(json, "buildprof.job.source",
                   job->source ? jobs_short_path(jobs, job->source) : NULL);
    text_attribute(json, "buildprof.job.cache", cache_result_name(job_cache_result(jobs, job)));
    if (spans->build->has_files)
        bool_attribute(json, "buildprof.job.critical", spans->is_critical[job->id]);
    if (spans->build->has_cpu) {
        int_attribute(json, "buildprof.cpu_ns", job->cpu_ns);
        int_attribute(json, "buildprof.peak_rss_bytes", (int64_t)job->peak_rss_bytes);
    }
    if (job->main)
        put_program(spans, job->main);
    g_autofree char *failure =
        spans->is_failure[job->id] ? failure_describe_end(jobs, job->id, job->root) : NULL;
    end_span(json, job->own ? -1 : job_exit_code(jobs, job), failure);
}

/* The request with the first job has the build too. */
static void put_request(const struct spans *spans, uint32_t first, const GArray *failures)
{
    struct json_writer *json = spans->json;
    json_begin_object(json, NULL);
    json_begin_array(json, "resourceSpans");
    json_begin_object(json, NULL);
    put_resource(spans);
    json_put_string(json, "schemaUrl", SCHEMA_URL);
    json_begin_array(json, "scopeSpans");
    json_begin_object(json, NULL);
    json_begin_object(json, "scope");
    json_put_string(json, "name", "buildprof");
    json_put_string(json, "version", BUILDPROF_VERSION);
    json_end_object(json);
    json_put_string(json, "schemaUrl", SCHEMA_URL);
    json_begin_array(json, "spans");
    if (first == 1)
        put_build(spans, failures);
    for (uint32_t id = first; id <= spans->jobs->count && id - first < JOBS_PER_REQUEST; id++)
        put_job(spans, &spans->jobs->jobs[id]);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
}

bool export_otlp(FILE *out, struct recording *recording, GError **error)
{
    if (recording->start.start_unix_ns <= 0 ||
        recording->start.start_unix_ns > INT64_MAX - recording->end_ns)
        return error_set(error, "spans need the date of the build, which imported profiles and "
                                "converted recordings lack");
    g_autoptr(build) build = build_new(recording);
    const struct jobs *jobs = build_jobs(build);
    g_autoptr(GArray) failures = failures_find(jobs);
    g_autofree bool *is_failure = g_new0(bool, jobs->count + 1);
    for (guint i = 0; i < failures->len; i++) {
        const struct failure *failure = &g_array_index(failures, struct failure, i);
        is_failure[failure->job] = failure->standing != FAILURE_CANCELLED;
    }
    g_autofree bool *is_critical = export_critical_jobs(build_graph(build));
    g_autoptr(GChecksum) identity = export_identity(recording);
    g_autoptr(json_writer) json = json_writer_new(out, JSON_COMPACT);
    struct spans spans = {json,
                          build,
                          recording,
                          jobs,
                          identity,
                          .is_critical = is_critical,
                          .is_failure = is_failure};
    derive_id(&spans, "span", 0, spans.build_id, sizeof spans.build_id);
    find_parent(&spans);
    for (uint32_t first = 1; first <= MAX(jobs->count, 1); first += JOBS_PER_REQUEST)
        put_request(&spans, first, failures);
    result_tell_limits(jobs->limits);
    return true;
}
