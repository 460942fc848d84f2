-- Version 1 of buildprof's history in SQLite. Times are nanoseconds.
-- docs/reference/history-store.md explains the tables.

CREATE TABLE series (
    number INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    ci_job TEXT NOT NULL,
    branch TEXT NOT NULL,
    UNIQUE (project, ci_job, branch)
);

CREATE TABLE recordings (
    number INTEGER PRIMARY KEY,
    series INTEGER NOT NULL REFERENCES series,
    id TEXT NOT NULL UNIQUE,
    start_unix_ns INTEGER NOT NULL,
    labels TEXT NOT NULL,
    command TEXT NOT NULL,
    machine TEXT NOT NULL,
    succeeded INTEGER NOT NULL,
    is_clean INTEGER NOT NULL,
    has_cpu INTEGER NOT NULL,
    wall_ns INTEGER NOT NULL,
    own_wall_ns INTEGER NOT NULL,
    cpu_ns INTEGER NOT NULL,
    job_count INTEGER NOT NULL,
    cache TEXT NOT NULL,
    cache_hits INTEGER NOT NULL,
    cache_misses INTEGER NOT NULL
);
CREATE INDEX recordings_of_series ON recordings (series, start_unix_ns);

CREATE TABLE summaries (
    recording INTEGER PRIMARY KEY REFERENCES recordings,
    packed BLOB NOT NULL
);

-- The figures are sums over the job's rows in runs, so that no ranking has to read those.
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY,
    series INTEGER NOT NULL REFERENCES series,
    name TEXT NOT NULL,
    output TEXT NOT NULL,
    recordings INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    cache_hits INTEGER NOT NULL DEFAULT 0,
    cache_misses INTEGER NOT NULL DEFAULT 0,
    cpu_ns REAL NOT NULL DEFAULT 0,
    -- These three leave out cache hits and failures.
    full_runs INTEGER NOT NULL DEFAULT 0,
    full_cpu_ns REAL NOT NULL DEFAULT 0,
    full_cpu_squares REAL NOT NULL DEFAULT 0,
    UNIQUE (series, name, output)
);

CREATE TABLE runs (
    job INTEGER NOT NULL REFERENCES jobs,
    start_unix_ns INTEGER NOT NULL,
    recording INTEGER NOT NULL REFERENCES recordings,
    cpu_ns INTEGER NOT NULL,
    wall_ns INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    cache_hits INTEGER NOT NULL,
    cache_misses INTEGER NOT NULL,
    PRIMARY KEY (job, start_unix_ns, recording)
) WITHOUT ROWID;

CREATE TRIGGER sum_runs AFTER INSERT ON runs BEGIN
    UPDATE jobs SET
        recordings = recordings + 1,
        failures = failures + NEW.failed,
        cache_hits = cache_hits + NEW.cache_hits,
        cache_misses = cache_misses + NEW.cache_misses,
        cpu_ns = cpu_ns + NEW.cpu_ns,
        full_runs = full_runs + (NEW.cache_hits + NEW.failed = 0),
        full_cpu_ns = full_cpu_ns + (NEW.cache_hits + NEW.failed = 0) * NEW.cpu_ns,
        full_cpu_squares =
            full_cpu_squares + (NEW.cache_hits + NEW.failed = 0) * 1.0 * NEW.cpu_ns * NEW.cpu_ns
    WHERE number = NEW.job;
END;

CREATE TABLE changes (
    series INTEGER NOT NULL REFERENCES series,
    build TEXT NOT NULL,
    previous TEXT NOT NULL,
    base TEXT NOT NULL,
    is_by_job INTEGER NOT NULL,
    base_cpu_ns REAL NOT NULL,
    cpu_change REAL NOT NULL,
    cpu_low REAL NOT NULL,
    cpu_high REAL NOT NULL,
    wall_change REAL NOT NULL,
    wall_low REAL NOT NULL,
    wall_high REAL NOT NULL,
    time_factor REAL NOT NULL,
    causes TEXT NOT NULL,
    PRIMARY KEY (series, build, previous)
) WITHOUT ROWID;
