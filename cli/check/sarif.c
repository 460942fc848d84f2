/* SARIF 2.1.0, which code-scanning services read. */
#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "cli/check/content.h"
#include "render/json.h"

#define BASE_ID "BUILD"

/* SARIF reads "[text](place)" in a message as a link, and "{0}" as an argument. */
static void put_message(struct json_writer *json, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) plain = g_string_new(NULL);
    for (const char *at = valid; *at; at++) {
        if (strchr("[]{}", *at))
            g_string_append_c(plain, strchr("[]", *at) ? '\\' : *at);
        g_string_append_c(plain, *at);
    }
    json_begin_object(json, key);
    json_put_string(json, "text", plain->str);
    json_end_object(json);
}

static void put_uri(struct json_writer *json, const char *path)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *uri = g_strconcat(*path == '/' ? "file://" : "", escaped, NULL);
    json_put_string(json, "uri", uri);
}

/* Points to the rule that is to be mended, if people wrote it, and else to the file. */
static void put_location(struct json_writer *json, const struct jobs *jobs,
                         const struct problem *problem)
{
    const struct affected *first = (const struct affected *)problem->affected->data;
    const struct declared_target *rule = jobs->targets->all[first->rule].declared;
    bool has_rule = rule->rule_file && rule->rule_line && !strstr(rule->rule_file, "/CMakeFiles/");
    const char *path = recording_shorten(
        jobs->recording, has_rule ? rule->rule_file : jobs_path(jobs, problem->path));
    json_begin_object(json, NULL);
    json_begin_object(json, "physicalLocation");
    json_begin_object(json, "artifactLocation");
    put_uri(json, path);
    if (*path != '/')
        json_put_string(json, "uriBaseId", BASE_ID);
    json_end_object(json);
    json_begin_object(json, "region");
    json_put_uint(json, "startLine", has_rule ? rule->rule_line : 1);
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

static const char *level_of(enum problem_kind kind)
{
    return kind == PROBLEM_UNNEEDED_ORDER ? "note" : "error";
}

static void put_result(struct json_writer *json, const struct jobs *jobs,
                       const struct problem *problem)
{
    g_autofree char *text = g_strconcat(problem->message, " ", problem->fix, NULL);
    g_autofree char *file =
        path_relative(jobs->recording->start.cwd, jobs_path(jobs, problem->path));
    g_autofree char *print = g_compute_checksum_for_string(G_CHECKSUM_SHA256, file, -1);
    json_begin_object(json, NULL);
    json_put_string(json, "ruleId", problem_kind_names[problem->kind]);
    json_put_uint(json, "ruleIndex", problem->kind);
    json_put_string(json, "level", level_of(problem->kind));
    put_message(json, "message", text);
    json_begin_array(json, "locations");
    put_location(json, jobs, problem);
    json_end_array(json);
    json_begin_object(json, "partialFingerprints");
    json_put_string(json, "file/v1", print);
    json_end_object(json);
    json_end_object(json);
}

static void put_tool(struct json_writer *json)
{
    json_begin_object(json, "tool");
    json_begin_object(json, "driver");
    json_put_string(json, "name", "buildprof");
    json_put_string(json, "version", BUILDPROF_VERSION);
    json_begin_array(json, "rules");
    for (enum problem_kind kind = 0; kind < PROBLEM_KIND_COUNT; kind++) {
        json_begin_object(json, NULL);
        json_put_string(json, "id", problem_kind_names[kind]);
        put_message(json, "shortDescription", problem_kind_meanings[kind]);
        json_begin_object(json, "defaultConfiguration");
        json_put_string(json, "level", level_of(kind));
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_object(json);
}

static void put_invocation(struct json_writer *json, const struct check *check)
{
    json_begin_object(json, NULL);
    json_put_bool(json, "executionSuccessful", check->is_judged);
    json_begin_array(json, "toolExecutionNotifications");
    FOR_ITEMS (const char, sentence, check->unchecked) {
        json_begin_object(json, NULL);
        json_put_string(json, "level", "warning");
        put_message(json, "message", sentence);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void check_write_sarif(const struct check *check, FILE *out)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    g_autofree char *base = g_build_filename("/", check->jobs->recording->start.cwd, "/", NULL);
    json_begin_object(json, NULL);
    json_put_string(json, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    json_put_string(json, "version", "2.1.0");
    json_begin_array(json, "runs");
    json_begin_object(json, NULL);
    put_tool(json);
    json_begin_object(json, "originalUriBaseIds");
    json_begin_object(json, BASE_ID);
    put_uri(json, base);
    json_end_object(json);
    json_end_object(json);
    json_begin_array(json, "invocations");
    put_invocation(json, check);
    json_end_array(json);
    json_begin_array(json, "results");
    FOR_ITEMS (const struct problem, problem, check->problems)
        put_result(json, check->jobs, problem);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
}
