/* Says why more or fewer jobs ran at once, from the latest recording of each side. */
#include "analysis/compare/internal.h"
#include "analysis/compare/matching.h"

#define LATE_SHARE 0.25 /* of the build: a job that waits so much longer for a slot starts late */

/* The two builds by how well they overlapped their jobs, whichever of them is the new one. */
struct search {
    struct comparison *comparison;
    const struct snapshot *worse, *better;
    const struct snapshot_job **partners; /* in the better one, by position in the worse */
    bool fell;                            /* the worse one is the new one */
};

static void report(struct search *self, const char *kind, GString *text)
{
    struct schedule_cause cause = {kind, g_string_free(text, FALSE)};
    g_array_append_val(self->comparison->schedule_causes, cause);
}

static GString *add_name(const struct search *self, GString *text, uint32_t name)
{
    cause_append_name(text, snapshot_set_text(self->comparison->set, name));
    return text;
}

static void append_slots(GString *text, uint32_t slots)
{
    if (slots == UINT32_MAX)
        g_string_append(text, "no limit");
    else
        g_string_append_printf(text, "`-j%u`", slots);
}

static void find_slots(struct search *self)
{
    if (!self->worse->slots || self->worse->slots >= self->better->slots)
        return;
    GString *text = g_string_new("the build now has ");
    append_slots(text, side_latest(self->comparison->new)->slots);
    append_slots(g_string_append(text, " instead of "), side_latest(self->comparison->base)->slots);
    report(self, "slots", text);
}

static bool became_serial(const struct search *self, uint32_t position)
{
    const struct snapshot_job *partner = self->partners[position];
    return self->worse->jobs[position].serial_make && partner && !partner->serial_make;
}

static void find_jobserver(struct search *self)
{
    const struct snapshot_job *longest = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; self->better->slots != 1 && i < self->worse->job_count; i++) {
        const struct snapshot_job *job = &self->worse->jobs[i];
        count += became_serial(self, i);
        if (became_serial(self, i) && (!longest || job->wall_ns > longest->wall_ns))
            longest = job;
    }
    if (count < 2)
        return;
    GString *text = add_name(self, g_string_new("the sub-make in "), longest->serial_make);
    bool is_alone = true;
    for (uint32_t i = 0; i < self->worse->job_count; i++)
        is_alone &=
            !became_serial(self, i) || self->worse->jobs[i].serial_make == longest->serial_make;
    g_string_append(text, is_alone ? "" : " and others");
    g_string_append_printf(text, " %s the jobserver, so %u jobs %s run one at a time",
                           self->fell ? "lost" : "got", count, self->fell ? "now" : "no longer");
    report(self, "jobserver", text);
}

/* Returns the job that the one at @position had to wait for, if that had ended; else NULL. */
static const struct snapshot_job *find_awaited(const struct snapshot *snapshot, uint32_t position,
                                               GHashTable *by_name)
{
    const struct snapshot_job *job = &snapshot->jobs[position];
    const struct snapshot_job *awaited =
        g_hash_table_lookup(by_name, GUINT_TO_POINTER(job->awaited));
    return awaited && awaited->end_ns <= job->start_ns ? awaited : NULL;
}

/* A wait is new if, in the other build, the job could start before the one it waits for ended. */
static bool is_new_wait(const struct search *self, uint32_t position,
                        const struct snapshot_job *awaited)
{
    const struct snapshot_job *partner = self->partners[position];
    const struct snapshot_job *other = self->partners[awaited - self->worse->jobs];
    return partner && !became_serial(self, position) &&
           (!other || (partner->awaited != other->name && partner->ready_ns < other->end_ns));
}

static void find_order(struct search *self)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL); /* the last to have started */
    const struct snapshot_job *waiter = NULL, *longest = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->worse->job_count; i++) {
        const struct snapshot_job *job = &self->worse->jobs[i];
        const struct snapshot_job *awaited = find_awaited(self->worse, i, by_name);
        if (job->name)
            g_hash_table_insert(by_name, GUINT_TO_POINTER(job->name), (void *)job);
        if (!awaited || !is_new_wait(self, i, awaited))
            continue;
        count++;
        if (job->is_critical && (!longest || awaited->wall_ns > longest->wall_ns))
            waiter = job, longest = awaited;
    }
    if (!waiter)
        return;
    GString *text = add_name(self, g_string_new(NULL), waiter->name);
    g_string_append(text, self->fell ? " now waits for " : " no longer waits for ");
    add_name(self, text, longest->name);
    if (self->fell && self->comparison->has_files)
        g_string_append(text, waiter->needs_awaited ? ", whose output it reads"
                                                    : ", though it reads nothing that this makes");
    if (count > 1)
        g_string_append_printf(text, " (one of %u such waits)", count);
    report(self, "order", text);
}

static double queued_share(const struct snapshot *snapshot, const struct snapshot_job *job)
{
    return (double)(job->start_ns - job->ready_ns) / (double)MAX(snapshot->wall_ns, 1);
}

/* With the same slots and the same waits, a long job may still be left for last. */
static void find_late_start(struct search *self)
{
    const struct snapshot_job *late = NULL, *early = NULL;
    for (uint32_t i = 0; i < self->worse->job_count; i++) {
        const struct snapshot_job *job = &self->worse->jobs[i], *partner = self->partners[i];
        if (partner && job->is_critical && (!late || job->wall_ns > late->wall_ns) &&
            queued_share(self->worse, job) > queued_share(self->better, partner) + LATE_SHARE)
            late = job, early = partner;
    }
    if (!late)
        return;
    ptrdiff_t places[] = {early - self->better->jobs + 1, late - self->worse->jobs + 1};
    if (places[1] <= places[0])
        return;
    GString *text = add_name(self, g_string_new("the long job "), late->name);
    g_string_append_printf(text, " now starts as number %td instead of %td", places[self->fell],
                           places[!self->fell]);
    report(self, "start", text);
}

void comparison_explain_schedule(struct comparison *self)
{
    enum change_status status = self->metrics[METRIC_PARALLELISM].status;
    if (status != CHANGE_SLOWER && status != CHANGE_FASTER)
        return;
    bool fell = status == CHANGE_SLOWER;
    const struct snapshot *worse = side_latest(fell ? self->new : self->base);
    const struct snapshot *better = side_latest(fell ? self->base : self->new);
    g_autofree const struct snapshot_job **partners = matching_partners(better, worse);
    struct search search = {self, worse, better, partners, fell};
    find_slots(&search);
    find_jobserver(&search);
    /* With one slot, order costs nothing. */
    if (worse->slots != 1)
        find_order(&search);
    if (self->schedule_causes->len == 0)
        find_late_start(&search);
}
