#include "cli/simulate/content.h"

#include "analysis/jobs/failures.h"
#include "base/arrays.h"
#include "cli/simulate/memory.h"

#include <math.h>

enum {
    MAX_JOBS_LISTED = 15
};

static void assume(GPtrArray *assumptions, bool applies, const char *text)
{
    if (applies)
        g_ptr_array_add(assumptions, g_strdup(text));
}

static GPtrArray *list_assumptions(const struct what_if *what_if)
{
    const struct recording *recording = what_if->build->recording;
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    double cores = what_if->scenario.cores;
    cores = cores ? cores : simulate_recorded_cores(what_if->graph);
    assume(all, true, "Jobs and drivers take as long as they did; memory and disk never limit.");
    assume(all, what_if->has_memory && !(recording->start.facts & FACT_RESIDENT),
           "Memory was not recorded by process, so a job counts as its largest process at its "
           "peak; record the build again for better figures.");
    assume(all, what_if->plan,
           "A build fits if it does with all the jobs that overlap at their peaks. Other jobs may "
           "overlap in another run, and the system needs memory too, so leave some room.");
    assume(all, recording->start.facts & FACT_QUEUED,
           "No other work runs: the time that they queued for a CPU is taken out.");
    assume(all, what_if->build->has_processes && !(recording->start.facts & FACT_QUEUED),
           "Time in the queue for a CPU was not recorded, so any such time counts as sleep.");
    assume(all, what_if->scenario.unrecorded,
           "The time that the recorder held processes stopped is taken out.");
    if (isfinite(cores))
        texts_add(all, "Jobs that compute share %g CPU%s (see --cores).", cores,
                  cores == 1 ? "" : "s");
    assume(all, !what_if->scenario.steps,
           "Ready jobs get a slot in their recorded order; a script's steps stay serial.");
    assume(all, what_if->scenario.steps,
           "Jobs of make and Ninja wait only for the files, folders and checks that they rely on, "
           "even across sub-makes; a script's other steps stay serial.");
    assume(all, !what_if->build->has_files,
           "No files were recorded, so most dependencies are unknown: expect less gain.");
    assume(all, what_if->build->has_files && what_if->graph->tree->slots == 1,
           "Order that no file shows (a phony prerequisite) is unseen in a one-job recording.");
    assume(all, what_if->scenario.only,
           "All that read a touched file run again, then all that need those; no cache helps.");
    g_autoptr(GArray) failures = failures_find(what_if->graph->jobs);
    assume(all, recording->is_live, "The build is still running; only its first part is replayed.");
    assume(all,
           recording->has_build && !recording->is_live &&
               (!recording->complete || recording->end.exit_code || failures->len),
           "The build failed or was cut short; only the part that ran is replayed.");
    assume(all, recording->gaps->len > recording->is_live,
           "The recording has gaps; what it missed is not replayed.");
    return all;
}

static struct short_text text_slots(uint32_t slots)
{
    return slots == SLOTS_UNLIMITED ? units_printf("unlimited") : units_printf("%u", slots);
}

/* Returns the jobs that are sped up, or else those that are rebuilt. */
static GPtrArray *jobs_that(const struct what_if *what_if, bool is_sped_up)
{
    const struct jobs *jobs = what_if->graph->jobs;
    GPtrArray *found = g_ptr_array_new();
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (is_sped_up ? what_if->scenario.speedup[id] > 0 : what_if->scenario.only[id])
            g_ptr_array_add(found, &jobs->jobs[id]);
    return found;
}

static void add_jobs(struct document *document, const struct what_if *what_if, bool is_sped_up)
{
    g_autoptr(GPtrArray) found = jobs_that(what_if, is_sped_up);
    int64_t total_ns = 0;
    for (guint i = 0; i < found->len; i++)
        total_ns += job_duration_ns(found->pdata[i]);
    document_addf(document, (struct block){BLOCK_HEADING},
                  "%s: %u of %u jobs, which took %s in all", is_sped_up ? "Sped up" : "Rebuilt",
                  found->len, what_if->graph->jobs->count, units_duration(total_ns).text);
    g_ptr_array_sort(found, job_compare_longest);
    FOR_FIRST_ITEMS (const struct job, job, found, MAX_JOBS_LISTED) {
        document_add(document, (struct block){BLOCK_ITEM, .text = job->name,
                                              .value = units_duration(job_duration_ns(job)).text});
    }
    if (found->len > MAX_JOBS_LISTED)
        document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED},
                      "and %u more (--format json lists them)", found->len - MAX_JOBS_LISTED);
}

static void add_predictions(struct document *document, const struct what_if *what_if)
{
    const char *saves = what_if->scenario.steps ? "saves" : "speedup saves";
    const char *memory = what_if->has_memory ? "peak memory" : NULL;
    const struct table_column columns[] = {
        {"jobs", true},
        {"predicted", true},
        {"of recorded", true, .expendable = 1},
        {what_if_saves(what_if) ? saves : memory, true},
        {what_if_saves(what_if) ? memory : NULL, true},
        {0},
    };
    g_autoptr(table) table = table_new(NULL, NULL, columns);
    FOR_ROWS (const struct prediction, row, what_if->predictions) {
        double percent = 100.0 * row->wall_ns / MAX(what_if->build->wall_ns, 1);
        struct short_text saved = units_duration(row->unchanged_ns - row->wall_ns);
        struct short_text peak = units_bytes(row->peak_bytes);
        table_add(table, (struct table_row){
                             {text_slots(row->slots).text, units_duration(row->wall_ns).text,
                              units_printf("%.0f%%", percent).text,
                              what_if_saves(what_if) ? saved.text : peak.text, peak.text}});
    }
    document_add_table(document, table, 0);
}

/* Returns the memory that the predictions must fit in, or 0 if they are for another machine. */
static uint64_t memory_there_is(const struct what_if *what_if)
{
    bool is_elsewhere = what_if->scenario.cores || what_if->plan;
    return what_if->has_memory && !is_elsewhere ? what_if->build->recording->start.memory_bytes : 0;
}

static void add_memory_warning(struct document *document, const struct what_if *what_if)
{
    const struct build_start *start = &what_if->build->recording->start;
    uint64_t bytes = memory_there_is(what_if);
    g_autoptr(GString) slots = g_string_new(NULL);
    FOR_ROWS (const struct prediction, row, what_if->predictions) {
        if (bytes && row->peak_bytes > bytes)
            g_string_append_printf(slots, "%s%s", slots->len ? ", " : "",
                                   text_slots(row->slots).text);
    }
    if (slots->len)
        document_addf(document, (struct block){BLOCK_NOTE, STYLE_WARN},
                      "With %s at a time, the jobs need more than the %s that %s. They would be "
                      "killed or swap, so that time will not be reached; --memory finds what fits.",
                      slots->str, units_bytes(bytes).text,
                      bytes == start->cgroup_memory_bytes ? "their cgroup allows"
                                                          : "the machine has");
}

void what_if_write_document(const struct what_if *what_if, FILE *out, enum render_format format)
{
    g_autoptr(document) document = document_new(out, format);
    document_addf(document, (struct block){BLOCK_NOTE, .label = "Recorded:"},
                  "%s, %s at a time (replayed: %s); critical path %s",
                  units_duration(what_if->build->wall_ns).text,
                  text_slots(what_if->graph->tree->slots).text,
                  units_duration(what_if->replayed_ns).text,
                  units_duration(what_if->graph->critical_path_ns).text);
    int64_t lost_ns = simulate_lost_ns(what_if->graph);
    if (lost_ns > what_if->build->wall_ns / 20)
        document_addf(document, (struct block){BLOCK_NOTE, STYLE_WARN},
                      "The machine was busy: %s of that was lost to work outside the build. The "
                      "predictions are for a quiet machine.",
                      units_duration(lost_ns).text);
    if (what_if->scenario.speedup)
        add_jobs(document, what_if, true);
    if (what_if->scenario.only)
        add_jobs(document, what_if, false);
    add_predictions(document, what_if);
    add_memory_warning(document, what_if);
    if (what_if->plan)
        memory_add_plan(document, what_if);
    document_add(document, (struct block){BLOCK_HEADING, .text = "Assumptions:"});
    g_autoptr(GPtrArray) assumptions = list_assumptions(what_if);
    for (guint i = 0; i < assumptions->len; i++)
        document_add(document, (struct block){BLOCK_BULLET, .text = assumptions->pdata[i]});
}

static void put_slots(struct json_writer *json, const char *key, uint32_t slots)
{
    json_put_int_or_null(json, key, slots != SLOTS_UNLIMITED, slots);
}

static void put_names(struct json_writer *json, const struct what_if *what_if, bool is_sped_up)
{
    g_autoptr(GPtrArray) names = jobs_that(what_if, is_sped_up);
    for (guint i = 0; i < names->len; i++)
        names->pdata[i] = ((struct job *)names->pdata[i])->name;
    json_put_strings(json, is_sped_up ? "sped_up" : "rebuilt", (const char *const *)names->pdata,
                     names->len);
}

void what_if_write_json(const struct what_if *what_if, FILE *out)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    json_begin_object(json, NULL);
    json_put_int(json, "recorded_wall_ns", what_if->build->wall_ns);
    put_slots(json, "recorded_jobs", what_if->graph->tree->slots);
    json_put_int(json, "replayed_wall_ns", what_if->replayed_ns);
    json_put_int_or_null(json, "other_work_delay_ns",
                         what_if->build->recording->start.facts & FACT_QUEUED,
                         simulate_lost_ns(what_if->graph));
    json_put_int(json, "critical_path_ns", what_if->graph->critical_path_ns);
    uint64_t memory_bytes = memory_there_is(what_if);
    json_put_int_or_null(json, "machine_memory_bytes", memory_bytes, (int64_t)memory_bytes);
    json_begin_array(json, "predictions");
    FOR_ROWS (const struct prediction, row, what_if->predictions) {
        json_begin_object(json, NULL);
        put_slots(json, "jobs", row->slots);
        json_put_int(json, "wall_ns", row->wall_ns);
        if (what_if_saves(what_if))
            json_put_int(json, "saved_ns", row->unchanged_ns - row->wall_ns);
        json_put_int_or_null(json, "peak_rss_bytes", what_if->has_memory, (int64_t)row->peak_bytes);
        json_put_int_or_null(json, "worst_rss_bytes", what_if->has_memory,
                             (int64_t)row->worst_bytes);
        json_end_object(json);
    }
    json_end_array(json);
    if (what_if->plan)
        memory_put_plan(json, what_if);
    if (what_if->scenario.speedup)
        put_names(json, what_if, true);
    if (what_if->scenario.only)
        put_names(json, what_if, false);
    g_autoptr(GPtrArray) assumptions = list_assumptions(what_if);
    json_put_strings(json, "assumptions", (const char *const *)assumptions->pdata,
                     assumptions->len);
    json_end_object(json);
}
