buildprof-import(1)

# NAME

buildprof-import - turn profiles into a trace, or merge them with a build

# SYNOPSIS

*buildprof import* [*--into* _RECORDING_] *-o* _OUT_ [_OPTIONS_] [_FORMAT_:]_INPUT_...

# DESCRIPTION

Reads each _INPUT_ and writes one trace, which *open*, *report* and *export*
take as they do a recording. The profiles are stored whole, so more can be
merged in later.

The format is found from the content, unless it is named before a colon. An
_INPUT_ may be gzipped, and *-* is standard input. If any is bad, nothing is
written.

*profdata*
	LLVM instrumentation profiles: raw, indexed or text.

*xctrace*
	A sample table from Instruments, as XML from *xctrace export*.

*time-trace*
	What *clang -ftime-trace* and *ld.lld --time-trace* write.

*chrome-trace*
	Chrome trace events, as from *bazel --profile*, *go build -debug-trace*,
	*tsc --generateTrace* and *cmake --profiling-output*.

*rustc-self-profile*
	What *rustc -Zself-profile* writes.

*rust-buildprof*
	A recording of the Rust program that is also called buildprof. It becomes
	the build of _OUT_, with a gap for what it lacks. So only one may be given,
	and not with *--into*. On standard input, this format must be named.

*ninja-log*
	A _.ninja_log_. Without a recorded build, the commands of one run become
	the jobs, so that *report* and *diff* work on it.

*sparkles*
	A capture of the Sparkles tracing library.

*drone-heap*
	A heap trace of Drone OS.

## Merging

A file that the recorded build wrote is attached to the process that wrote it,
through any renames. Import it from where the build left it. A time trace is
lined up with its compiler and drawn below it. It is also recognised by its
process id and clock, wherever the file is.

Other profiles get tracks below the build's lanes. Counts that have no time are
spread over the length of the build, and labelled as such.

*buildprof record --import* does the same as soon as the build has ended.

# OPTIONS

*-o*, *--output* _OUT_
	The trace to write, or *-* for standard output. It may be _RECORDING_, but
	not an _INPUT_.

*--into* _RECORDING_
	Start from this recording or earlier import.

*--offset* _TIME_
	Put time 0 of every input that has times at _TIME_ in the trace, in place of
	any lining up. _TIME_ is a number with *s* (the default), *ms*, *us* or *ns*,
	and may be negative. What falls before 0 is kept but not drawn. For
	different offsets, import one file at a time.

*--run* _N_
	Which run of a _.ninja_log_ to take: 1 is the first, -1 the last (the
	default), -2 the one before that.

*--sum*
	Add the LLVM profiles among the inputs into one, as *llvm-profdata merge*
	does, leaving out empty files. The sum is attached to no process.

*--redact* _REGEX_
	Also replace what matches this Perl-compatible expression in the inputs.
	Repeatable.

*--no-redact*
	Store the inputs as they are. By default, secrets in them are replaced, as
	*buildprof-record*(1) does.

*-h*, *--help*
	Show the options.

# EXIT STATUS

0 on success, and 2 for bad usage or bad input.

# EXAMPLES

Report on a build that was never recorded:

	buildprof import -o log.buildprof build/.ninja_log++
buildprof report log.buildprof

Add the compilers' phases to a recording:

	buildprof import --into output.buildprof -o output.buildprof obj/\*.json

Find the hottest functions of a test suite:

	buildprof import --sum -o tests.buildprof \*.profraw

# SEE ALSO

*buildprof*(1), *buildprof-record*(1), *buildprof-export*(1),
*buildprof-report*(1), *llvm-profdata*(1)
