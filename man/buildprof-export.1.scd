buildprof-export(1)

# NAME

buildprof-export - write a recording in another format

# SYNOPSIS

*buildprof export* _FILE_ *--format* _FORMAT_ [*-o* _OUT_]

# DESCRIPTION

_FILE_ is a recording or a partial file, and may be gzipped; *-* is standard
input. One that is cut or damaged gives its intact part and a warning.

# OPTIONS

*--format* _FORMAT_
	One of *jsonl*, *csv*, *compile-commands*, *folded*, *otlp* and *perfetto*.

*-o*, *--output* _OUT_
	Write to _OUT_, not to standard output. An earlier file is replaced only
	once the new one is whole, and keeps its permissions. Symbolic links are
	followed. Devices, FIFOs and _/dev/stdout_ are written in place. Only
	*perfetto* may replace _FILE_ itself.

*--table* _NAME_
	For *csv*: the one table to write.

*--stacks* _KIND_
	For *folded*: the kind of stacks to write.

*-h*, *--help*
	Show the options.

# FORMATS

*jsonl*
	All the processes, file accesses and imported rows, as described below.

*csv*
	Tables for a database: *processes*, *builds*, *labels*, *gaps*,
	*missing_facts*, *files*, *jobs*, *outputs*, *edges*, *findings*, *spans*,
	*functions*, *samples* and *heap*. Each row begins with *recording_id*, so
	several builds can share a table. If _OUT_ is a folder, or is new and does not end in _.csv_, it gets
	a file for each table. Otherwise one table is written: *processes*, or that
	of *--table*. See *CSV TABLES*.

*compile-commands*
	A _compile_commands.json_ of the C-family sources that the build compiled,
	for *clangd* and *clang-tidy*. Each entry has *directory*, *file*,
	*arguments* and, if the command named one, *output*. Response files are read
	in, and launchers such as *ccache* are dropped. Left out are the test
	programs of Autoconf, CMake and Meson, sources that the build deleted, and
	paths that are not UTF-8. It lists only what was compiled, so record a clean
	build.

	The command is that of the program which ran the compiler proper, such as
	*cc1*, whatever its name: for *mpicc*, that of the *gcc* which it started.
	Link-time optimisation adds no entries. The folders of *CPATH* are appended
	with *-I*, and those of *C_INCLUDE_PATH*, *CPLUS_INCLUDE_PATH*,
	*OBJC_INCLUDE_PATH* or *OBJCPLUS_INCLUDE_PATH*, by the source's language,
	with *-isystem*.

*folded*
	Lines of _root;child;leaf weight_ for flame-graph tools. The kinds are
	*xctrace*, *build*, *time-trace*, *includes*, *profdata*, *chrome-trace*,
	*rustc-self-profile*, *sparkles* and
	*ninja-log*; the default is the first of these that _FILE_ has.

*otlp*
	The build and its jobs as OpenTelemetry spans. See *SPANS*.

*perfetto*
	The recording again, with its timeline drawn afresh. This makes a partial
	file into a trace that Perfetto shows, and gives an old recording today's
	layout. One that was cut or damaged stays marked so.

# JSON LINES

Each line is an object with a *type*. The *build* row is first, then the
*process* rows by id, then the *file* rows by process and time, then imported
rows. Later versions may add types and fields, and will rename none.

Times are integer nanoseconds from the start of the recording. Paths are
absolute, with symbolic links resolved (for renames, links and unlinks: in the
directory part), and empty if unknown. Where bytes are not UTF-8, the field has
U+FFFD and a sibling _FIELD_\_base64 has the exact value; for an array, of each
element. A _mark_ is a field that is either true or absent. A row in which a
secret was replaced has the mark *redacted*.

## build

*format*, *version*
	Of the file, and of the buildprof that recorded it.

*argv*, *cwd*, *backend*, *labels*, *file_events*, *start_unix_ns*
	What was recorded, how and when. *labels* is an object.

*exit_code*, *wall_ns*
	128+N for signal N. If the recording stops early: null, and the time of its
	last event.

*complete*, *gaps*
	*complete* is false if the file was cut or damaged. Each gap is something
	the recording may have missed: *kind*, *detail*, *ts_ns*, and *process* or
	null.

*hostname*, *kernel*, *machine*, *cpu_model*, *cpu_count*, *cpu_millicores*, *memory_bytes*
	The machine. The last two are lowered by any cgroup limit.

*cgroup_millicores*, *cgroup_memory_bytes*
	The CPU quota and the memory limit of the build's cgroup, or null for none.

*other_cpu_ns*, *throttled_ns*, *oom_kills*
	The time that other work or the hypervisor took on the build's CPUs, how
	long its cgroup was held to its quota, and how many of that cgroup's
	processes were killed for lack of memory.

*recorder_cpu_ns*, *stopped_ns*, *stops*, *slow_opens*
	The recorder's own CPU time, how long and how often it held processes
	stopped, and how many opens needed a stop.

*missing_facts*
	An object with the reason for each kind of fact that this recording lacks.
	The fields of that kind are then null or absent. The kinds are
	*file_states* (sizes, times and hashes), *created*, *mkdir*, *touch*,
	*exec_miss*, *descriptors* (standard streams and jobservers), *queued*,
	*other_work*, *throttling*, *oom_kills* and *job_memory*.

*interrupted*, *interrupt_signal*, *interrupt_ns*
	Present if a signal asked the build to stop.

## process

One run of one program, from fork or exec to exit or the next exec. A fork that
goes on to exec is one process.

*id*, *parent*, *pid*, *ppid*
	*parent* is the id that forked it or that it replaced; null for the root.
	Ids are unique, and pids are not.

*execed*
	False for a fork that never ran a program. It has its parent's *argv*.

*argv*, *argv_expanded*
	As passed to *execve*(2), and, if there were response files, with those read
	in.

*exe*, *exe_id*, *script*, *cwd*, *env*
	For a script, *exe* is the interpreter. *exe_id* is a build id, else size
	and time, or null. *env* is an object of a few allowed variables.

*start_ns*, *end_ns*, *exit_code*, *signal*
	*exit_code* is 128+N for *signal* N, and null with one of the marks
	*replaced* (by exec), *released* (to another tracer) and *running* (when the
	recording ended). The mark *interrupted* means that it ran when the build
	was interrupted or the recording cut.

*user_ns*, *sys_ns*, *max_rss_bytes*, *read_bytes*, *write_bytes*
	Its own usage, without its children's.

*queued_ns*
	How long it was ready to run and waited for a CPU.

*stdin*, *stdout*, *stderr*
	Where each led when the program started: a path, *pipe:*_N_ or *socket:*_N_.
	Both ends of a pipe have the same number. One that was closed is absent.

*jobserver*, *owns_jobserver*
	The jobserver that it was given or, with the mark, that it made: *pipe:*_N_
	or *fifo:*_PATH_. It is *closed* if its environment named one that it could
	not reach.

*oom_killed*
	A mark: the kernel killed it for lack of memory.

## file

*process*, *op*, *path*, *to*
	*op* is *read*, *write*, *miss*, *rename*, *link*, *symlink*, *unlink*,
	*mkdir*, *rmdir*, *touch* (its times were set) or *exec-miss* (a program
	that could not be run). *to* is the new name, for renames and links. An open
	with write access is a *write* only. Running a file counts as reading it.

*ts_ns*, *last_ts_ns*, *count*
	Exact to the microsecond. Repeats are folded into one row while the path is
	not written, renamed or unlinked in between.

*created*, *truncated*, *appended*, *also_read*, *directory*, *executed*, *special*, *denied*
	Marks for how the file was opened and what it was. *special* is a device,
	FIFO or socket; *denied* is a miss that was refused rather than absent.
	On a miss, *created* and *directory* say what the open asked for.

*size*, *mtime_unix_ns*, *hash*, *unhashed*
	The version of a regular file that was read, renamed or linked, or that a
	*write* or *touch* left, where that is known. *hash* is the XXH64 of the
	content, as *xxhsum*(1) prints it. Without one, *unhashed* says why:
	*system*, *secret*, *too-large*, *unreadable*, *changed* (before it could
	be read) or *unfinished* (the recording ended first).

*before*
	What a *write*, *touch* or *unlink* found at *path*, or a *rename* at *to*:
	null for nothing, or an object with the four fields above. It is absent if
	that is unknown or was no regular file.

## Imported rows

Each has *source*, the name of the imported file, and *process* if a recorded
process wrote that file.

*function*
	*name*, *demangled*, *hash* and *counts*; if present, *call_targets*,
	*memop_sizes*, *vtables*, *bitmap* and the mark *context_sensitive*.

*sample*
	*ts_ns*, *pid*, *tid*, *weight*, *weight_unit* and *stack* (root first).

*span*
	*thread*, *thread_name*, *name*, *detail*, *start_ns* and *end_ns*; if
	present, *location* and the mark *instant*. One that never ended has the
	type *open_span* and no *end_ns*. A span of a Chrome trace may have a
	*category*.

*flow*
	*from* and *to*: the places of two spans among the *span* and *open_span*
	rows of that profile, counted from 0.

*counter*
	*name*, *ts_ns* and *value*.

*heap*
	*op* (*alloc*, *dealloc*, *grow* or *shrink*), *size* and *new_size*.

# CSV TABLES

The files follow RFC 4180 and have a header, whose names are quoted like all text.
Every table starts with *recording_id*, which stays the same when a recording is
copied, redrawn or imported into. Later versions may add tables, and columns at
the end.

Values are as in JSON Lines, with 1 and 0 for true and false and an empty field
for null. *command* is quoted for a shell. Control characters other than newline
and tab are spelled out, as in *\\x1b*. Bytes that are not UTF-8 become
U+FFFD. Text that starts with *=*, *+*, *-*, *@*, a tab or a carriage return
gains a leading apostrophe, so that no spreadsheet runs it.

*builds*
	command, cwd, hostname, backend, start_unix_ns, exit_code, complete, cores,
	wall_ns, cpu_ns, critical_path_ns, memory_peak_bytes, cgroup_millicores,
	cgroup_memory_bytes, other_cpu_ns, throttled_ns, oom_kills

*labels*
	name, value

*gaps*
	kind, detail, process, ts_ns

*missing_facts*
	fact, reason

*processes*
	id, parent, job, pid, execed, command, exe, cwd, start_ns, end_ns,
	exit_code, user_ns, sys_ns, max_rss_bytes, read_bytes, write_bytes,
	queued_ns, stdin, stdout, stderr, jobserver, owns_jobserver, oom_killed

*files*
	process, op, path, to_path, ts_ns, last_ts_ns, count, truncated, appended,
	also_read, directory, executed, special, denied, created, size,
	mtime_unix_ns, hash, unhashed, existed (whether there was a file before),
	before_size, before_mtime_unix_ns, before_hash, before_unhashed

*jobs*
	id, name, tool, source, process, ready_ns, start_ns, end_ns, cpu_ns,
	weighted_ns, max_rss_bytes (of its largest process), critical (1 on the
	critical path), peak_rss_bytes (of its processes together)

*outputs*
	job, path

*edges*
	job, kind (*needs* or *after*), other_job, path

*findings*
	kind, message, cost_ns

*spans*
	source, process, thread, name, detail, start_ns, end_ns

*functions*
	source, name, demangled, max_count

*samples*
	source, ts_ns, pid, tid, weight, stack (root first, joined by semicolons)

*heap*
	source, op, size, new_size

# SPANS

Each line is a request in OTLP/JSON, to be posted to a collector's _/v1/traces_.
There is one line for each 10,000 jobs, since collectors refuse large requests.
The file must have a recorded build: imported profiles and converted recordings
have no date.

The span *build* is the parent of one span for each job, which has the job's
name. It is a child of the span that *TRACEPARENT* named when the build was
recorded. If that was not set, the variable is taken from the environment of the
export. Without a valid one, the build starts a trace of its own. All other ids
come from the recording, so a second export gives the same spans.

The build's status is an error if it failed or its recording was cut. A job's is
an error if it made the build fail, so probes and ignored errors have none. Such
a span has *error.type*: the exit code, or *\_OTHER* if there is none.

Attributes follow version 1.43 of OpenTelemetry's semantic conventions. Those
that the recording lacks are left out, and bytes that are not UTF-8 become
U+FFFD.

The resource
	*service.name* (*OTEL_SERVICE_NAME*, or else "buildprof"), *host.name*,
	*host.arch* and *host.cpu.model.name*. Each label is
	*buildprof.label.*_KEY_. The labels *commit*, *branch* and *run* are also
	*vcs.ref.head.revision*, *vcs.ref.head.name* and *cicd.pipeline.run.id*.

Every span
	*process.executable.name*, *process.pid*, *process.exit.code* and
	*buildprof.cpu_ns*.

The build
	*cicd.pipeline.task.name* (the label *job*, or else "build"),
	*cicd.pipeline.task.type*, *cicd.pipeline.task.run.id*,
	*cicd.pipeline.task.run.result*, *process.command_args*,
	*process.working_directory*, *buildprof.critical_path_ns*, and the counts
	*buildprof.cores*, *buildprof.jobs* and *buildprof.gaps*.

A job
	*buildprof.job.id*, *buildprof.job.tool*, *buildprof.job.source*,
	*buildprof.job.cache* (*hit* or *miss*), *buildprof.job.critical* (whether it
	is on the critical path) and *buildprof.peak_rss_bytes*. Its command line
	stays in the recording.

# EXIT STATUS

0 on success, also for a cut recording. 2 for bad usage, for input that cannot
be read and for output that cannot be written.

# EXAMPLES

List the files that a build wrote:

```
buildprof export output.buildprof --format jsonl |
    jq -r 'select(.op == "write") | .path' | sort -u
```

Query one build in SQLite, and many in DuckDB:

```
buildprof export output.buildprof --format csv -o builds/monday
sqlite3 :memory: '.import --csv builds/monday/jobs.csv jobs' \\
    'select tool, sum(cpu_ns) / 1e9 from jobs group by 1'
duckdb -c "select recording_id, tool, sum(cpu_ns) / 1e9
           from read_csv('builds/*/jobs.csv', union_by_name = true)
           group by all"
```

With *union_by_name*, DuckDB takes the columns' types from all the files, not only
from the first, and allows for the columns of later versions.

Save what a killed run left behind:

```
buildprof export ~/.cache/buildprof/buildprof-A1B2C3.partial \\
    --format perfetto -o rescued.buildprof
```

# SEE ALSO

*buildprof*(1), *buildprof-import*(1), *buildprof*(5)
