buildprof-diff(1)

# NAME

buildprof-diff - tell whether a change made the build slower, and why

# SYNOPSIS

*buildprof diff* [_OPTIONS_] _BASE_ _NEW_

*buildprof diff* [_OPTIONS_] *--base* _FILE_... *--new* _FILE_...

*buildprof diff* [_OPTIONS_] *--store* _STORE_ _NEW_...

# DESCRIPTION

Matches the jobs of two builds by what they make, whatever their checkout paths,
temporary names, order and parallelism. Jobs whose commands, programs and inputs
did not change show how fast each machine was, and so does a fixed piece of work
that the recorder times. Every change is given as if both builds had run on the
base's machine. Jobs that changed for one reason, such as a flag, an edited file,
a compiler or a cache miss, are reported as one line.

The verdict is *slower*, *faster*, *same* or *inconclusive*. It follows CPU time
and wall time, and is *slower* if either surely rose. An inconclusive result says
what would settle it. A failed or cut build, or a clean build against an
incremental one, is not comparable: that gives a warning and *inconclusive*.

If a shell ran the jobs and only some recordings have standard streams, all are
divided into jobs as if none had, and a warning says so. For that, those with
streams are read twice, so they must be files and not pipes.

A gate cannot be judged if the builds are not comparable, or if a recording lacks
what the gate measures, as when a *daemon* gap hides the compiles. Nor can *wall*
if the machines had different numbers of CPUs. Every format gives the reason and
the remedy.

With several recordings a side, their medians are compared, and failed builds
among them are left out. A directory stands for the recordings in it and one
level below. If the base is a directory, its recordings are also plotted in the
order in which they were made, the steps in that trend are marked, and only those
since the last step are the base. One recording after a step is left out as an
outlier, unless the project itself made it slower. A label *commit* names a
recording in the plot.

Recordings with different labels *shard*, and the same run and commit, are one
build.

A _.ninja\_log_ can be compared once *buildprof-import*(1) has read it. It has
wall times only, so it shows no causes and takes only the *wall* gate.

# A BASE FROM THE HISTORY

With *--store*, *--branch* or *--since*, or with one recording and *BUILDPROF_STORE*
set, the base comes from the store of *buildprof-history*(1). It is taken from the
builds of the same project and CI job, on the branch that the pull request is for,
or else the main branch. If git knows the new build's commit, the base ends at the
nearest stored ancestor of that, which is the merge base. A shallow checkout knows
its own commits and the parents of the oldest. If none of those is stored, the base
ends at the branch's latest build.

The base is up to five builds since the project last changed its cost, from
machines like the new build's if there are any. If the new build or the latest
stored one is incremental or cached, each job is compared with its last run
instead. The change is then a share of the jobs that ran, and only *cpu* can be
judged. New jobs count if they would add 5% to a whole build. A build that ran no
job passes.

If the store has no such build, the verdict is *inconclusive*, no gate can be
judged, and the JSON has an empty *base* and no figures.

# CACHE MISSES

If ccache or sccache missed in the new build, each such compile is compared with
its run in the base, and those with one cause are one line. The cause is the
compiler, a flag, an input whose content differs, or the folder of the build. If
the recordings do not decide, as for a cold cache, it is _unknown_. A call that
the cache cannot take, or that fails, is no miss.

A *-D* or *-I* matters only if it changes the preprocessed text, and so does an
edit. Where several of those differ, all are named.

Stop sccache's server before you record, so that the build starts it. Otherwise
its hits and misses are not recorded, and *diff* says so.

# REPRODUCIBILITY

*diff* names the first jobs whose outputs differ though their commands and the
contents of their inputs do not, as when they hold the time or a random number.
Jobs that only inherit such a difference are counted. Record two clean builds of
the same sources, without a compiler cache, to check them all. If the builds ran
in different folders, it says so, since outputs often hold that name.

A job is _not known_ if an output or an input has no hash, or if a script gave
it text that is in no file. Logs, lists of dependencies, and temporaries that
change no lasting file are left out. Environment variables, the listings of
folders and the network are not recorded, so a job whose output follows from
those is named too.

Both sections use the latest recording of each side, and have no part in the
verdict or the gates.

# OPTIONS

*--base* _FILE_...
	Recordings from before the change, or directories of them. Repeatable.

*--new* _FILE_...
	Recordings from after the change, or directories of them. Repeatable.

*--store* _STORE_
	Take the base from this history: a file, or ClickHouse's URL.

*--branch* _NAME_
	Take the latest stored builds of this branch, not those at the merge base.

*--since* _COMMIT_
	Take the stored builds of this commit, or of the nearest one before it. A gate
	then catches creep that no single commit would trip it with. It may be any name
	that git knows, such as a tag.

*--fail-on* _METRIC_=_PERCENT_
	Exit 1 if _METRIC_ grew by more than _PERCENT_ and its 95% interval lies
	above zero. Repeatable, or a list with commas. The metrics are *cpu*, *wall*,
	*critical-path* and *memory*, which is either the whole build's peak or that
	of its largest process.

*--format* _FORMAT_
	*text* (the default); *markdown*, which always fits a pull-request comment;
	*json*; or *html*, one self-contained page with both timelines.

*-o*, *--output* _OUT_
	Write to _OUT_ instead of standard output. It may not be one of the inputs.

*-h*, *--help*
	List the options.

# JSON

Times are nanoseconds. Fields named _base_ and _new_ are as measured; changes
allow for the machine. The bounds _low_ and _high_ are those of a 95% interval.

*verdict*, *message*, *advice*
	The verdict, a headline, and what would settle it (or null).

*schedule*
	How and why parallelism changed, or null.

*schedule_causes*
	Each has a *message* and a *kind*: _slots_ (another *-j*), _jobserver_, _order_
	(a job waits for another) or _start_ (a long job starts late).

*comparable*, *warnings*, *base*, *new*
	Whether the sides could be judged, any warnings, and the files compared.

*gates*
	Each has *metric*, *limit_percent*, *result* (_passed_, _unsure_, _unjudged_
	or _failed_) and *reason*, which is null unless it is _unjudged_.

*metrics*
	*cpu_ns*, *wall_ns*, *critical_path_ns*, *parallelism*, *peak_memory_bytes*
	and *largest_process_bytes*. Each is null or has *status*, *base* and *new*
	(*median*, *min*, *max*), *change_percent*, *low_percent* and *high_percent*.
	The status _slower_ means worse: more memory, or less parallelism.

*machine*
	*time_factor* (the new machine's time for the same work, over the base's),
	*wall_factor* (the same by the clock), *error_percent*,
	*job_noise_percent*, *unchanged_jobs*, and *timed_factor* (by the recorder's
	fixed work and the waits for a CPU; null if a side has none).

*groups*
	Largest first: *message*, *causes*, *jobs* (names), *change_ns*, and
	*wait_change_ns* for time spent without the CPU.

*cache_misses*
	Dearest first: *kind* (_compiler_, _flag_, _input_, _folder_ or _unknown_),
	*cache*, *message*, *added_flags*, *removed_flags*, *paths* (the inputs that
	differ), *jobs* (names) and their *cpu_ns*.

*cache_jobs_unseen*
	How many jobs asked a cache server that was not recorded.

*irreproducible*
	In order of start: *name*, *message*, *outputs* (the paths that differ) and
	*other_folder*.

*reproducibility*
	*recorded* is false if a side has no hashes; then nothing is known, and the
	lists are empty. *unknown* lists, in the form above, the jobs that may be
	irreproducible. *inherited* counts those that only inherit a difference.

*jobs*
	Largest change first: *name*, *status* (_slower_, _faster_, _same_, _added_ or
	_removed_), *base_cpu_ns*, *new_cpu_ns*, *base_wall_ns*, *new_wall_ns*,
	*change_ns*, *low_ns*, *high_ns*, *wait_change_ns* and *causes*. A job that is
	the same may have causes: differences that cost nothing measurable.

*trend*
	Only with a directory or a store as the base: *file*, *start_unix_ns*, *new*,
	*measured_ns*, *steady_ns* (at one machine's speed; null if not comparable),
	and where the cost stepped, *step* with *change_percent* and *message*.

# EXIT STATUS

*0*
	No gate tripped, though one may be within the noise.

*1*
	A gate tripped.

*2*
	Bad usage, a file or a store that cannot be read, or a gate on CPU time or memory
	for a build that has wall times only.

*3*
	No gate tripped, but one could not be judged.

# EXAMPLES

```
buildprof diff main.buildprof branch.buildprof --fail-on cpu=5
buildprof diff --base main-*.buildprof --new branch-*.buildprof
buildprof diff history/ today.buildprof --format html -o diff.html
```

# SEE ALSO

*buildprof*(1), *buildprof-history*(1), *buildprof-report*(1), *buildprof-import*(1)
