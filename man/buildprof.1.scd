buildprof(1)

# NAME

buildprof - record any Linux build and see where the time went

# SYNOPSIS

*buildprof* [_OPTIONS_] *--* _COMMAND_...

*buildprof* _SUBCOMMAND_ [_ARGUMENTS_]

*buildprof help* [_SUBCOMMAND_]

*buildprof --version*

# DESCRIPTION

*buildprof* runs a build and records every process that it starts and every file
that those open. It needs no root and no support from the build system. The
recording, _output.buildprof_ by default, is a trace for the Perfetto UI and the
input of the other subcommands.

The build keeps its outputs, exit status, signals, descriptors and environment,
and goes on if recording fails. What a recording may have missed is listed in it
as a _gap_. Secrets in command lines are redacted, and nothing is uploaded.

A _driver_ is a process that schedules work, such as make, ninja or cargo. A _job_
is what a driver starts for one step, with all its descendants. A job _needs_
another if it read a file that the other wrote, and the _critical path_ is the
chain of jobs that bounds the build's time.

# SUBCOMMANDS

*buildprof-record*(1)
	Run a build and record it. The word *record* may be left out.

*buildprof-watch*(1)
	Show a build while it is being recorded.

*buildprof-open*(1)
	Show the timeline in the Perfetto UI.

*buildprof-report*(1)
	Show where the time went, and what would make the build faster.

*buildprof-why*(1)
	Say why the jobs of a build ran, or explain one file or job.

*buildprof-check*(1)
	Find the dependencies that a build lacks, or has in vain.

*buildprof-simulate*(1)
	Predict the time with another *-j*, with faster jobs, or after a change.

*buildprof-diff*(1)
	Compare builds, and name the cause of a change.

*buildprof-history*(1)
	Keep every build, and show the trend and what made it.

*buildprof-import*(1)
	Convert other tools' profiles, or merge them with a recording.

*buildprof-export*(1)
	Write a recording in another format.

*buildprof-doctor*(1)
	Test what can be recorded on this machine.

# OPTIONS

*-h*, *--help*
	List the subcommands and the options for recording.

*-V*, *--version*
	Print the version.

Any other option starts a recording; see *buildprof-record*(1).

# EXIT STATUS

Recording ends as the command did: with its status, or by the signal that killed
it. Its own statuses are:

*2*
	Bad usage.

*125*
	Recording could not start as asked, and the command was not run; or the
	command succeeded, but *--strict* was given and the recording has a gap.

*126*, *127*
	The command is not executable, or was not found.

The other subcommands exit with:

*0*
	Success.

*1*
	A *--fail-on* gate tripped.

*2*
	Bad usage, bad input, or output that could not be written.

*3*
	No gate tripped, but one could not be judged.

While recording, buildprof writes only to standard error. Otherwise results go
to standard output, and messages to standard error.

# ENVIRONMENT

*BROWSER*, *DISPLAY*, *WAYLAND_DISPLAY*
	Choose the browser; see *buildprof-open*(1). A recording on a terminal ends by
	opening one if any of these is set.

*BUILDPROF_STORE*, *XDG_DATA_HOME*
	Where the history of builds is kept; see *buildprof-history*(1).

*BUILDPROF_UI_URL*
	The Perfetto UI to use instead of https://ui.perfetto.dev.

*CI*
	If set, a recording never opens a browser.

*NO_COLOR*, *CLICOLOR_FORCE*
	Turn colour off, or on. By default, only terminals get colour.

*COLUMNS*, *LINES*
	The size to lay out text for, instead of the terminal's.

*XDG_CACHE_HOME*, *TMPDIR*
	Where a recording is kept while its build runs; see *buildprof*(5).

# EXAMPLES

Find what is slow, and what more jobs would gain:

```
buildprof -- make -j16
buildprof report output.buildprof
buildprof simulate output.buildprof --jobs 32
```

Fail if a change costs more than 5% of CPU time:

```
buildprof diff base.buildprof new.buildprof --fail-on cpu=5
```

# SEE ALSO

*buildprof*(5) describes the file. Guides are in _share/doc/buildprof/docs_.

This is an independent implementation in C. Its command line is compatible with
Lalit Maganti's Rust program of the same name.
