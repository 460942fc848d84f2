#include "render/json.h"

#include "analysis/jobs/targets.h"
#include "base/arrays.h"
#include "cli/check/content.h"

static void put_problem(struct json_writer *json, const struct jobs *jobs,
                        const struct problem *problem)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    FOR_ROWS (const struct affected, affected, problem->affected)
        g_ptr_array_add(paths, (char *)jobs->targets->all[affected->target].declared->path);
    json_begin_object(json, NULL);
    json_put_string(json, "kind", problem_kind_names[problem->kind]);
    json_put_string(json, "path", jobs_path(jobs, problem->path));
    json_put_strings(json, "targets", (const char *const *)paths->pdata, paths->len);
    json_put_string(json, "message", problem->message);
    json_put_string(json, "fix", problem->fix);
    json_put_int_or_null(json, "cost_ns", problem->cost_ns >= 0, problem->cost_ns);
    json_put_uint(json, "cause", problem->cause);
    json_put_string(json, "common_fix", problem->common_fix);
    json_begin_array(json, "rules");
    FOR_ROWS (const struct affected, affected, problem->affected) {
        const struct target *rule = &jobs->targets->all[affected->rule];
        json_begin_object(json, NULL);
        json_put_string(json, "directory", rule->graph->directory);
        json_put_string(json, "target", rule->declared->name);
        json_put_string(json, "other",
                        affected->prerequisite
                            ? jobs->targets->all[affected->prerequisite].declared->name
                            : NULL);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "jobs");
    FOR_ROWS (const struct affected, affected, problem->affected)
        json_put_int_or_null(json, NULL, affected->job, affected->job);
    json_end_array(json);
    json_end_object(json);
}

void check_write_json(const struct check *check, FILE *out)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    json_begin_object(json, NULL);
    json_put_string(json, "directory", check->jobs->recording->start.cwd);
    json_put_uint(json, "checked_jobs", check->checked_jobs);
    json_put_uint(json, "targets_not_run", check->idle_targets);
    json_put_uint(json, "ignored", check->ignored);
    json_begin_array(json, "problems");
    FOR_ITEMS (const struct problem, problem, check->problems)
        put_problem(json, check->jobs, problem);
    json_end_array(json);
    json_put_strings(json, "unchecked", (const char *const *)check->unchecked->pdata,
                     check->unchecked->len);
    json_end_object(json);
}
