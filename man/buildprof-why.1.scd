buildprof-why(1)

# NAME

buildprof-why - explain one file or job of a recorded build

# SYNOPSIS

*buildprof why* [*--all*] _FILE_ _PATH_|_JOB_

# DESCRIPTION

For a file, *why* lists who wrote, renamed, linked or deleted it, who read or ran
it, and who looked for it in vain. It then explains the job that made it.

For a job, it shows the command, whether the job is on the critical path, why it
started when it did, the files it needed and the jobs that made them, the jobs
that its parent ran it after, what it made, and the jobs that needed it.

A _PATH_ is tried from the current directory, then from the build's, and then as
the end of any recorded path. The file need not exist any more.

A _JOB_ is a name, as in *buildprof-report*(1) and the timeline, or an id. If
nothing else matches, it may be part of a name. A word that is both a file and a
job, such as _parser.c_, is explained as both.

Times count from the start of the recording.

# OPTIONS

*--all*
	Show every match, every line of a list and the whole command. The default
	is 5 matches and 20 lines.

*-h*, *--help*
	Show a summary of the options.

# EXIT STATUS

0 on success. 2 for bad usage, an unreadable recording, or a word that matches
nothing in it.

# EXAMPLES

Who made a generated header, and who waited for it:

	buildprof why output.buildprof config.h

Why the link started so late:

	buildprof why output.buildprof 'link app'

# SEE ALSO

*buildprof*(1), *buildprof-report*(1), *buildprof-simulate*(1)
