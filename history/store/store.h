/*
 * Keeps what is known of recordings, in an SQLite file or on a ClickHouse server. Nothing in a
 * store is ever changed or removed, so readers need no lock between their questions. All that these
 * functions return, unless it says otherwise, belongs to the store. Errors name the store.
 * docs/reference/history-store.md has the schema.
 */
#pragma once

#include "analysis/compare/result.h"

/* The builds of one CI job on one branch. Each part may be "". */
struct series_key {
    const char *project, *ci_job, *branch;
};

struct stored_series {
    struct series_key key;
    int64_t recordings, latest_unix_ns;
};

struct stored_recording {
    struct series_key series;
    const char *id;
    int64_t start_unix_ns;
    char **labels; /* "KEY=VALUE" */
    const char *command;
    const char *machine; /* the same for machines that are alike */
    bool succeeded, is_clean;
    bool has_cpu; /* if not, the lengths of jobs stand in for all its CPU times */
    int64_t wall_ns, cpu_ns, job_count;
    int64_t own_wall_ns; /* without the time that other work held the CPUs */
    const char *cache;   /* the name of a compiler cache that it used, or "" */
    int64_t cache_hits, cache_misses;
};

/* The same job in every build, clean or not. */
struct job_key {
    const char *name;
    const char *output; /* relative to the build's folder; "" if it has none there */
};

/* All jobs with one key in one recording. */
struct stored_run {
    struct job_key key;
    int64_t cpu_ns, wall_ns;
    bool failed;
    int64_t cache_hits, cache_misses;
};

/* How a build differs from those before it. It is worked out once, and stored. */
struct stored_change {
    struct series_key series;
    const char *build, *previous; /* ids; it holds only while they are neighbours */
    const char *base;   /* the latest build that it was compared with; "" if none is like it */
    bool is_by_job;     /* against each job's last run, and then `wall` says nothing */
    double base_cpu_ns; /* of which `cpu` is a share */
    struct interval cpu, wall;
    double time_factor; /* its machine's time for the same work, over the base's */
    char **causes;      /* sentences, the dearest first */
};

struct job_total {
    struct job_key key;
    int64_t recordings, failures, cache_hits, cache_misses;
    double cpu_ns;
    int64_t full_runs; /* no cache hit and no failure; the next two are sums over those */
    double full_cpu_ns, full_cpu_squares;
};

/* Some jobs, in one recording. */
struct job_sum {
    int64_t jobs, full_runs, cpu_ns, wall_ns;
};

typedef struct store store;

/**
 * Opens @address, a path or an http(s) URL. NULL means $BUILDPROF_STORE, or else a file in the
 * user's data folder. Only if @will_add is anything made; a store that is not there is empty.
 */
struct store *store_open(const char *address, bool will_add, GError **error);
void store_close(struct store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store, store_close)

/** Returns its address, which holds no secret. */
const char *store_name(const struct store *store);

/**
 * Adds a recording with its @runs (struct stored_run) and its packed snapshot, all or nothing. If
 * its id is there already, this changes nothing and sets *@is_new to false.
 */
bool store_add(struct store *store, const struct stored_recording *recording, const GArray *runs,
               GBytes *packed, bool *is_new, GError **error);

/** Adds @changes (struct stored_change *), of recordings that are there. */
bool store_add_changes(struct store *store, const GPtrArray *changes, GError **error);

/* Each of the next four returns an array of the struct that it is named for, in no order. @series
 * is an array of struct series_key. */
GArray *store_list_series(struct store *store, GError **error);
GArray *store_list_recordings(struct store *store, const GArray *series, GError **error);
GArray *store_list_changes(struct store *store, struct series_key series, GError **error);
GArray *store_list_job_totals(struct store *store, const GArray *series, GError **error);

/** Returns the packed snapshot of @recording, for the caller to free. */
GBytes *store_read_packed(struct store *store, const struct stored_recording *recording,
                          GError **error);

/**
 * Returns a table from the id of each recording of @series that ran some of @jobs (struct job_key)
 * to their struct job_sum. The caller frees it.
 */
GHashTable *store_sum_jobs(struct store *store, const GArray *series, const GArray *jobs,
                           GError **error);

/**
 * Finds the last run of each of @runs (struct stored_run) among the recordings of @series that
 * succeeded and started in [@from_ns, @before_ns). A cache hit counts only for a cache hit. Returns
 * a table from the ids of those recordings to how many they have, for the caller to free.
 */
GHashTable *store_find_last_runs(struct store *store, struct series_key series, const GArray *runs,
                                 int64_t from_ns, int64_t before_ns, GError **error);
