#include "cli/result.h"

#include "analysis/jobs/targets.h"
#include "cli/io/recording_file.h"

#include <stdlib.h>

static const char *const format_names[] = {
    [RENDER_TEXT] = "text", [RENDER_MARKDOWN] = "markdown", [RENDER_JSON] = "json",
    [RENDER_HTML] = "html", [RENDER_SARIF] = "sarif",
};

void result_clear(struct result *result)
{
    g_clear_pointer(&result->output, output_free);
    g_clear_pointer(&result->path, g_free);
}

/* Returns what follows "text" in the list of @formats, such as ", markdown or json". */
static char *list_other_formats(unsigned formats)
{
    GString *list = g_string_new(NULL);
    for (size_t i = RENDER_TEXT + 1; i < G_N_ELEMENTS(format_names); i++) {
        bool is_last = i + 1 == G_N_ELEMENTS(format_names) || !(formats >> (i + 1));
        if (formats & RESULT_FORMAT(i))
            g_string_append_printf(list, "%s%s", is_last ? " or " : ", ", format_names[i]);
    }
    return g_string_free(list, FALSE);
}

char **result_parse(struct result *result, const struct command *command,
                    const GOptionEntry *entries, char **argv)
{
    unsigned formats = result->formats | RESULT_FORMAT(RENDER_TEXT) | RESULT_FORMAT(RENDER_JSON);
    g_autofree char *others = list_other_formats(formats);
    g_autofree char *help = g_strconcat("text (the default)", others, NULL);
    g_autofree char *name = NULL;
    const GOptionEntry added[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &name, help, "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &result->path,
         "write to OUT instead of standard output", "OUT"},
    };
    g_autoptr(GArray) all = g_array_new(TRUE, FALSE, sizeof *entries);
    for (; entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
    g_array_append_vals(all, added, result->takes_path ? 2 : 1);

    g_auto(GStrv) words = command_parse(command, (const GOptionEntry *)all->data, argv);
    for (result->format = 0; result->format < G_N_ELEMENTS(format_names); result->format++) {
        if (formats & RESULT_FORMAT(result->format) &&
            (!name || strcmp(name, format_names[result->format]) == 0))
            return g_steal_pointer(&words);
    }
    g_clear_pointer(&words, g_strfreev);
    exit(command_misused(command, "'%s' is not a format; use text%s", name, others));
}

struct recording *result_load(struct result *result, const char *input, GError **error)
{
    g_autoptr(recording) recording =
        output_spares(result->path, input, error) ? load_recording(input, error) : NULL;
    result->output = recording ? output_open(result->path, error) : NULL;
    return result->output ? g_steal_pointer(&recording) : NULL;
}

void result_put_outputs(struct json_writer *json, const struct jobs *jobs, const struct job *job)
{
    g_autofree const char **outputs = g_new(const char *, job->outputs->len);
    for (guint i = 0; i < job->outputs->len; i++)
        outputs[i] = jobs_path(jobs, job_output(job, i));
    json_put_strings(json, "outputs", outputs, job->outputs->len);
    if (jobs->targets)
        json_put_string(json, "target", job_target_name(jobs, job));
}

void result_tell_limits(const GPtrArray *limits)
{
    for (guint i = 0; i < limits->len; i++)
        message("warning: %s", (const char *)limits->pdata[i]);
}
