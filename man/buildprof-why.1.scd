buildprof-why(1)

# NAME

buildprof-why - explain why a build ran, or one of its files or jobs

# SYNOPSIS

*buildprof why* [*--all*] [*--format* _FORMAT_] [*--since* _OLD_] _FILE_ [_PATH_|_JOB_]

# DESCRIPTION

With no _PATH_ or _JOB_, *why* lists the root causes of all that ran, the dearest
first, each with the jobs that it set off; see *CAUSES*. If the build tool took a
third of the time or more, or nothing was rebuilt, it also says where that went.

For a file, *why* lists who wrote, renamed, linked or deleted it, who read or ran
it, and who looked for it in vain. It then explains the job that made it.

For a job, it shows how it ended if it failed, and its command as a shell needs it
typed. It gives the chain back to the job's root cause, whether the job is on the
critical path, and why it started when it did. It lists the files that it needed
and their makers, the jobs that its parent ran it after, what it made, and the
jobs that needed it.

A _PATH_ is tried from the current directory, then from the build's, and then as
the end of any recorded path. The file need not exist any more.

A _JOB_ is a name, as in *buildprof-report*(1) and the timeline, or an id. If
nothing else matches, it may be part of a name. A word that is both a file and a
job, such as _parser.c_, is explained as both.

If the build failed, the first line says what stopped it; see *FAILURES* in
*buildprof-report*(1). Times count from the start of the recording.

# CAUSES

*changed*
	A file is newer than what was built from it. With *--since*, its content is
	known to differ, if both recordings have its hash.

*touched*
	It is newer, but its content is the same. Only *--since* can show this.

*rewritten-same*
	A step that runs in every build wrote a file again, with the same content.

*volatile*
	Such a step wrote other content, though no file that it read had changed.

*command-changed*
	A flag or compiler changed. *--since* says which.

*missing-output*
	An output was not there, or Ninja's log was not. A clean build has only this
	kind of cause.

*always-runs*
	A job makes no file, has a phony prerequisite, leaves its output older than
	an input, or reads a file whose time is in the future.

*unknown*
	The evidence does not decide. For example, a job may depend on an edited file
	that it does not read.

# OPTIONS

*--since* _OLD_
	Also compare contents and commands with _OLD_, a recording of the build that
	last made the outputs. It may be of a clean build, or from another folder. If
	ccache or sccache missed, this also says why, as *buildprof-diff*(1) does.

*--all*
	Show every match, every line of a list and the whole command. The default
	is 10 causes, 5 matches and 20 lines, and one line of a command that did not fail.

*--format* _FORMAT_
	*text* (the default), *markdown* or *json*.

*-h*, *--help*
	Show a summary of the options.

# JSON

The result is never shortened. Times are in nanoseconds, and paths are as in the
exports. A reference to a job is an object with its *id* and *name*, or null if
there is no such job.

*file_events*
	Whether file accesses were recorded. If not, what a job needed is unknown,
	and its *needs* and *needed_by* are empty.

*failures*
	Those of the whole build, as in *buildprof-report*(1).

*causes*
	Those of the whole build, the dearest first. Each has a *kind*; a *path*, or
	null; a *message*; *advice*, or null; the ids of its *jobs*, of which the first
	*direct_jobs* were set off directly; their *cpu_ns*; and *needless*, which is true
	if a second build would have it again. A job counts for every cause that would
	have run it.

*cache_misses*, *cache_jobs_unseen*
	Only with *--since*; as in *buildprof-diff*(1).

*driver_time*
	Only with no _PATH_ or _JOB_. Each item has a *subject*, *wall_ns*, a *count* and a
	*use*: *shell*, *regenerating*, *recursing*, *reading*, *listing* or *checking*.

*files*
	The files that the word names. Each has its *path*; *made_by*, the job that
	made its last version; *bookkeeping*, which is true for a log, a cache or
	the like, which makes no job wait; and three lists of events: *changes*,
	*used_by* and *missed_by*. An event has *ts_ns*, *job*, *process* (its id in
	the exports) and *program*. The last two lists have one event for each job,
	and one for each process outside all jobs.

	A change also has an *op* (*write*, *rename*, *link*, *symlink* or
	*unlink*); *written_as*, the name under which the new content was written,
	or null if the file was deleted or renamed away; and the *target* of a
	symbolic link.

*jobs*
	The jobs that the word names, and those that made its files, in order of id.
	With no word, they are all jobs, with only their *id* and *name*.
	Otherwise each has *id*, *name*, *argv*, *exit_code*, *cpu_ns*, *start_ns*, *end_ns*, *slack_ns* (0
	on the critical path) and *outputs*. For a job from a Ninja log, *argv* and
	*cpu_ns* are null. *needs* lists a *path*, the *job* that made it, and
	*awaited*, which is false if the job started too early to have waited for it.
	*after* lists the jobs that its parent ran it after, and *needed_by* those
	that need it.

	Its *chain* leads back to its dearest cause. Each step has the *path* that was
	read and the *job* that remade it. The last has the cause's *kind* and no job.

	The job could have started at *ready_ns*. The last job that it waited for is
	*waited_for*, and *waited_for_path* is the file that it needed from that job,
	if any. It was started *delay_ns* later. *delayed_by* is null if that is
	negligible, *driver* if the build tool took the time, or *slot* if the job
	had to wait until the job *slot_freed_by* ended.

# EXIT STATUS

0 on success. 2 for bad usage, an unreadable recording, or a word that matches
nothing in it.

# EXAMPLES

Why a second build does anything at all:

	make && buildprof -- make && buildprof why output.buildprof

Who made a generated header, and who waited for it:

	buildprof why output.buildprof config.h

Why the link started so late:

	buildprof why output.buildprof 'link app'

The jobs that read a header, for a script:

	buildprof why output.buildprof config.h --format json | jq '.files[].used_by[].job'

# SEE ALSO

*buildprof*(1), *buildprof-report*(1), *buildprof-simulate*(1)
