#include "analysis/jobs/targets.h"
#include "analysis/metrics/driver_time.h"
#include "analysis/simulate/queueing.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"
#include "cli/cause_text.h"
#include "cli/failure_text.h"
#include "cli/why/why.h"
#include "model/blind_spots.h"

#include <unistd.h>

enum {
    MAX_LINES = 20, /* of one list, without --all */
    MAX_CAUSES = 10,
    MAX_SUBJECTS = 5, /* files or jobs that one word names, likewise */
    LEAST_COMMAND_WIDTH = 40,
    MARKDOWN_WIDTH = 200, /* bounds only the command */
};

struct explainer {
    struct document *document;
    struct build *build;
    const struct graph *graph;
    const struct jobs *jobs;
    bool all;
    int command_width;
    bool *is_explained;                /* by job */
    const struct failure **failure_of; /* by job; NULL for most */
    const struct root_causes *causes;
    const char *label; /* of the list being written */
    guint lines;       /* in it so far, shown or not */
};

/* Ends the current list, and makes @label that of the next. An empty list is left out. */
static void list(struct explainer *why, const char *label)
{
    if (!why->all && why->lines > MAX_LINES)
        document_addf(why->document, (struct block){BLOCK_FIELD}, "and %u more (--all lists them)",
                      why->lines - MAX_LINES);
    why->label = label;
    why->lines = 0;
}

G_GNUC_PRINTF(2, 3) static void item(struct explainer *why, const char *format, ...)
{
    if (why->lines++ >= MAX_LINES && !why->all)
        return;
    FORMAT_ARGUMENTS(text, format);
    document_add(why->document, (struct block){BLOCK_FIELD, .text = text,
                                               .label = why->lines == 1 ? why->label : NULL});
}

static char *actor_title(const struct explainer *why, uint32_t job, uint32_t process)
{
    if (job)
        return job_title(why->jobs, job);
    return g_strdup_printf("%s (pid %d)", why->jobs->programs[process].name,
                           why->jobs->recording->processes[process].pid);
}

static void list_jobs(struct explainer *why, const char *label, const GArray *ids)
{
    list(why, label);
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *title = job_title(why->jobs, g_array_index(ids, uint32_t, i));
        item(why, "%s", title);
    }
}

static void explain_start(struct explainer *why, const struct job *job)
{
    const struct graph_node *node = &why->graph->nodes[job->id];
    struct job_start start = why_job_start(why->graph, job->id);
    struct short_text ready = units_duration(node->ready_ns),
                      delay = units_duration(start.delay_ns);
    g_autofree char *awaited = job_title(why->jobs, node->last_awaited);
    g_autofree char *freed_by = job_title(why->jobs, start.freed_by);
    list(why, "started");
    if (!awaited)
        item(why, "ready at %s: it waited for no other job", ready.text);
    else if (start.awaited_path)
        item(why, "ready at %s: it waited for %s to make %s", ready.text, awaited,
             jobs_short_path(why->jobs, start.awaited_path));
    else
        item(why, "ready at %s: its parent ran it after %s", ready.text, awaited);

    if (start.delay == DELAY_NONE)
        item(why, "and started at once");
    else if (start.delay == DELAY_SLOT)
        item(why, "then waited %s for a job slot, until %s ended", delay.text, freed_by);
    else
        item(why, "then %s took %s to start it",
             job->driver ? why->jobs->programs[job->driver].name : "the driver", delay.text);
}

static const char *failure_remark(const struct explainer *why, const struct job *job)
{
    static const char *const remarks[] = {
        [FAILURE_CAUSE] = "",
        [FAILURE_LIKELY] = "",
        [FAILURE_DOUBTFUL] = "; that may have been ignored",
        [FAILURE_CANCELLED] = ", after another job had failed",
    };
    const struct recording *recording = why->jobs->recording;
    if (why->failure_of[job->id])
        return remarks[why->failure_of[job->id]->standing];
    bool is_known = recording->ended && !recording->end.interrupt_signal;
    return is_known && job_exit_code(why->jobs, job) > 0 ? "; that did not stop the build" : "";
}

static void explain_command(struct explainer *why, const struct job *job)
{
    const struct recording *recording = why->jobs->recording;
    if (job_exit_code(why->jobs, job)) {
        g_autofree char *end =
            failure_describe_end(why->jobs, job->id, job_deciding_process(why->jobs, job));
        list(why, "status");
        item(why, "%s%s", end, failure_remark(why, job));
    }
    bool has_failed = why->failure_of[job->id] != NULL;
    const char *folder = recording_path(recording, recording->processes[job->root].cwd);
    g_autofree char *command = failure_text_command(
        why->build, job->id, 0, has_failed || strcmp(folder, recording->start.cwd) != 0);
    g_autofree char *cut =
        terminal_cut(command, why->all || has_failed ? G_MAXINT : why->command_width);
    list(why, NULL);
    document_add(why->document, (struct block){BLOCK_COMMAND, .text = cut, .label = "command"});
}

static void explain_cause(struct explainer *why, uint32_t id)
{
    const struct cause_link *link = &why->causes->links[id];
    if (!link->cause || why->causes->obstacle || why->causes->is_clean)
        return;
    list(why, "ran because");
    for (; link->from; link = &why->causes->links[link->from]) {
        g_autofree char *title = job_title(why->jobs, link->from);
        if (link->path)
            item(why, "%s remade %s, because", title, jobs_short_path(why->jobs, link->path));
        else
            item(why, "%s ran, because", title);
    }
    if (why->lines >= MAX_LINES && !why->all)
        list(why, "root cause");
    item(why, "%s [%s]", link->cause->message, cause_kind_name(link->cause->kind));
}

static void list_source(struct explainer *why, const struct file_access *access, GHashTable *seen)
{
    const char *path = jobs_path(why->jobs, access->path);
    const char *shown = jobs_short_path(why->jobs, access->path);
    if (access->op == FILE_READ && !(access->flags & (FILE_DIRECTORY | FILE_EXECUTED)) &&
        shown != path && !strstr(shown, "node_modules/") &&
        !path_is_tool_state(path, why->jobs->recording->start.cwd) &&
        !file_history_at(why->graph->history, access->path, INT64_MAX) &&
        g_hash_table_add(seen, GUINT_TO_POINTER(access->path)))
        item(why, "%s", shown);
}

/* The name of a crate, a package or a module does not say which of the project's files it is. */
static void list_sources(struct explainer *why, const struct job *job)
{
    const struct program *main = &why->jobs->programs[job->main];
    if (!job->own && main->role != ROLE_RUSTC && main->role != ROLE_GO_TOOL &&
        !(main->tool && main->tool->modules))
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    list(why, "sources");
    if (job->own)
        FOR_ROWS (const struct file_access, access, job->own->accesses)
            list_source(why, access, seen);
    for (guint i = 0; i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(why->jobs, job, i))
            list_source(why, access, seen);
}

static void explain_job(struct explainer *why, uint32_t id)
{
    const struct job *job = &why->jobs->jobs[id];
    const struct graph_node *node = &why->graph->nodes[id];
    if (why->is_explained[id])
        return;
    why->is_explained[id] = true;
    document_addf(why->document, (struct block){BLOCK_HEADING}, "Job %u: %s", id, job->name);
    if (job->target) {
        list(why, "target");
        item(why, "%s", job_target_name(why->jobs, job));
    }
    if (job->root)
        explain_command(why, job);
    list(why, "ran");
    /* A job from a Ninja log has no process, and so no CPU time of its own. */
    g_autofree char *cpu = g_strdup_printf("; %s of CPU", units_duration(job->cpu_ns).text);
    item(why, "for %s, from %s%s", units_duration(job_duration_ns(job)).text,
         units_duration(job->start_ns).text, job->root ? cpu : "");
    if (job->own)
        item(why, "inside %s, so these times are estimates", job->tool);
    enum cache_result cached = job_cache_result(why->jobs, job);
    if (cached)
        item(why, "it was a cache %s", cache_result_name(cached));
    if (queueing_own_share(why->jobs, job) < 0.9)
        item(why, "it queued for a CPU for %s",
             units_duration(queueing_of_job_ns(why->jobs, job)).text);
    if (node->slack_ns)
        item(why, "off the critical path: it could take %s longer",
             units_duration(node->slack_ns).text);
    else
        item(why, "on the critical path");
    explain_cause(why, id);
    explain_start(why, job);
    list(why, "needs");
    FOR_ROWS (const struct need, need, node->needs) {
        g_autofree char *title = job_title(why->jobs, need->job);
        item(why, "%s from %s%s", jobs_short_path(why->jobs, need->path), title,
             need->is_awaited ? "" : ", which it did not wait for");
    }
    list_sources(why, job);
    list_jobs(why, "after", node->after);
    list(why, "made");
    for (guint i = 0; i < job->outputs->len; i++)
        item(why, "%s", jobs_short_path(why->jobs, job_output(job, i)));
    list_jobs(why, "needed by", node->needed_by);
    list(why, NULL);
}

static void explain_change(struct explainer *why, const struct file_change *change, uint32_t path)
{
    static const char *const verbs[FILE_OP_COUNT] = {
        [FILE_WRITE] = "written",  [FILE_RENAME] = "renamed", [FILE_LINK] = "linked",
        [FILE_SYMLINK] = "linked", [FILE_UNLINK] = "deleted",
    };
    const struct file_version *version = change->version;
    g_autofree char *actor = actor_title(why, change->job, change->process);
    g_autoptr(GString) line = g_string_new(verbs[change->op]);
    if (!version && change->op == FILE_RENAME)
        g_string_append(line, " away");
    g_string_append_printf(line, " by %s at %s", actor, units_duration(change->ts_ns).text);
    if (version && version->target) {
        g_string_append_printf(line, ", to %s", jobs_short_path(why->jobs, version->target));
    } else if (version && version->path != path) {
        g_autofree char *writer = actor_title(why, version->job, version->process);
        g_string_append_printf(line, "; %s wrote it as %s", writer,
                               jobs_short_path(why->jobs, version->path));
    }
    if (version && version->original && version->original->path != path) {
        const struct file_version *original = version->original;
        g_autofree char *maker = actor_title(why, original->job, original->process);
        g_string_append_printf(line, "; %s first made it, as %s", maker,
                               jobs_short_path(why->jobs, original->path));
    }
    item(why, "%s", line->str);
}

/* Returns how many uses there were. */
static guint list_uses(struct explainer *why, const char *label, uint32_t path, enum file_op op)
{
    g_autoptr(GArray) uses = why_first_uses(why->graph, path, op);
    list(why, label);
    FOR_ROWS (const struct first_use, use, uses) {
        g_autofree char *title = actor_title(why, use->job, use->process);
        item(why, "%s at %s", title, units_duration(use->ts_ns).text);
    }
    return uses->len;
}

static void explain_file(struct explainer *why, uint32_t path)
{
    uint32_t count, maker = why_maker(why->graph, path);
    const struct file_change *changes = file_history_changes(why->graph->history, path, &count);
    document_addf(why->document, (struct block){BLOCK_HEADING}, "File %s",
                  jobs_short_path(why->jobs, path));
    list(why, "made");
    for (const struct file_change *change = changes; change < changes + count; change++) {
        bool is_redone = change + 1 < changes + count && change->job &&
                         change[1].job == change->job && change[1].op == change->op;
        if (!is_redone)
            explain_change(why, change, path);
    }
    if (!count)
        item(why, "not by this build");
    if (why->graph->is_bookkeeping[path])
        item(why, "it is bookkeeping, such as a log or a cache, and makes no edge");
    bool is_symlink = count && changes[count - 1].version && changes[count - 1].version->target;
    if (!list_uses(why, "used by", path, FILE_READ))
        item(why, is_symlink ? "see its target, under whose name reads are recorded"
                             : "nothing in this build");
    list_uses(why, "missed by", path, FILE_MISS);
    list(why, NULL);
    if (maker)
        explain_job(why, maker);
}

static void explain_each(struct explainer *why, const GArray *ids, const char *plural,
                         void (*explain)(struct explainer *, uint32_t))
{
    guint shown = why->all ? ids->len : MIN(ids->len, MAX_SUBJECTS);
    for (guint i = 0; i < shown; i++)
        explain(why, g_array_index(ids, uint32_t, i));
    if (shown < ids->len)
        document_addf(why->document, (struct block){BLOCK_PARAGRAPH},
                      "%u more %s match; be more exact, or add --all.", ids->len - shown, plural);
}

static void explain_build(const struct why *why, struct document *document)
{
    guint limit = why->all ? G_MAXUINT : MAX_CAUSES;
    g_autofree char *spot = blind_spot(why->build->recording, ASPECT_FILES);
    if (spot && !why->causes->obstacle)
        document_addf(document, (struct block){BLOCK_NOTE, STYLE_WARN},
                      "Some causes may be missing, as %s.", spot);
    if (why->causes->all->len)
        cause_text_add(document, why->graph->jobs, why->causes, limit, true);
    else
        document_addf(document, (struct block){BLOCK_PARAGRAPH}, "Nothing was rebuilt, in %s.",
                      units_duration(why->build->wall_ns).text);
    if (why->misses)
        cache_miss_text_add(document, why->misses, why->names, limit);
    g_autoptr(GArray) items = driver_time_find(why->graph);
    if (cause_text_drivers_matter(why->build, items) || (items->len && !why->causes->all->len))
        cause_text_add_driver_time(document, items, limit);
}

void why_write_document(const struct why *why, FILE *out, enum render_format format)
{
    g_autoptr(document) document = document_new(out, format);
    if (format == RENDER_TEXT)
        document->terminal = terminal_on(out, G_MAXINT);
    else /* the same wherever it is written */
        document->terminal.width = MARKDOWN_WIDTH;
    const struct jobs *jobs = why->graph->jobs;
    g_autofree bool *is_explained = g_new0(bool, jobs->count + 1);
    g_autofree const struct failure **failure_of = g_new0(const struct failure *, jobs->count + 1);
    FOR_ROWS (const struct failure, failure, why->failures)
        failure_of[failure->job] = failure;
    int command_width = MAX(document->terminal.width - DOCUMENT_FIELD_INDENT, LEAST_COMMAND_WIDTH);
    struct explainer explainer = {document,      why->build,   why->graph, jobs,       why->all,
                                  command_width, is_explained, failure_of, why->causes};
    if (!isatty(fileno(out)))
        document->terminal.width = G_MAXINT; /* in a pipe an item stays one line, for grep */
    if (why->failures->len) {
        g_autofree char *sentence =
            failure_text_sentence(jobs, (const struct failure *)why->failures->data);
        document_add(document, (struct block){BLOCK_NOTE, STYLE_BAD, sentence, "Failed:"});
    }
    if (why->is_overview)
        explain_build(why, document);
    explain_each(&explainer, why->paths, "files", explain_file);
    explain_each(&explainer, why->jobs, "jobs", explain_job);
}
