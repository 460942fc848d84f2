buildprof-simulate(1)

# NAME

buildprof-simulate - predict a build's time under other conditions

# SYNOPSIS

*buildprof simulate* _FILE_ [*--jobs* _N_]... [*--cores* _N_] [*--memory* _SIZE_] [*--speedup* _REGEX_=_FACTOR_]... [*--touch* _PATH_]... [*--drop-order*] [*--format* _FORMAT_]

# DESCRIPTION

*simulate* replays the dependency graph of a recording and predicts the wall
time and the peak of memory. It runs nothing. The options combine. With none, it shows how the build
scales from 1 to 16 jobs.

Predictions are for a machine that does nothing else: the time that jobs and
build tools queued for a CPU is taken out, and the result says so if other work
made the recorded build longer. A cgroup's quota stays, unless *--cores* is
given.

The result states its assumptions. It also gives the time of a replay with
nothing changed: the further that is from the recorded time, less what other
work took, the less the
predictions can be trusted.

# OPTIONS

*-j*, *--jobs* _N_
	Predict the time with _N_ jobs at once, or *unlimited*. Repeat it for
	several predictions. The default is the *-j* of the recorded build.

*--unrecorded*
	Predict a run without buildprof: take the time for which the recorder held
	processes stopped out of the jobs. It matters for builds of many short
	processes.

*--cores* _N_
	Assume a machine with _N_ CPUs, or *unlimited*. The default is the number
	that the recorded build had, so more jobs than that do not speed up work
	that needs a CPU.

*--memory* _SIZE_
	Find the best *-j* that fits in _SIZE_, and the jobs to put in a pool. _SIZE_
	is such as *8G* or *512MB*, in powers of 1000, or *16GiB*, in powers of
	1024. See MEMORY.

*--speedup* _REGEX_=_FACTOR_
	Make the matching jobs _FACTOR_ times as fast: 2 halves their time, 0.5
	doubles it, and *inf* removes it. _REGEX_ is a Perl-style pattern that may
	match anywhere in a job's name. If it matches no name, it is tried on the
	jobs' tools, then their outputs, then their command lines. Where several
	patterns match a job, the last one counts.

*--touch* _PATH_
	Predict the rebuild after a change to _PATH_, and list the jobs that run:
	those that read it, and all that need those. _PATH_ is found as in
	*buildprof-why*(1). Repeatable. Record a full build for this.

*--drop-order*
	Predict the build without the order along which no data flows, and say what
	that saves. A job of make or Ninja then waits only for the files, folders
	and checks that it relies on, even if those are in another sub-make. The
	sub-makes of a loop run side by side. *buildprof-report*(1) names the
	causes of such order.

*--format* *text*|*json*
	The default is *text*.

*-h*, *--help*
	Show a summary of the options.

# MEMORY

In the replay, each job grows and shrinks as it did in the recording. The peak
is the most resident memory that the jobs and build tools then hold at once.
The pages of a program's file count for each run of it, so the machine needs
somewhat less. In a recording without the fact *job_memory*, a job counts as
its largest process at its peak.

For *--memory*, a build fits if it does with all the jobs that overlap at their
peaks. The best *-j* is the lowest that is within 1% of the fastest that fits,
where every lower one fits too. Other jobs may overlap in a real run, so leave
some room. Add *--cores* to plan for another machine.

If memory holds the build back, *simulate* tries pools of the largest jobs,
which let few of those run at once and leave the other slots to small jobs. It
offers a pool that saves at least 3%, with the lines to add:

*CMake*
	*JOB_POOLS*, for all the compiles or the link of a target. Only the Ninja
	generator has pools.

*Meson*
	*backend_max_links*, for all links. Meson has no pool for compiles.

*Ninja*
	A *pool*, for single build statements.

*make*
	Order-only prerequisites that chain the jobs, so that to build one alone
	also builds those before it. Jobs of several makes get locks by *flock*(1)
	instead, which gain less than predicted, since a job that waits keeps its slot.

# JSON

Times are in nanoseconds. A number of jobs is null if it is unlimited.

*recorded_wall_ns*, *recorded_jobs*, *critical_path_ns*
	The build as it was recorded.

*replayed_wall_ns*
	The prediction for that same build.

*other_work_delay_ns*
	How much longer other work made the recorded build, or null if the time in
	the queue for a CPU was not recorded.

*predictions*
	An object for each *--jobs*, in order, with *jobs*, *wall_ns*,
	*peak_rss_bytes*, *worst_rss_bytes* (with the jobs that overlap at their
	peaks) and, with *--speedup* or *--drop-order*, *saved_ns*. The sizes are null
	if the recording has no memory, as a Ninja log has not.

*machine_memory_bytes*
	The memory of the recorded machine, or its cgroup's limit if that is lower.
	A prediction with a higher peak will not come true there, and the text says
	so. It is null if unknown, and with *--cores* or *--memory*.

*memory*
	With *--memory*: *limit_bytes*, and the same four fields for the best *-j*,
	which are null if not even one job at a time fits. *pool* is null, or has
	those four with *depth*, *members* (names), *advice* and *lines*.

*sped_up*, *rebuilt*
	The names of the jobs that *--speedup* matched and that *--touch* sets off.

*assumptions*
	Sentences for people.

# EXIT STATUS

0 on success. 2 for bad usage, an unreadable recording, a pattern that matches
no job, a _PATH_ that is neither recorded nor present, *--memory* on a
recording without memory, or *--drop-order* on a
recording that does not show all uses of files and folders.

# EXAMPLES

What a larger machine would gain:

	buildprof simulate output.buildprof --cores 16 --jobs 16

How to build on 16 cores with 8 GB:

	buildprof simulate output.buildprof --cores 16 --memory 8G

What a linker three times as fast would gain:

	buildprof simulate output.buildprof --speedup '^link =3'

What editing a header costs:

	buildprof simulate output.buildprof --touch include/config.h

# SEE ALSO

*buildprof*(1), *buildprof-report*(1), *buildprof-why*(1)
