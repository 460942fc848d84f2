#include "analysis/snapshot/packed_fields.h"

#include "analysis/snapshot/snapshot.h"

// NOLINTBEGIN(bugprone-sizeof-expression): some members are pointers
#define FIELD(name, kind, type, member)                                                  \
    {                                                                                    \
        name, kind, offsetof(struct type, member), sizeof(((struct type *)NULL)->member) \
    }

const struct packed_field packed_build_fields[] = {
    FIELD("build.start_unix_ns", FIELD_NUMBER, snapshot, start_unix_ns),
    FIELD("build.exit_code", FIELD_NUMBER, snapshot, exit_code),
    FIELD("build.gap_count", FIELD_NUMBER, snapshot, gap_count),
    FIELD("build.peak_jobs", FIELD_NUMBER, snapshot, peak_jobs),
    FIELD("build.slots", FIELD_NUMBER, snapshot, slots),
    FIELD("build.peak_rss_bytes", FIELD_NUMBER, snapshot, peak_rss_bytes),
    FIELD("build.largest_rss_bytes", FIELD_NUMBER, snapshot, largest_rss_bytes),
    FIELD("build.complete", FIELD_FLAG, snapshot, complete),
    FIELD("build.has_files", FIELD_FLAG, snapshot, has_files),
    FIELD("build.has_cpu", FIELD_FLAG, snapshot, has_cpu),
    FIELD("build.has_versions", FIELD_FLAG, snapshot, has_versions),
    FIELD("build.has_processes", FIELD_FLAG, snapshot, has_processes),
    FIELD("build.has_streams", FIELD_FLAG, snapshot, has_streams),
    FIELD("build.has_shell_driver", FIELD_FLAG, snapshot, has_shell_driver),
    FIELD("build.has_queueing", FIELD_FLAG, snapshot, has_queueing),
    FIELD("build.wall_ns", FIELD_TIME, snapshot, wall_ns),
    FIELD("build.cpu_ns", FIELD_TIME, snapshot, cpu_ns),
    FIELD("build.critical_path_ns", FIELD_TIME, snapshot, critical_path_ns),
    FIELD("build.own_wall_ns", FIELD_TIME, snapshot, own_wall_ns),
    FIELD("build.own_critical_path_ns", FIELD_TIME, snapshot, own_critical_path_ns),
    FIELD("build.jobs_ns", FIELD_TIME, snapshot, jobs_ns),
    FIELD("build.hidden_failure", FIELD_TEXT, snapshot, hidden_failure),
    FIELD("build.driver_inputs", FIELD_PATHS, snapshot, driver_inputs),
    FIELD("build.driver_outputs", FIELD_PATHS, snapshot, driver_outputs),
    FIELD("build.steady_versions", FIELD_VERSIONS, snapshot, steady_versions),
    {0},
};

const struct packed_field packed_job_fields[] = {
    FIELD("job.cache_result", FIELD_NUMBER, snapshot_job, cache_result),
    FIELD("job.max_rss_bytes", FIELD_NUMBER, snapshot_job, max_rss_bytes),
    FIELD("job.read_bytes", FIELD_NUMBER, snapshot_job, read_bytes),
    FIELD("job.write_bytes", FIELD_NUMBER, snapshot_job, write_bytes),
    FIELD("job.pace_version", FIELD_NUMBER, snapshot_job, pace.version),
    FIELD("job.pace_work_ns", FIELD_NUMBER, snapshot_job, pace.work_ns),
    FIELD("job.pace_machine", FIELD_NUMBER, snapshot_job, pace.machine),
    FIELD("job.pace_samples", FIELD_NUMBER, snapshot_job, pace.samples),
    FIELD("job.ran_compiler", FIELD_FLAG, snapshot_job, ran_compiler),
    FIELD("job.found_output", FIELD_FLAG, snapshot_job, found_output),
    FIELD("job.is_compile", FIELD_FLAG, snapshot_job, is_compile),
    FIELD("job.is_critical", FIELD_FLAG, snapshot_job, is_critical),
    FIELD("job.has_failed", FIELD_FLAG, snapshot_job, has_failed),
    FIELD("job.has_unseen_input", FIELD_FLAG, snapshot_job, has_unseen_input),
    FIELD("job.needs_awaited", FIELD_FLAG, snapshot_job, needs_awaited),
    FIELD("job.start_ns", FIELD_TIME, snapshot_job, start_ns),
    FIELD("job.wall_ns", FIELD_TIME, snapshot_job, wall_ns),
    FIELD("job.cpu_ns", FIELD_TIME, snapshot_job, cpu_ns),
    FIELD("job.own_ns", FIELD_TIME, snapshot_job, own_ns),
    FIELD("job.ready_ns", FIELD_TIME, snapshot_job, ready_ns),
    FIELD("job.name", FIELD_TEXT, snapshot_job, name),
    FIELD("job.tool", FIELD_TEXT, snapshot_job, tool),
    FIELD("job.cache", FIELD_TEXT, snapshot_job, cache),
    FIELD("job.folder", FIELD_TEXT, snapshot_job, folder),
    FIELD("job.awaited", FIELD_TEXT, snapshot_job, awaited),
    FIELD("job.plain_name", FIELD_PATH, snapshot_job, plain_name),
    FIELD("job.main_program", FIELD_PATH, snapshot_job, main_program),
    FIELD("job.source", FIELD_PATH, snapshot_job, source),
    FIELD("job.common_folder", FIELD_PATH, snapshot_job, common_folder),
    FIELD("job.serial_make", FIELD_PATH, snapshot_job, serial_make),
    FIELD("job.arguments", FIELD_PATHS, snapshot_job, arguments),
    FIELD("job.inner_flags", FIELD_PATHS, snapshot_job, inner_flags),
    FIELD("job.inputs", FIELD_PATHS, snapshot_job, inputs),
    FIELD("job.outputs", FIELD_PATHS, snapshot_job, outputs),
    FIELD("job.own_versions", FIELD_VERSIONS, snapshot_job, own_versions),
    FIELD("job.products", FIELD_VERSIONS, snapshot_job, products),
    {0},
};

const struct packed_field packed_program_fields[] = {
    FIELD("program.runs", FIELD_NUMBER, program_use, runs),
    FIELD("program.io_bytes", FIELD_NUMBER, program_use, io_bytes),
    FIELD("program.is_released", FIELD_FLAG, program_use, is_released),
    FIELD("program.cpu_ns", FIELD_TIME, program_use, cpu_ns),
    FIELD("program.identity", FIELD_TEXT, program_use, identity),
    FIELD("program.path", FIELD_PATH, program_use, path),
    {0},
};

const struct packed_field packed_cache_fields[] = {
    FIELD("cache.key", FIELD_NUMBER, cache_use, key),
    FIELD("cache.read_sources", FIELD_FLAG, cache_use, read_sources),
    FIELD("cache.missed", FIELD_FLAG, cache_use, missed),
    FIELD("cache.compiler", FIELD_TEXT, cache_use, compiler),
    FIELD("cache.arguments", FIELD_PATHS, cache_use, arguments),
    {0},
};

const struct packed_field packed_version_fields[] = {
    FIELD("version.size", FIELD_NUMBER, version, size),
    FIELD("version.digest", FIELD_NUMBER, version, digest),
    FIELD("version.evidence", FIELD_NUMBER, version, evidence),
    FIELD("version.is_program", FIELD_NUMBER, version, is_program),
    FIELD("version.is_kept", FIELD_NUMBER, version, is_kept),
    FIELD("version.path", FIELD_PATH, version, path),
    FIELD("version.name", FIELD_PATH, version, name),
    {0},
};
// NOLINTEND(bugprone-sizeof-expression)

const char *const packed_blind_spots[ASPECT_COUNT] = {
    [ASPECT_WORK] = "blind_to_work",
    [ASPECT_FILES] = "blind_to_files",
    [ASPECT_MISSES] = "blind_to_misses",
    [ASPECT_MEMORY] = "blind_to_memory",
};
