/*
 * When drivers used their CPU time. A recording has only each process's total, and samples of the
 * whole build's. What is left of a sample, once the other processes have had their even share of
 * it, is taken to be the drivers'.
 */
#pragma once

#include "model/recording.h"

typedef struct driver_cpu {
    size_t count;
    int64_t *ts_ns;  /* of the samples, from 0 */
    double *used_ns; /* by then */
} driver_cpu;

/** @is_measured says, by process id, which drivers to take together. */
struct driver_cpu *driver_cpu_measure(const struct recording *recording, const bool *is_measured);
void driver_cpu_free(struct driver_cpu *cpu);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(driver_cpu, driver_cpu_free)

/** Returns the CPU time that they used between two times; never less than 0. */
int64_t driver_cpu_between(const struct driver_cpu *cpu, int64_t from_ns, int64_t to_ns);

/**
 * Returns since when, but no earlier than @least_ns, they had been using @cores or more at @ts_ns.
 * A short lull does not end that.
 */
int64_t driver_cpu_busy_since(const struct driver_cpu *cpu, int64_t least_ns, int64_t ts_ns,
                              double cores);
