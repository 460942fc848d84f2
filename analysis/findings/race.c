/* Jobs that used one file with nothing to order them: the result depends on the schedule. */
#include "analysis/findings/context.h"
#include "analysis/jobs/job_slots.h"
#include "analysis/jobs/redirection.h"

enum {
    MAX_ORDER_STEPS = 1000, /* of one search for a chain of needs between two jobs */
    MAX_ORDER_SEARCHES = 5000,
    NEARBY_CHANGES = 16,
};

struct search {
    struct finding_context *context;
    const struct file_history *history;
    bool *may_race; /* by path: the build changed it, and no race on it was found yet */
    guint order_searches;
    guint count;
    struct finding *last;
};

static const struct job *job_by_id(const struct search *search, uint32_t id)
{
    return &search->context->jobs->jobs[id];
}

/* Whether there is room for another finding; the last one counts those for which there is none. */
static bool admit(struct search *search, uint32_t path)
{
    search->may_race[path] = false;
    return ++search->count <= FINDINGS_PER_KIND;
}

static void visit(GArray *queue, GHashTable *seen, uint32_t job)
{
    if (g_hash_table_add(seen, GUINT_TO_POINTER(job)))
        g_array_append_val(queue, job);
}

/* Whether a chain of needs or order leads from @first to @then. In doubt, it does. */
static bool is_chained(struct search *search, const struct job *first, const struct job *then)
{
    if (++search->order_searches > MAX_ORDER_SEARCHES)
        return true;
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    visit(queue, seen, then->id);
    for (guint next = 0; next < queue->len; next++) {
        uint32_t id = g_array_index(queue, uint32_t, next);
        const struct graph_node *node = &search->context->graph->nodes[id];
        if (id == first->id)
            return true;
        if (node->ready_ns < first->end_ns)
            continue;
        if (queue->len + node->needs->len + node->after->len > MAX_ORDER_STEPS)
            return true;
        for (guint i = 0; i < node->needs->len; i++)
            visit(queue, seen, g_array_index(node->needs, struct need, i).job);
        for (guint i = 0; i < node->after->len; i++)
            visit(queue, seen, g_array_index(node->after, uint32_t, i));
    }
    return false;
}

static bool overlap(const struct job *a, const struct job *b)
{
    return a->start_ns < b->end_ns && b->start_ns < a->end_ns;
}

/* Make does not say which jobs are lines of one recipe, but each starts as the one before ends. */
static bool may_be_next_line(const struct search *search, const struct job *reader,
                             const struct job *writer)
{
    return writer->driver == reader->driver && writer->id > reader->id &&
           job_by_id(search, writer->id - 1)->start_ns < reader->end_ns;
}

/* Whether @writer, which ran after @reader, waited only for a slot and could have run first. */
static bool is_unordered(struct search *search, const struct job *reader, const struct job *writer,
                         const struct file_access *access)
{
    const struct finding_context *context = search->context;
    bool went_on_without = access->op == FILE_MISS && reader->outputs->len;
    if (!went_on_without && may_be_next_line(search, reader, writer))
        return false;
    /* If it left a slot unused, something that no file shows held it back. */
    int64_t middle_ns = reader->start_ns + (reader->end_ns - reader->start_ns) / 2;
    if (context->graph->nodes[writer->id].ready_ns < reader->end_ns)
        return concurrency_running_at(context->concurrency, middle_ns) >=
               context->graph->tree->slots;
    /* Between drivers, not every order is listed. */
    return reader->driver == writer->driver &&
           context->jobs->programs[reader->driver].role == ROLE_SCHEDULER &&
           !is_chained(search, reader, writer);
}

static void report_read(struct search *search, const struct job *reader,
                        const struct file_access *access, const struct file_change *change)
{
    if (!admit(search, access->path))
        return;
    const struct job *writer = job_by_id(search, change->job);
    const char *path = context_path(search->context, access->path);
    const char *verb = access->op == FILE_MISS ? "looked for" : "read";
    bool during = change->ts_ns <= access->ts_ns;
    struct finding *finding = search->last =
        context_report(search->context, 0, "Race: %s (job %u) %s %s %s %s (job %u) %s it",
                       reader->name, reader->id, verb, path, during ? "while" : "before",
                       writer->name, writer->id, during ? "was writing" : "wrote");
    finding_add_job(finding, reader->id);
    finding_add_job(finding, writer->id);
    finding_evidence(finding, "job %u %s it at %s; job %u %s it at %s and ended at %s", reader->id,
                     verb, units_duration(access->ts_ns).text, writer->id,
                     during ? "opened" : "wrote", units_duration(change->ts_ns).text,
                     units_duration(writer->end_ns).text);
    finding_advise(finding, "Declare %s as a prerequisite of %s.", path, reader->name);
}

static bool is_being_written(const struct search *search, const struct file_change *change,
                             int64_t ts_ns)
{
    return change->op == FILE_WRITE && change->version && change->job &&
           change->version->flags & FILE_TRUNCATED && ts_ns < change->version->end_ns &&
           ts_ns < job_by_id(search, change->job)->end_ns;
}

/* Returns the change by which another job next made the file, unless @reader changed it too. */
static const struct file_change *next_production(const struct file_change *changes, uint32_t count,
                                                 uint32_t next, const struct job *reader)
{
    const struct file_change *production = NULL;
    for (uint32_t i = next ? next - 1 : 0; i < MIN(count, next + NEARBY_CHANGES); i++) {
        if (changes[i].job == reader->id)
            return NULL;
        if (!production && i >= next && changes[i].version)
            production = &changes[i];
    }
    bool lasted = changes[count - 1].version != NULL;
    return lasted && production && production->job ? production : NULL;
}

static void check_read(struct search *search, const struct job *reader,
                       const struct file_access *access)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(search->history, access->path, &count);
    const struct file_change *last = file_history_at(search->history, access->path, access->ts_ns);
    if (last && last->job != reader->id && access->op == FILE_READ &&
        is_being_written(search, last, access->ts_ns)) {
        report_read(search, reader, access, last);
        return;
    }
    const struct file_change *next =
        next_production(changes, count, last ? last - changes + 1 : 0, reader);
    if (!next || job_slots_is_shell_function(search->context->jobs, reader->root))
        return;
    /* A file that this build had already made may be reworked later by design, as ranlib does. */
    const struct job *writer = job_by_id(search, next->job);
    bool was_made = last && last->version;
    if (was_made ? next->ts_ns < reader->end_ns
                 : overlap(reader, writer) || is_unordered(search, reader, writer, access))
        report_read(search, reader, access, next);
}

static void check_reads(struct search *search, const struct process *process)
{
    FOR_ACCESSES (access, process) {
        if (!search->may_race[access->path] || !file_access_is_use(access) ||
            access->flags & (FILE_DIRECTORY | FILE_SPECIAL | FILE_DENIED))
            continue;
        uint32_t reader = redirection_find_job(search->context->jobs, process, access);
        if (reader)
            check_read(search, job_by_id(search, reader), access);
    }
}

/* Appending is how a log is shared, and a lock or database is opened without being emptied. */
static bool clobbers(const struct search *search, const struct file_change *first,
                     const struct file_change *second)
{
    if (first->op != FILE_WRITE || second->op != FILE_WRITE || !first->version ||
        !second->version || !first->job || !second->job || first->job == second->job)
        return false;
    unsigned either = first->version->flags | second->version->flags;
    bool overwrites =
        second->version->flags & FILE_TRUNCATED || !(either & (FILE_APPENDED | FILE_ALSO_READ));
    return overwrites && second->ts_ns < job_by_id(search, first->job)->end_ns;
}

static void check_writes(struct search *search, uint32_t path)
{
    uint32_t count, i = 1;
    const struct file_change *changes = file_history_changes(search->history, path, &count);
    while (i < count && !clobbers(search, &changes[i - 1], &changes[i]))
        i++;
    if (i >= count || !admit(search, path))
        return;
    const struct job *first = job_by_id(search, changes[i - 1].job);
    const struct job *second = job_by_id(search, changes[i].job);
    struct finding *finding = search->last = context_report(
        search->context, 0, "Race: %s (job %u) and %s (job %u) both wrote %s at once", first->name,
        first->id, second->name, second->id, context_path(search->context, path));
    finding_add_job(finding, first->id);
    finding_add_job(finding, second->id);
    finding_evidence(finding, "job %u opened it at %s and ran until %s; job %u opened it at %s",
                     first->id, units_duration(changes[i - 1].ts_ns).text,
                     units_duration(first->end_ns).text, second->id,
                     units_duration(changes[i].ts_ns).text);
    finding_advise(finding, "Give each job a file of its own. If one recipe makes several targets, "
                            "group them (a b &: in GNU make).");
}

static void find(struct finding_context *context)
{
    const struct recording *recording = context->recording;
    uint32_t path_end = string_table_end(context->jobs->paths);
    g_autofree bool *may_race = g_new0(bool, path_end);
    struct search search = {context, context->graph->history, may_race};
    for (uint32_t path = 1; path < path_end; path++) {
        may_race[path] = file_history_at(search.history, path, INT64_MAX) &&
                         !context->graph->is_bookkeeping[path];
        if (may_race[path])
            check_writes(&search, path);
    }
    for (uint32_t id = 1; id <= recording->process_count; id++)
        check_reads(&search, &recording->processes[id]);
    if (search.count > FINDINGS_PER_KIND)
        finding_evidence(search.last, "%u more files have races", search.count - FINDINGS_PER_KIND);
}

const struct finding_kind race_finding = {"race", find, .is_hazard = true, .needs = ASPECT_MISSES};
