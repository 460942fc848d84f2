buildprof-watch(1)

# NAME

buildprof-watch - show a build while it is being recorded

# SYNOPSIS

*buildprof watch* [_FILE_]

# DESCRIPTION

Run *watch* in another terminal while *buildprof* records a build. It shows the
jobs that run and for how long, the busy cores, the memory, the jobs that have
failed, and the time left. It ends when the build does, with a line that says
how that went. Press *q* or Ctrl-C to leave sooner; the build goes on.

*watch* only reads the file that the recorder streams to, at a low priority, so
it is about half a second behind. Secrets are redacted as in the recording.

When standard output is no terminal, or *TERM* is _dumb_, it prints plain lines
for people: each failure, and the state of the build, at first every second and
after ten minutes every minute.

# WHICH BUILD

Without _FILE_, it takes the build of yours that started in the current folder,
else one that started above or below that, else any. Among equals it takes the
newest, and it names up to three others. If there is none, it waits for one: on
a terminal for as long as it takes, and otherwise for two seconds.

It looks in the folders that the recorder uses, so *XDG_CACHE_HOME* and *TMPDIR*
must be as they were for that.

_FILE_ is the first of these that applies:

. The partial file of a running build.
. The output of a running build, as given to *-o*. If there is no such file or
  build, *watch* waits for the build in the same way.
. An earlier recording, to take the time left from. The build is found as
  without _FILE_, but from the folder of that recording's build. One in an
  unrelated folder must have the same command line.

# TIME LEFT

The time left needs an earlier recording of a build that succeeded. By default
that is the file which the running build will replace, if it is of the same
program in the same folder.

*watch* finds each job in that recording, replays those that are still to come
as *buildprof-simulate*(1) does, and corrects the result by the pace so far. It
says _at most_ once the build has skipped a compile that the earlier one ran,
and _unknown_ if most of the work so far is not in the earlier recording. A
small rebuild that is measured against a full build ends sooner than shown.

# FAILURES

A job is shown as failed if it ended with an error under a build tool, or is a
compile or link. Configure checks are left out. An error that make was told to
ignore is shown until that make succeeds. Afterwards, *buildprof-report*(1) says
which job stopped the build.

# OPTIONS

*-h*, *--help*
	Show a summary of the options.

# EXIT STATUS

0 when the build has ended, however it did, or on *q*. 2 for bad usage, if no
build was found, or if _FILE_ cannot serve as an earlier recording.

# EXAMPLES

Watch the build that runs in this folder:

	buildprof watch

Take the time left from last night's build:

	buildprof watch nightly.buildprof

# SEE ALSO

*buildprof*(1), *buildprof-record*(1), *buildprof-report*(1)
