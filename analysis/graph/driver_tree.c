#include "analysis/graph/driver_tree.h"

#include "base/order.h"

static uint32_t add_member(struct outline *outline, struct member member)
{
    const struct member *root = &outline->members[0];
    member.depth = outline->members[member.parent].depth + 1;
    /* What outlasts the command is no part of its wall time. */
    member.start_ns = CLAMP(member.start_ns, 0, root->end_ns);
    member.end_ns = CLAMP(member.end_ns, member.start_ns, root->end_ns);
    outline->members[outline->count] = member;
    return outline->count++;
}

/* Leaves out what is in no job and leads to none, such as the tee that make is piped to. */
static void add_drivers(struct outline *outline)
{
    const struct jobs *jobs = outline->jobs;
    const struct process *processes = jobs->recording->processes;
    uint32_t count = jobs->recording->process_count;
    g_autofree bool *leads = g_new0(bool, count + 1);
    g_autofree int64_t *end_ns = g_new0(int64_t, count + 1);
    for (uint32_t id = count; id > 0; id--) {
        const struct process *process = &processes[id];
        leads[id] |= jobs->is_driver[id] || jobs->job_of[id];
        leads[process->parent] |= leads[id];
        end_ns[id] = MAX(process->end_ns, end_ns[process->successor]);
    }
    for (uint32_t id = 1; id <= count; id++) {
        if (!leads[id] || jobs->job_of[id])
            continue;
        struct member driver = {
            .kind = MEMBER_SEQUENCE,
            .process = id,
            .parent = outline->of_process[processes[id].parent],
            .start_ns = processes[id].start_ns,
            .end_ns = end_ns[id],
        };
        outline->of_process[id] = add_member(outline, driver);
    }
}

static void add_jobs(struct outline *outline)
{
    const struct jobs *jobs = outline->jobs;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct member member = {
            .job = id,
            .process = job->root,
            .parent = outline->of_process[job->driver],
            .start_ns = job->start_ns,
            .end_ns = job->end_ns,
        };
        outline->of_job[id] = add_member(outline, member);
    }
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (jobs->job_of[id])
            outline->of_process[id] = outline->of_job[jobs->job_of[id]];
}

/* At one instant: ends, inner ones first; then starts, outer ones first; then the ends of what took
 * no time. */
static int64_t rank_of(const struct outline *outline, struct member_event event)
{
    const struct member *member = &outline->members[event.member];
    if (!event.is_end)
        return member->depth;
    return (member->start_ns == member->end_ns ? INT64_MAX : 0) - member->depth;
}

static int by_time(const void *a, const void *b, void *outline)
{
    struct member_event x = *(const struct member_event *)a, y = *(const struct member_event *)b;
    int64_t left = outline_event_ns(outline, x), right = outline_event_ns(outline, y);
    if (left == right) {
        left = rank_of(outline, x);
        right = rank_of(outline, y);
    }
    return COMPARE(left, right);
}

static void order_members(struct outline *outline)
{
    for (uint32_t id = 1; id < outline->count; id++)
        g_array_append_vals(outline->events, ((struct member_event[]){{id, false}, {id, true}}), 2);
    g_array_sort_with_data(outline->events, by_time, outline);
    for (guint i = outline->events->len; i-- > 0;) {
        struct member_event event = g_array_index(outline->events, struct member_event, i);
        struct member *member = &outline->members[event.member];
        if (event.is_end)
            continue;
        member->next_sibling = outline->members[member->parent].first_child;
        outline->members[member->parent].first_child = event.member;
    }
}

/* Returns, by member, the most children that ran at once. */
static uint32_t *find_peaks(const struct outline *outline)
{
    uint32_t *peak = g_new0(uint32_t, outline->count);
    g_autofree uint32_t *running = g_new0(uint32_t, outline->count);
    for (guint i = 0; i < outline->events->len; i++) {
        struct member_event event = g_array_index(outline->events, struct member_event, i);
        uint32_t parent = outline->members[event.member].parent;
        running[parent] += event.is_end ? -1 : 1;
        peak[parent] = MAX(peak[parent], running[parent]);
    }
    return peak;
}

static bool is_shell(const struct outline *outline, const struct member *member)
{
    return member->process && outline->jobs->programs[member->process].is_shell;
}

static void classify(struct outline *outline, struct member *member, uint32_t peak)
{
    const struct member *parent = &outline->members[member->parent];
    bool is_root = member == outline->members;
    member->is_scheduled = !is_root && (parent->is_scheduled || parent->kind == MEMBER_SCHEDULER);
    member->most_slots = parent->most_slots;
    if (member->job)
        return;
    struct slot_limit limit = {.is_scheduler = !outline->jobs->recording->process_count};
    if (!is_root)
        limit = slot_limit_of(outline->jobs, member->process);
    if (!limit.is_scheduler && (peak < 2 || is_root || is_shell(outline, member)))
        return;
    member->kind = MEMBER_SCHEDULER;
    member->traits = limit.traits;
    bool inherits = !limit.slots && (limit.traits & SCHEDULER_IN_PASSES);
    member->slots = MAX(MAX(inherits ? parent->most_slots : limit.slots, peak), 1);
    member->most_slots = MAX(member->most_slots, member->slots);
    member->is_sub_build = limit.is_scheduler;
}

/* The -j of the build is not that of the little builds that a configure step tries. */
static const struct member *main_scheduler(const struct outline *outline)
{
    g_autofree int64_t *work_ns = g_new0(int64_t, outline->count);
    g_autofree uint32_t *owner = g_new0(uint32_t, outline->count); /* who set its most_slots */
    uint32_t busiest = 0;
    for (uint32_t id = 1; id < outline->count; id++) {
        const struct member *member = &outline->members[id];
        bool raises = member->most_slots > outline->members[member->parent].most_slots;
        owner[id] = raises ? id : owner[member->parent];
        if (member->job && member->is_scheduled)
            work_ns[owner[id]] += member->end_ns - member->start_ns + 1;
        busiest = work_ns[owner[id]] > work_ns[busiest] ? owner[id] : busiest;
    }
    return &outline->members[busiest];
}

struct outline *outline_build(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){
        .jobs = jobs,
        .members = g_new0(struct member, 1 + (size_t)recording->process_count + jobs->count),
        .count = 1,
        .of_job = g_new0(uint32_t, jobs->count + 1),
        .of_process = g_new0(uint32_t, recording->process_count + 1),
        .events = g_array_new(FALSE, FALSE, sizeof(struct member_event)),
    };
    struct member *members = outline->members;
    members[0] = (struct member){.kind = MEMBER_SEQUENCE, .end_ns = MAX(recording->wall_ns, 0)};
    for (uint32_t id = 1; !recording->process_count && id <= jobs->count; id++)
        members[0].end_ns = MAX(members[0].end_ns, jobs->jobs[id].end_ns);
    add_drivers(outline);
    add_jobs(outline);
    order_members(outline);

    g_autofree uint32_t *peak = find_peaks(outline);
    for (uint32_t id = 0; id < outline->count; id++)
        classify(outline, &members[id], peak[id]);
    for (uint32_t id = outline->count - 1; id > 0; id--)
        if (members[id].is_sub_build && is_shell(outline, &members[members[id].parent]))
            members[members[id].parent].is_sub_build = true;
    const struct member *busiest = main_scheduler(outline);
    outline->slots = busiest->most_slots ? busiest->most_slots : MAX(jobs->lane_count, 1);
    outline->traits = busiest->traits;
    return outline;
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    g_free(outline->members);
    g_free(outline->of_job);
    g_free(outline->of_process);
    g_array_unref(outline->events);
    g_free(outline);
}
