#include "analysis/jobs/own/driver_cpu.h"

#include "base/order.h"

static size_t samples_until(const struct driver_cpu *cpu, int64_t ts_ns)
{
    return order_count_until(cpu->ts_ns, sizeof *cpu->ts_ns, cpu->count, ts_ns);
}

struct driver_cpu *driver_cpu_measure(const struct recording *recording, const bool *is_measured)
{
    struct driver_cpu *cpu = g_new(struct driver_cpu, 1);
    size_t count = recording->load->len + 1;
    *cpu = (struct driver_cpu){count, g_new0(int64_t, count), g_new0(double, count)};
    for (size_t i = 1; i < count; i++) {
        const struct load_point *point = &g_array_index(recording->load, struct load_point, i - 1);
        cpu->ts_ns[i] = point->ts_ns;
        cpu->used_ns[i] = (double)point->sample.cpu_ns;
    }
    /* The others have used slope * t + base by time t. These are the changes at each sample. */
    g_autofree double *slopes = g_new0(double, count + 1), *bases = g_new0(double, count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (is_measured[id])
            continue;
        double used_ns = (double)process_cpu_ns(process);
        double rate = used_ns / (double)MAX(process->end_ns - process->start_ns, 1);
        size_t first = samples_until(cpu, process->start_ns);
        size_t end = samples_until(cpu, process->end_ns);
        bases[end] += used_ns;
        if (first == end)
            continue;
        slopes[first] += rate;
        slopes[end] -= rate;
        bases[first] -= rate * (double)process->start_ns;
        bases[end] += rate * (double)process->start_ns;
    }
    double slope = 0, base = 0;
    for (size_t i = 0; i < count; i++) {
        slope += slopes[i];
        base += bases[i];
        cpu->used_ns[i] -= slope * (double)cpu->ts_ns[i] + base;
    }
    return cpu;
}

void driver_cpu_free(struct driver_cpu *cpu)
{
    g_free(cpu->ts_ns);
    g_free(cpu->used_ns);
    g_free(cpu);
}

static double used_by(const struct driver_cpu *cpu, int64_t ts_ns)
{
    size_t next = MAX(samples_until(cpu, ts_ns), 1), last = next - 1;
    if (next == cpu->count)
        return cpu->used_ns[last];
    double part =
        (double)(ts_ns - cpu->ts_ns[last]) / (double)MAX(cpu->ts_ns[next] - cpu->ts_ns[last], 1);
    return cpu->used_ns[last] + part * (cpu->used_ns[next] - cpu->used_ns[last]);
}

int64_t driver_cpu_between(const struct driver_cpu *cpu, int64_t from_ns, int64_t to_ns)
{
    return (int64_t)CLAMP(used_by(cpu, to_ns) - used_by(cpu, from_ns), 0, 0x1p60);
}

int64_t driver_cpu_busy_since(const struct driver_cpu *cpu, int64_t least_ns, int64_t ts_ns,
                              double cores)
{
    int64_t since_ns = ts_ns, from_ns = ts_ns;
    double best = 0, used_ns = used_by(cpu, ts_ns);
    for (size_t i = samples_until(cpu, ts_ns); i-- > 0 && from_ns > least_ns;) {
        from_ns = MAX(cpu->ts_ns[i], least_ns);
        double surplus = used_ns - used_by(cpu, from_ns) - cores * (double)(ts_ns - from_ns);
        if (surplus > best) {
            best = surplus;
            since_ns = from_ns;
        }
    }
    return since_ns;
}
