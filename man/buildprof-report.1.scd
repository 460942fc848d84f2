buildprof-report(1)

# NAME

buildprof-report - show where a build's time went, and what would make it faster

# SYNOPSIS

*buildprof report* _FILE_ [*--format* _FORMAT_] [*--top* _N_] [*--cores* _N_] [*--fail-on* _FINDING_]... [*-o* _OUT_]

# DESCRIPTION

_FILE_ is a recording, or a file from *buildprof import*; *-* is standard input.
The report starts with what failed, and with anything that limits it: a
recording that was cut short, a build that is still running, gaps. Then come a plot of the jobs running over time,
how far the build scales, the findings, and these lists:

*Critical path*
	The longest chain of jobs that need each other: the build's length with
	unlimited cores. A path too long to list is summed by job name. The rest of
	the wall time is waiting for a slot, in the build tool, or idle.

*Costliest jobs*
	By their share of the wall time, or weighted time: a second that four jobs share counts a quarter for each.

*Jobs at the memory peak*
	The jobs that were running when the build held most, each with
	its own peak.

*Largest jobs*
	By their peak, which is the most resident memory that their processes held
	together. It comes from about ten samples a second and from each process's
	exact peak, so two processes that overlap only between samples count as the
	larger. What a fork shares with its parent counts once. In a recording
	without the fact *job_memory*, it is the peak of the largest process.

*Rebuilt if edited*
	The summed time of the jobs that a change would run again: those that read the
	header, and all that need those, as with *buildprof simulate --touch*. System
	headers and the probes of a configure step are left out. An estimate
	picks at least 64 candidates, which are then priced exactly. Headers that
	tie share a row.

*Parsing, estimated* or *Parsing, measured*
	The CPU time that C and C++ compilers took to parse each header with all that
	it pulls in, summed over the build, and the usual chain of includes to it. A
	file counts for every header that pulls it in, whichever came first, so the
	times overlap. A system header is listed if a file of the project includes
	it. The times are measured if the build was recorded with
	*--compiler-traces*, and this list then replaces that of the costliest
	includes.

*Time by tool*, *Time by directory*
	The lengths of the jobs, summed.

Imported profiles add lists, each summed over all files of its format: the
costliest includes, templates, template families and phases of compiler traces,
the hottest functions of LLVM profiles, the functions that Instruments sampled,
the spans of Sparkles, and the peak and sizes of heap allocations. A Ninja log
on its own is reported as a build with no dependencies.

An include is named for the file that its compiler opened, however the path was
spelt. Traces that were imported without their build are taken to come from one
working directory.

# OPTIONS

*--format* _FORMAT_
	*text* (the default) gives as much detail as fits one screen. *markdown*
	suits a CI summary. *html* is one page with plots and a timeline, which
	loads nothing and runs no script. *json* is described below.

*--top* _N_
	Give each list _N_ rows rather than at most 10. Text then also shows every
	finding in full, however many screens that takes.

*--cores* _N_
	Give the findings for a quiet machine with _N_ CPUs, each as fast as those of
	the recording, and with as much memory. A build that had a job slot for each
	core is taken to have one there too; any other keeps its *-j*. The plots and
	lists stay those of the recording, and *busy-machine* and *oversubscribed*
	are left out.

*--fail-on* _FINDING_
	Exit with 1 if there is a finding of this kind. Takes a kind from below, a
	list with commas, or *any*, and may be repeated. The report is still written.
	*any* leaves out *busy-machine*, which is no fault of the build, and
	*needless-rebuild*, which a clean build cannot show.

*-o*, *--output* _OUT_
	Write to _OUT_, not to standard output. It may not be _FILE_.

*-h*, *--help*
	Show the options.

# FAILURES

The report, the closing summary of a recording and *buildprof-why*(1) lead with
the job that stopped the build. They give its status, the signal that killed it
or a program in it, whether memory ran out, and a command that can be pasted
into a shell. The command changes to the job's folder. It does not set the job's
environment variables, and a secret in it stays redacted.

A failure counts only if every build tool or script above it failed too.
Commands of *$(shell ...)* do not count, nor does a step after which a script or
a serial make went on. If no job is the cause, the build tool itself is named.
If a pipe or a script dropped the status of a failed build tool, as in
*make -k | cat*, its failures are shown although the build's status is 0.

A makefile's *-* is not recorded, so each failure has a standing:

_cause_
	Nothing suggests that it was ignored.

_likely_
	Nothing else explains why its parent failed, but that started other commands
	after it.

_doubtful_
	A make with *-j* or *-k* may have ignored it, and something else explains why
	that make failed. Text gives only the number of these.

_cancelled_
	It was told to stop, by a signal, after another job had failed.

# SCALING

The report replays the build with more and more cores, and a job slot for each.
It gives the fewest cores that come within 10% of unlimited ones, and what takes
most of the time that is left: a job, a configure step, or the build tool itself.
HTML draws the curve. This needs file events, and is too hopeful for a recording
of one job at a time, which hides some order.

# FINDINGS

Each has evidence and something to try. They are ranked by the wall time that a
fix would save, which comes from a replay of the graph with that fix (see
*buildprof-simulate*(1)). A saving that is only an upper bound is marked with "≤"
or "at most". Savings, and the wall time that the percentages below refer to,
leave out the time that was lost to other work on the machine. The advice goes
by the tool and its flags.

Savings overlap, so do not add them. The report replays all fixes that have a
firm price at once, and says what they save together. A finding that saves much
less after those above it says so. Without *--top*, text leaves out a finding
that is worth under 2%, unless it is about a race or about memory.

*race*
	Nothing ordered two jobs, though one made or deleted a file or folder that
	the other used, or both made one file. It does not matter which won. Logs,
	locks, depfiles and caches do not count. The advice names the target and the
	line to add. At most ten files are reported. A race saves no time, is marked
	_hazard_, and comes before all other findings.

*needless-rebuild*
	An incremental build ran jobs that a second build would run again: a file is
	rewritten with the same content or differs on every run, or a job always runs.
	See *CAUSES* in *buildprof-why*(1).

*busy-machine*
	Jobs or build tools queued for a CPU, because other work held the CPUs or
	because a cgroup's quota was used up, and that cost 10% and 100 ms. The time
	that jobs queued behind each other does not count.

*low-parallelism*
	The build had no *-j*, or fewer slots than cores, and one slot a core would
	save 10% and 50 ms. The advice is for fewer slots if memory allows no more.

*lost-jobserver*
	Below a parallel make, a sub-make ran one job at a time, because it was not
	called as *$(MAKE)*, lost *MAKEFLAGS* or was given *-j1*. Sharing the slots
	would save 5% and 50 ms.

*oversubscribed*
	For 25% of the time, more than twice as many jobs ran as there are cores (and
	more than two extra), and they wanted the CPU. This costs memory more often
	than time; with no saving it is marked _note_.

*needless-order*
	Jobs of make or Ninja, or the sub-builds of a loop, waited for others of
	which they used nothing, and that cost 2% and 100 ms. The cause is named as
	far as the recording shows it: a *for* loop, *.NOTPARALLEL*, a prerequisite,
	a Ninja pool, or a CMake target that waits for a whole library. Order stays
	where a file, a folder, a stamp or a deletion relies on it. What passes
	through a server, or a script's test for a file, is not seen. Only order that
	left a slot idle shows, so record with a high *-j*.

*unread-output*
	All that a job made was deleted or overwritten, and nothing of use had read
	it. A list of dependencies that only make read counts as unread. It cost 2%
	and 50 ms.

*libtool-twice*
	libtool compiled sources both for a shared and for a static library, and the
	second compiles cost 2% and 50 ms.

*repeated-checks*
	Autoconf scripts ran ten or more checks that an earlier one had run, for 2%
	and 100 ms. Checks count as the same by their flags, system headers, length
	and result.

*many-starts*
	A shell or an interpreter was started 100 times or more, and the time until
	it had loaded its code cost 5% and 100 ms. What *configure* starts does not
	count.

*cold-cache*
	In a clean build, ccache or sccache was asked for five objects or more and
	had none. The saving is for a build with no change, and so an upper bound.
	It is also reported if Cargo or Go ran five or more compiles of downloaded
	code or of the standard library.

*late-start*
	A long job waited for a slot though its inputs were ready, and starting it
	first would save 5% and 100 ms. Three are reported, and the rest are counted.

*bottleneck*
	A job ran alone, with nothing else ready, for 10% and 250 ms more than it
	had waited for a slot. The saving is that time, and so an upper bound. For a
	command that compiles several sources, it is what separate jobs would save.
	Such commands are reported together if they ran beside others but left cores
	idle. A job that the fix of another finding would take off the path is left
	out.

*serial-script*
	A shell script ran 20 or more steps one after another. For an Autoconf script
	without a cache, the saving is that of its test programs, and must come to 5%
	and 500 ms. For any other it is the script's time, as an upper bound, and
	must come to 20% and a second. It is also reported if CMake or Meson
	configured a new folder with ten or more steps for test programs. The saving
	is then all of that configuring, and must come to 5% and 500 ms.

*repeated-command*
	One command line ran five times or more on unchanged files, and the repeats
	took 3% and 20 ms. Commands that may have read a pipe are not compared.

*duplicate-compile*
	A C-family source was compiled more than once with the same flags, from the
	same versions of the same files.

*needless-include*
	A file of the project includes a header but mentions no name that it would
	then lack, and removing such includes would save 2% and 100 ms. The advice
	has up to five that can go together, and the files, up to four for each, that
	then need the include themselves.

*precompile-headers*
	Four or more C++ sources have the same flags, and a precompiled header would
	save 5% and 100 ms, after the time to make and to load it. The advice names
	the headers, and gives the lines for CMake 3.18, Meson or make. A source that
	defines a macro before it includes one of them is left out.

*unity-build*
	Four or more C++ sources of one target would compile sooner in batches of 4,
	8 or 16, by 5% and 100 ms. A source is left out if it defines a name that
	another defines, or a macro before its includes.

*failed-lookups*
	C-family compilers failed more than five times for each header that they found, and
	1000 times in all. A failure is assumed to take 3.5 microseconds, and those
	must come to 1% of the jobs' CPU time.

*memory-limit*
	Jobs that could run together, no more of them than there are cores or than
	the build ran at once, would need over 90% of the machine's or cgroup's
	memory. The finding gives the safe *-j*, and what keeping to it costs. That
	is the most that smaller jobs would save, if the build keeps to it already;
	otherwise the finding is a _note_.

Some searches have a limit, and the report says when one is met:
*needless-order* prices the order of eight makefiles or loops, *late-start*
replays about 300,000 jobs in all, *repeated-command* examines 64 command lines,
*memory-limit* tries the 1024 largest jobs, and the three about headers need
the compilers to have made under 8 million file accesses. The gate of that kind can then
trip, but not pass.

In a Ninja log or a recording made with *--no-file-events*, *race*,
*needless-order*, *unread-output*, *repeated-checks*, *many-starts*, *cold-cache*,
*late-start*, *repeated-command* and *failed-lookups* cannot fire, and the
others do not know what each job needs.

# GATES

A gate that finds nothing passes only if the recording could have shown the
finding. Otherwise the report starts with the reason and the remedy.

No gate can be judged for a Ninja log, a build that failed or ran no jobs, or a
recording that was cut or has a gap that may hide work, such as *daemon*. *race*,
*late-start*, *bottleneck*, *repeated-command*, *duplicate-compile*,
*repeated-checks*, *many-starts* and *cold-cache* need file events without a gap.
*race*, *needless-order*, *unread-output* and *failed-lookups* also need failed
opens, which the fanotify back end does not see. *needless-order* needs to know
who made each folder; for an older recording, *any* leaves it out. *busy-machine* needs
the time in the queue for a CPU, which older recordings and some kernels lack.
*needless-rebuild* passes a build that ran no jobs, and cannot be judged for a clean
build, with fanotify, or if the cause of a job is unknown.

# JSON

One object. Times are integer nanoseconds from the start. Later versions may add
fields, and will rename none. Text that is not UTF-8 is treated as in
*buildprof-export*(1).

*argv*, *cwd*, *exit_code*, *complete*, *gaps*, *cores*
	The build, as in the *build* row of JSON Lines.

*running*
	Whether the build is still being recorded.

*failures*
	The one that stopped the build comes first. Each has *job* (null for a build
	tool), *process*, *name*, *standing*, *exit_code*, *signal* (or null),
	*out_of_memory* (null if that was not recorded), *cwd* and *command*.

*wall_ns*, *cpu_ns*, *peak_jobs*, *wall_account*
	The account has *working_ns*, *slot_ns*, *driver_ns* and *idle_ns*, which add
	up to *wall_ns*.

*jobs*
	All of them: *id*, *name*, *tool*, *process*, *ready_ns*, *start_ns*,
	*end_ns*, *exit_code*, *in_driver* (true for a driver's own work, whose
	times are estimates), *cache* (*hit* or *miss* of ccache or sccache, else
	null), *cpu_ns*, *queued_ns* (null if not recorded),
	*weighted_ns*, *slack_ns*, *max_rss_bytes* (of its largest process),
	*peak_rss_bytes* (of all together, or null if not recorded), *outputs*
	(final paths), *needs* (the ids of the jobs whose files it read) and *after*
	(order that a parent imposed).

*causes*
	Why the jobs ran, as in *buildprof-why*(1). For an incremental build, the other
	formats show them first.

*critical_path*, *critical_path_ns*
	Job ids, first to last.

*limits*
	A sentence for each limit that the analysis met, saying what may be missing.
	It is empty as a rule. Other subcommands give these as warnings.

*findings*
	*kind*, *message*, *cost_ns*, *upper_bound*, *jobs*, *evidence* and *advice*.

*priced_for*
	The machine that the findings are for: *cores*, *jobs* (null if unlimited),
	the predicted *wall_ns*, and *saved_together_ns* for all fixes that have a
	firm price.

*scaling*
	*points* (each with *cores* and *wall_ns*), *enough_cores* (null past 1024), *least_wall_ns*
	and *limited_by* (each with *name*, *job* or null, and *wall_ns*). It is
	absent without file events, with only one job, or if the build failed.

*gates*
	For each kind that *--fail-on* names: *kind*, *result* (_passed_, _unjudged_
	or _failed_) and *reason*, which is null unless it is _unjudged_.

*memory_peak*
	*bytes*, *ts_ns* and *jobs*.

*header_parse*
	For each header, dearest first: *path*, *cost_ns*, the number of *jobs* that
	parsed it, whether the cost is *estimated*, and the *chain* of paths from a
	source to it. The list is cut only if *--top* is given.

*largest_jobs*, *costliest_jobs*, *headers*
	Job ids, twice; and *path*, *readers*, *rebuilt* and *rebuild_ns*. These and the
	next lists are cut to *--top*.

*tools*, *directories*, *includes*, *templates*, *template_families*, *phases*, *commands*, *functions*, *sampled_time*, *sampled_cycles*, *sampled_events*, *spans*, *heap_peaks*, *allocations*
	Each is present if it has rows: *name*, *count*, and one of *total_ns*,
	*total_bytes* and *total*. The first two also have *cpu_ns*.

*profiles*
	*source*, *format*, and the numbers of *functions*, *samples*, *spans* and
	*heap_ops*.

# ENVIRONMENT

*COLUMNS*, *LINES*
	The screen that text is fitted to. Otherwise it is the terminal's, or 100
	by 40.

*NO_COLOR*, *CLICOLOR_FORCE*
	Turn colour off, or on when the output is not a terminal.

# EXIT STATUS

0 on success, also for a cut recording. 1 if *--fail-on* matched. 2 for bad
usage or bad input. 3 if no gate tripped, but one could not be judged.

# EXAMPLES

Add the report to a GitHub Actions summary, and fail on a race:

```
buildprof report output.buildprof --format markdown --fail-on race \\
    >>"$GITHUB_STEP_SUMMARY"
```

# SEE ALSO

*buildprof*(1), *buildprof-why*(1), *buildprof-simulate*(1), *buildprof-diff*(1)
