buildprof-record(1)

# NAME

buildprof-record - run a build and record its processes and files

# SYNOPSIS

*buildprof* [*record*] [_OPTIONS_] *--* _COMMAND_...

# DESCRIPTION

Runs _COMMAND_ and records every process that it starts and every file that
those open, rename, link or remove. The result is one file, which the other
subcommands read and the Perfetto UI shows as a timeline.

The command gets the environment, descriptors, limits, signal settings and
terminal that it would have had. A signal sent to buildprof is passed on to it.
buildprof itself writes only to standard error.

The recording is streamed to a partial file in the user's cache directory, and
replaces the output only when it is whole. After Ctrl-C, SIGTERM or SIGHUP the
trace is finished as usual, with the running jobs marked. After SIGKILL the
partial file stays and lacks at most the last second; the next run names it, and
every subcommand reads it.

If part of recording cannot start, or fails later, the build goes on. Whatever
the recording may have missed is a _gap_, listed in the closing summary, the
exports and the timeline.

# OPTIONS

*-o*, *--output* _FILE_
	Where to write. The default is _output.buildprof_. A file that is a word of
	_COMMAND_, is its standard input or matches *--import* is not replaced,
	unless it is a recording. If the output cannot be written after the build,
	the partial file is kept and named.

*--backend* _NAME_
	How file accesses are seen. A back end that is named and cannot start is
	an error.

	*auto*, the default, is *inline* where that can run, else *ptrace*.

	*inline* maps about 300 KiB into each program and redirects its frequent
	calls on files there, so that they are logged without a stop. The summary
	says how many opens missed that fast path, if any did.

	*ptrace* stops a process at each call. It changes no code, gives the same
	results, and is slower.

	*fanotify* has the kernel report opens. It needs root, and does not see
	failed look-ups, or what a file held before it was written.

*--no-file-events*
	Record processes only. No call on a file is intercepted, so there is no
	dependency graph.

*--run-as* _USER_
	When run by root: the command runs as _USER_, with that user's groups,
	*HOME*, *USER* and *LOGNAME*, and the output belongs to _USER_.
	The output, the partial file and what *--import* matches are opened with
	the rights of _USER_ alone, so _USER_ must be able to write the output.
	Setuid programs in the build work, since the recorder stays root. No
	browser is opened.

*--compiler-traces*
	Show the phases of rustc, Clang (9 or later) and LLD (11 or later), and the
	headers that GCC (9 or later) parsed, below each compile and link, and sum them in
	*buildprof-report*(1). GCC is only watched. For the others, this is the one
	option that alters commands: it adds a flag or, for some, two environment
	variables. Outputs and recorded command lines stay as they were, no file is
	left behind, and compiler caches keep their hits. A trace that the build
	asks for itself is imported, and stays where it is.

*--import* [_FORMAT_:]_GLOB_
	When the command has ended, merge the profiles that match, as
	*buildprof-import*(1) does. A failure is only a message. Repeatable.

*--label* _KEY_=_VALUE_
	Store a label in the recording. Repeatable. The commit, the branch and the CI job
	are labelled by themselves; see *buildprof-history*(1).

*--redact* _REGEX_
	Also replace what matches this Perl-compatible expression in command lines
	and paths. Repeatable.

*--no-redact*
	Store command lines and paths as they are. By default, tokens, passwords
	and the values of secret-looking variables are replaced in all that is
	stored.

*--strict*
	Fail rather than record less: exit 125 without running the command if any
	part of recording cannot start, and turn a status of 0 into 125 if the
	recording has a gap or could not be saved.

*--detach-after-exit* _SECS_
	How long to go on recording processes that outlive the command. The default
	is 0.2. Those that run longer are listed and keep running; a small process
	named *bp-tracer* stays with them, and killing it kills them.

*--no-open*
	Do not open a browser. One is opened only on a terminal with a display or
	*BROWSER*, and never when *CI* is set.

*--wait* _SECS_
	How long to wait, in the background, for the browser to fetch the trace.
	The default is 600; 0 is forever.

*-q*, *--quiet*
	Print only warnings, gaps and errors, and open no browser.

*-h*, *--help*
	Show the options.

# EXIT STATUS

buildprof exits with the command's own status. If signal _N_ killed the command,
buildprof saves the recording and then dies of the same signal, which a shell
shows as 128+_N_. It also dies of a SIGINT that comes after the command has ended,
so that Ctrl-C stops the script that runs it. Its own statuses are:

[- 2
:[ bad usage
|  125
:  the output cannot be written, a named back end cannot start, or *--strict* was not met
|  126
:  the command cannot be executed
|  127
:  the command was not found

# EXAMPLES

```
buildprof -- make -j16
buildprof -o ci.buildprof --label job=release -- ninja
sudo buildprof --run-as "$USER" --backend fanotify -- cargo build
```

# SEE ALSO

*buildprof*(1), *buildprof-doctor*(1), *buildprof-open*(1),
*buildprof-report*(1)
