-- Version 1 of buildprof's history in ClickHouse, for one node. Times are nanoseconds.
-- docs/reference/history-store.md explains the tables.

-- A recording is one row, jobs and all, so it is stored whole or not at all. Rows are wide, hence
-- the small granules. Read it with FINAL, which hides a row that was added twice at one moment.
CREATE TABLE IF NOT EXISTS buildprof_v1_recordings (
    project String,
    ci_job String,
    branch String,
    id String,
    start_unix_ns Int64,
    labels String,
    command String,
    machine String,
    succeeded Int64,
    is_clean Int64,
    has_cpu Int64,
    wall_ns Int64,
    own_wall_ns Int64,
    cpu_ns Int64,
    job_count Int64,
    cache String,
    cache_hits Int64,
    cache_misses Int64,
    packed String,
    jobs Nested (
        name String,
        output String,
        cpu_ns Int64,
        wall_ns Int64,
        failed Int64,
        cache_hits Int64,
        cache_misses Int64
    )
) ENGINE = ReplacingMergeTree
ORDER BY (project, ci_job, branch, start_unix_ns, id)
SETTINGS index_granularity = 4;

CREATE TABLE IF NOT EXISTS buildprof_v1_changes (
    project String,
    ci_job String,
    branch String,
    build String,
    previous String,
    base String,
    is_by_job Int64,
    base_cpu_ns Float64,
    cpu_change Float64,
    cpu_low Float64,
    cpu_high Float64,
    wall_change Float64,
    wall_low Float64,
    wall_high Float64,
    time_factor Float64,
    causes String
) ENGINE = ReplacingMergeTree
ORDER BY (project, ci_job, branch, build, previous);
