#include "analysis/graph/driver_tree.h"

#include "base/order.h"

static uint32_t add_member(struct driver_tree *driver_tree, struct member member)
{
    const struct member *root = &driver_tree->members[0];
    member.depth = driver_tree->members[member.parent].depth + 1;
    /* What outlasts the command is no part of its wall time. */
    member.start_ns = CLAMP(member.start_ns, 0, root->end_ns);
    member.end_ns = CLAMP(member.end_ns, member.start_ns, root->end_ns);
    driver_tree->members[driver_tree->count] = member;
    return driver_tree->count++;
}

/* Leaves out what is in no job and leads to none, such as the tee that make is piped to. */
static void add_drivers(struct driver_tree *driver_tree)
{
    const struct jobs *jobs = driver_tree->jobs;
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
            .parent = driver_tree->of_process[processes[id].parent],
            .start_ns = processes[id].start_ns,
            .end_ns = end_ns[id],
        };
        driver_tree->of_process[id] = add_member(driver_tree, driver);
    }
}

static void add_jobs(struct driver_tree *driver_tree)
{
    const struct jobs *jobs = driver_tree->jobs;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct member member = {
            .job = id,
            .process = job->root,
            .parent = driver_tree->of_process[job->driver],
            .start_ns = job->start_ns,
            .end_ns = job->end_ns,
        };
        driver_tree->of_job[id] = add_member(driver_tree, member);
    }
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (jobs->job_of[id])
            driver_tree->of_process[id] = driver_tree->of_job[jobs->job_of[id]];
}

/* At one instant: ends, inner ones first; then starts, outer ones first; then the ends of what took
 * no time. */
static int64_t rank_of(const struct driver_tree *driver_tree, struct member_event event)
{
    const struct member *member = &driver_tree->members[event.member];
    if (!event.is_end)
        return member->depth;
    return (member->start_ns == member->end_ns ? INT64_MAX : 0) - member->depth;
}

static int by_time(const void *a, const void *b, void *driver_tree)
{
    struct member_event x = *(const struct member_event *)a, y = *(const struct member_event *)b;
    int64_t left = driver_tree_event_ns(driver_tree, x),
            right = driver_tree_event_ns(driver_tree, y);
    if (left == right) {
        left = rank_of(driver_tree, x);
        right = rank_of(driver_tree, y);
    }
    return COMPARE(left, right);
}

static void order_members(struct driver_tree *driver_tree)
{
    for (uint32_t id = 1; id < driver_tree->count; id++)
        g_array_append_vals(driver_tree->events, ((struct member_event[]){{id, false}, {id, true}}),
                            2);
    g_array_sort_with_data(driver_tree->events, by_time, driver_tree);
    for (guint i = driver_tree->events->len; i-- > 0;) {
        struct member_event event = g_array_index(driver_tree->events, struct member_event, i);
        struct member *member = &driver_tree->members[event.member];
        if (event.is_end)
            continue;
        member->next_sibling = driver_tree->members[member->parent].first_child;
        driver_tree->members[member->parent].first_child = event.member;
    }
}

/* Returns, by member, the most children that ran at once. */
static uint32_t *find_peaks(const struct driver_tree *driver_tree)
{
    uint32_t *peak = g_new0(uint32_t, driver_tree->count);
    g_autofree uint32_t *running = g_new0(uint32_t, driver_tree->count);
    for (guint i = 0; i < driver_tree->events->len; i++) {
        struct member_event event = g_array_index(driver_tree->events, struct member_event, i);
        uint32_t parent = driver_tree->members[event.member].parent;
        running[parent] += event.is_end ? -1 : 1;
        peak[parent] = MAX(peak[parent], running[parent]);
    }
    return peak;
}

static bool is_shell(const struct driver_tree *driver_tree, const struct member *member)
{
    return member->process && driver_tree->jobs->programs[member->process].is_shell;
}

static void classify(struct driver_tree *driver_tree, struct member *member, uint32_t peak)
{
    const struct member *parent = &driver_tree->members[member->parent];
    bool is_root = member == driver_tree->members;
    member->is_scheduled = !is_root && (parent->is_scheduled || parent->kind == MEMBER_SCHEDULER);
    member->most_slots = parent->most_slots;
    if (member->job)
        return;
    struct slot_limit limit = {.is_scheduler = !driver_tree->jobs->recording->process_count};
    if (!is_root)
        limit = slot_limit_of(driver_tree->jobs, member->process);
    if (!limit.is_scheduler && (peak < 2 || is_root || is_shell(driver_tree, member)))
        return;
    member->kind = MEMBER_SCHEDULER;
    member->traits = limit.traits;
    bool inherits = !limit.slots && (limit.traits & SCHEDULER_IN_PASSES);
    member->slots = MAX(MAX(inherits ? parent->most_slots : limit.slots, peak), 1);
    member->most_slots = MAX(member->most_slots, member->slots);
    member->is_sub_build = limit.is_scheduler;
}

/* The -j of the build is not that of the little builds that a configure step tries. */
static const struct member *main_scheduler(const struct driver_tree *driver_tree)
{
    g_autofree int64_t *work_ns = g_new0(int64_t, driver_tree->count);
    g_autofree uint32_t *owner = g_new0(uint32_t, driver_tree->count); /* who set its most_slots */
    uint32_t busiest = 0;
    for (uint32_t id = 1; id < driver_tree->count; id++) {
        const struct member *member = &driver_tree->members[id];
        bool raises = member->most_slots > driver_tree->members[member->parent].most_slots;
        owner[id] = raises ? id : owner[member->parent];
        if (member->job && member->is_scheduled)
            work_ns[owner[id]] += member->end_ns - member->start_ns + 1;
        busiest = work_ns[owner[id]] > work_ns[busiest] ? owner[id] : busiest;
    }
    return &driver_tree->members[busiest];
}

struct driver_tree *driver_tree_build(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    struct driver_tree *driver_tree = g_new(struct driver_tree, 1);
    *driver_tree = (struct driver_tree){
        .jobs = jobs,
        .members = g_new0(struct member, 1 + (size_t)recording->process_count + jobs->count),
        .count = 1,
        .of_job = g_new0(uint32_t, jobs->count + 1),
        .of_process = g_new0(uint32_t, recording->process_count + 1),
        .events = g_array_new(FALSE, FALSE, sizeof(struct member_event)),
    };
    struct member *members = driver_tree->members;
    members[0] = (struct member){.kind = MEMBER_SEQUENCE, .end_ns = MAX(recording->wall_ns, 0)};
    for (uint32_t id = 1; !recording->process_count && id <= jobs->count; id++)
        members[0].end_ns = MAX(members[0].end_ns, jobs->jobs[id].end_ns);
    add_drivers(driver_tree);
    add_jobs(driver_tree);
    order_members(driver_tree);

    g_autofree uint32_t *peak = find_peaks(driver_tree);
    for (uint32_t id = 0; id < driver_tree->count; id++)
        classify(driver_tree, &members[id], peak[id]);
    for (uint32_t id = driver_tree->count - 1; id > 0; id--)
        if (members[id].is_sub_build && is_shell(driver_tree, &members[members[id].parent]))
            members[members[id].parent].is_sub_build = true;
    const struct member *busiest = main_scheduler(driver_tree);
    driver_tree->slots = busiest->most_slots ? busiest->most_slots : MAX(jobs->lane_count, 1);
    driver_tree->traits = busiest->traits;
    return driver_tree;
}

void driver_tree_free(struct driver_tree *driver_tree)
{
    if (!driver_tree)
        return;
    g_free(driver_tree->members);
    g_free(driver_tree->of_job);
    g_free(driver_tree->of_process);
    g_array_unref(driver_tree->events);
    g_free(driver_tree);
}
