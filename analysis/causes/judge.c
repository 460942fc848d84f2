#include "analysis/causes/judge.h"

#include "analysis/tools/path_class.h"
#include "base/error.h"
#include "base/units.h"

#include <string.h>

#define CLOCK_SLACK_NS (2 * NS_PER_S)

static struct root_cause *add_job(struct root_cause *cause, uint32_t job)
{
    if (!cause->jobs->len || g_array_index(cause->jobs, uint32_t, cause->jobs->len - 1) != job)
        g_array_append_val(cause->jobs, job);
    return cause;
}

struct root_cause *judge_blame(const struct judge *judge, uint32_t job, struct root_cause what,
                               const char *format, ...)
{
    FORMAT_ARGUMENTS(message, format);
    struct root_cause *cause = g_hash_table_lookup(judge->by_message, message);
    if (!cause) {
        cause = g_memdup2(&what, sizeof what);
        cause->message = g_strdup(message);
        cause->advice = g_strdup(what.advice);
        cause->jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(judge->by_message, cause->message, cause);
        g_ptr_array_add(judge->causes, cause);
    }
    return add_job(cause, job);
}

static struct root_cause *blame_afresh(const struct judge *judge, uint32_t job,
                                       const struct input *input)
{
    const struct recording *recording = judge->jobs->recording;
    const char *name = judge_name(judge, input->path);
    enum likeness likeness =
        judge->earlier ? earlier_compare_input(judge->earlier, input) : LIKENESS_UNKNOWN;
    int64_t ahead_ns = input->state->mtime_unix_ns - recording->start.start_unix_ns;
    if (ahead_ns > recording->end_ns + CLOCK_SLACK_NS)
        return judge_blame(
            judge, job,
            (struct root_cause){
                CAUSE_ALWAYS_RUNS, input->path,
                .advice = "Touch the file, and check the clock of the machine that wrote it.",
                true},
            "%s has a time %s in the future, so what reads it always runs", name,
            units_duration(ahead_ns).text);
    if (ahead_ns > 0 && judge->evidence->is_partial &&
        !contents_of(judge->evidence->contents, input->path))
        return judge_blame(judge, job, (struct root_cause){CAUSE_UNKNOWN},
                           "They read files that an unrecorded process wrote during the build");
    if (likeness == LIKENESS_SAME)
        return judge_blame(judge, job, (struct root_cause){CAUSE_TOUCHED, input->path},
                           "%s was only touched: its content is the same", name);
    if (path_is_command_record(name) && strstr(name, "CMakeFiles/")) /* two for each target */
        return judge_blame(judge, job, (struct root_cause){CAUSE_COMMAND_CHANGED, input->path},
                           "The commands changed in CMake's flags.make or link.txt");
    if (path_is_command_record(name))
        return judge_blame(judge, job, (struct root_cause){CAUSE_COMMAND_CHANGED, input->path},
                           "The commands in %s changed", name);
    return judge_blame(judge, job,
                       (struct root_cause){
                           input->is_compiler ? CAUSE_COMMAND_CHANGED : CAUSE_CHANGED, input->path},
                       likeness == LIKENESS_DIFFERENT ? "%s%s changed"
                                                      : "%s%s is newer than what was built from it",
                       input->is_compiler ? "The tool " : "", name);
}

void judge_blame_newer(const struct judge *judge, uint32_t job, const struct input *input)
{
    struct blamed_input *last = &judge->blamed[input->path];
    if (last->state == input->state && last->is_compiler == input->is_compiler)
        add_job(last->cause, job);
    else
        *last = (struct blamed_input){input->state, input->is_compiler,
                                      blame_afresh(judge, job, input)};
}

bool judge_blame_product(const struct judge *judge, uint32_t job, uint32_t path, const char *maker,
                         bool has_doubt)
{
    const struct evidence *evidence = judge->evidence;
    const struct content_change *change = contents_of(evidence->contents, path);
    enum likeness likeness =
        change ? contents_compare(change->before, change->after) : LIKENESS_UNKNOWN;
    const char *name = judge_name(judge, path);
    if (change && !file_history_at(evidence->graph->history, path, INT64_MAX))
        return judge_blame(
            judge, job,
            (struct root_cause){CAUSE_REWRITTEN_SAME, path,
                                .advice =
                                    "Touch it only when something that it stands for has changed.",
                                !has_doubt},
            "%s was touched by %s, and its content is the same", name, maker);
    if (likeness == LIKENESS_SAME)
        return judge_blame(
            judge, job,
            (struct root_cause){CAUSE_REWRITTEN_SAME, path, .advice = WRITE_IF_CHANGED, !has_doubt},
            "%s was rewritten by %s with the same content", name, maker);
    if (likeness != LIKENESS_DIFFERENT)
        return false;
    if (evidence->is_compared[path])
        return judge_blame(judge, job, (struct root_cause){CAUSE_CHANGED, path},
                           "%s changed: %s replaces it only when it differs", name, maker);
    return !has_doubt &&
           judge_blame(judge, job,
                       (struct root_cause){
                           CAUSE_VOLATILE, path,
                           .advice = "Leave out what differs, such as a date, or put it in a "
                                     "source of its own that nothing includes.",
                           true},
                       "%s was rewritten by %s with other content, though no file that it is made "
                       "from changed",
                       name, maker);
}

const struct build_file *judge_newer_build_file(const struct judge *judge, const struct job *job,
                                                int64_t since_ns)
{
    if (!since_ns || judge->jobs->programs[job->driver].role != ROLE_SCHEDULER)
        return NULL;
    struct build_file *files =
        g_hash_table_lookup(judge->build_files, GUINT_TO_POINTER(job->driver));
    if (!files) {
        files = build_files_find(judge->evidence, job->driver);
        g_hash_table_insert(judge->build_files, GUINT_TO_POINTER(job->driver), files);
    }
    for (const struct build_file *file = files + 2; file-- > files;)
        if (file->path && file->state->mtime_unix_ns > since_ns)
            return file;
    return NULL;
}
