buildprof-history(1)

# NAME

buildprof-history - keep every build, and show the trend and what made it

# SYNOPSIS

*buildprof history add* _FILE_... [*--store* _STORE_] [*--label* _KEY_=_VALUE_]...

*buildprof history* [_OPTIONS_]

# DESCRIPTION

*history add* puts a summary of each recording in a store, after which the
recording is no longer needed. Many jobs may add at once. A recording that is
there already changes nothing, and one that is interrupted is stored whole or not
at all, so it is always safe to try again. A recording without a date, such as an
imported _.ninja_log_, counts as from when its file was written.

*history* shows the trend of CPU time and wall time at one machine's speed, the
commits at which it stepped and why, the slow creep between steps and the jobs
behind it, the jobs that cost, fail or vary most, and the hit rates of compiler
caches. *buildprof-diff*(1) can take its base from the same store.

A _series_ is the builds of one project, CI job and branch. The trend follows one
series: of the project that you are in if there is one, on the main branch if there
is one, and otherwise the longest. The main branch is the default branch that
GitHub, GitLab, Buildkite or git's *origin/HEAD* names, or else *main*, *master* or
*trunk*. Failed builds are listed and counted, but are no part of the trend.

A step is a lasting change of 3% in CPU time, or of 10% in wall time alone, that
stands out from the noise. An incremental or cached build moves the trend by what
its jobs gained since each last ran.

# STORES

A store is an SQLite file, or the address of a ClickHouse server's HTTP interface,
such as _https://HOST:8443/?database=NAME_. *history add* makes the file or the
tables. A store that is not there yet is empty. A server is reached through
*curl*(1), and its login comes only from the environment.

# LABELS

A recording gets these labels from the variables of GitHub Actions, GitLab,
Jenkins or Buildkite, and otherwise from git. *--label* overrides them.

*commit*, *branch*, *project*
	What was built. From git, the project is the path of the remote *origin*.

*job*, *runner*, *run*
	The CI job's name, its machine, and the run of its pipeline. GitHub gives every
	job of a matrix the same name, so label those yourself, as in *job=clang*.

*target-branch*
	The branch that a pull request is for. If it comes from a branch of that name, or
	from *main*, *master* or *trunk*, as a fork's may, its *branch* is *pull:*_NAME_.

*shard*
	The part of the job. Recordings of one job, run and commit are one build if
	their shards differ, or, without this label, their commands. Its CPU time is
	their sum, and its wall time is that of the longest.

A build in a container may not see the CI job's variables. *history add* and
*diff --store* then supply them, for a recording of the past day that has no
other commit or run.

# OPTIONS

*--store* _STORE_
	The store to use instead of the default.

*--job* _REGEX_
	Follow only the jobs whose name or output matches this Perl-compatible
	expression. Their times are summed.

*--branch* _NAME_
	Take only the builds of this branch.

*--project* _NAME_
	Take only the builds of this project.

*--ci-job* _NAME_
	Take only the builds that have this label *job*.

*--label* _KEY_=_VALUE_
	With *add*, set or replace a label of the recordings. Repeatable.

*--format* _FORMAT_
	*text* (the default), *markdown*, *json*, or *html*, one self-contained page
	with the plots.

*-o*, *--output* _OUT_
	Write to _OUT_ instead of standard output.

*-h*, *--help*
	List the options.

# JSON

Times are nanoseconds. With *--job*, figures are those of the matching jobs.

*builds*
	All that the options let through, oldest first: *id*, *labels*,
	*start_unix_ns*, *wall_ns* and *cpu_ns* as measured, *steady_cpu_ns* (what a
	whole build would have cost at one machine's speed; null outside the trend),
	*jobs*, *shards*, *succeeded*, *incremental*, *machine*, *cache_hits* and
	*cache_misses*.

*growth_percent*, *growth_low_percent*, *growth_high_percent*
	The change in CPU time from the trend's first build to its last, and the
	bounds of a 95% interval. *wall_growth_percent* is the same for wall time.
	Each is null if there is no such build.

*steps*
	Oldest first: the build's *id* and *labels*, the id of the one *before*,
	*metric* (_cpu_ or _wall_), *change_percent*, and *causes*, which are sentences.

*creep*
	Null, or the largest change without a step: the ids *from* and *to*,
	*change_percent*, *causes*, and *jobs* with *name*, *before_ns* and *change_ns*.

*costliest_jobs*, *failing_jobs*, *varying_jobs*, *missing_jobs*
	The first hundred of each ranking, over all listed branches of the series'
	project and CI job. The last is by misses of a cache. Each has *name*,
	*output*, *runs*, *cpu_ns* (summed), *failures*, *cache_hits* and
	*cache_misses*. *usual_cpu_ns* and *spread_ns* are the mean and the standard
	deviation of the runs that were neither hits nor failures.

*caches*
	Each has *name*, *builds*, *hits*, *misses* and *hit_percent*.

*series*, *warnings*
	Each series has *project*, *ci_job*, *branch*, *recordings* and *followed*.

# ENVIRONMENT

*BUILDPROF_STORE*
	The default store. Without it, that is _buildprof/history.db_ in
	*XDG_DATA_HOME*, or in _~/.local/share_.

*CLICKHOUSE_USER*, *CLICKHOUSE_PASSWORD*
	The login for a server. It is never stored or printed.

# EXIT STATUS

*0*
	Done.

*2*
	Bad usage, a store that cannot be used, or a file that cannot be read. The other
	files are still added.

# EXAMPLES

```
buildprof history add output.buildprof
buildprof history
buildprof history --format html -o history.html
```

# SEE ALSO

*buildprof*(1), *buildprof-diff*(1)
