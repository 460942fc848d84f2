/* The limits that a cgroup and those above it set, and where their effects are counted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cgroup_counter {
    char *path; /* NULL if there is none */
    const char *label;
    int64_t unit;
};

struct cgroup {
    uint32_t millicores;   /* the lowest quota; 0 for none */
    uint64_t memory_bytes; /* the lowest limit; 0 for none */
    struct cgroup_counter throttled_ns, oom_kills;
};

/** @membership is the text of /proc/PID/cgroup, and @mount the folder where cgroups are mounted. */
struct cgroup cgroup_describe(const char *membership, const char *mount);
struct cgroup cgroup_describe_own(void);
void cgroup_clear(struct cgroup *cgroup);

/** Sets @value to what @counter says now, unless that cannot be read. */
bool cgroup_counter_read(const struct cgroup_counter *counter, int64_t *value);
