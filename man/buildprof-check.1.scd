buildprof-check(1)

# NAME

buildprof-check - find the dependencies that a build lacks, or has in vain

# SYNOPSIS

*buildprof check* [_OPTIONS_] *--* _COMMAND_...

*buildprof check* [_OPTIONS_] _FILE_

# DESCRIPTION

Compares what GNU make and Ninja declare with what their jobs really read and wrote. That covers
automake, CMake, Meson and Kbuild too. One build is enough, with any number of jobs at once: a race
is found even if this run won it.

With a _COMMAND_, it records the build, asks each make and Ninja that ran for its graph, and stores
those in the recording. With a _FILE_ that was made in that way, it gives the same answer on any
machine, and runs nothing. *report*, *why* and *simulate* also use the graphs of such a recording,
and each job in their JSON then has its *target*.

A clean build is checked whole. An incremental one is checked for the jobs that ran, and the result
says how many targets did not.

Asking changes no file and builds nothing. To read a makefile is to run its *$(shell)* commands, so
those run again, but what they write is thrown away and they can make no connection. The result
says so if one of them tried to change a file.

# PROBLEMS

*missing-order*
	A job reads or runs what another makes, or writes in a folder that another makes, and nothing
	declared orders them. The build can fail or use an old file.

*missing-input*
	A job reads a file of the project whose change would not rerun it, so the build can go stale.
	In a recursive build, the change must also rerun the outer target that starts the sub-make.

*undeclared-output*
	A job makes a file that others use and no rule names. A stamp file counts as naming all that
	its recipe makes.

*shared-output*
	Two jobs that nothing orders write the same file. A second rule for the file counts too, even
	if this time it found the file up to date.

*unneeded-order*
	A target waits for another, and no data flows between them. Its time is what dropping the
	order would save with as many jobs at once as the build had. A serial build is priced for the
	machine's cores. This kind does not change the exit status.

Each problem is about one file. It lists the targets that have it, the evidence, and the line to
add or remove. For CMake, Meson, automake and Kbuild that line is in their own language.

A depfile counts as declared once it exists, but it orders nothing, since a clean build does not
have it. The system's files, the build files themselves and the compiler are left out.

# OPTIONS

*--format* _FORMAT_
	*text* (the default), *markdown*, *json* or *sarif*. With any but *text*, the build's own
	output goes to standard error.

*--ignore* _FILE_
	Leave out the problems that _FILE_ accepts. See *ACCEPTING PROBLEMS*.

*--all*
	List every problem by itself. Otherwise more than three that have one fix are shown as one,
	and only the first 20 of a kind are shown.

*-o*, *--output* _FILE_
	Where to write the recording. The default is _output.buildprof_.

*--backend* _NAME_, *--label* _KEY_=_VALUE_, *--redact* _REGEX_, *--no-redact*
	As in *buildprof-record*(1).

# ACCEPTING PROBLEMS

The file of *--ignore* has one of two forms. The first is what *--format json* printed. It accepts
each problem for just the targets that it had, in any checkout of the project.

The second has a line _KIND_ _PATH_ [_TARGET_] for each accepted problem. A path is absolute, or
starts in the folder where the build was started. It may have the shell's wildcards, of which *\**
also matches a slash, and is quoted as for the shell if it has spaces. _KIND_ may be *\**. A line
with only a path accepts every kind, and one with only a kind accepts every path. A line that
starts with *#* is a comment.

```
# We never edit the vendored code.
missing-input deps/*
missing-order src/parser.h src/main.o
```

The file may hold up to 256 MiB, and 10,000 lines with wildcards.

# JSON

The result has *problems*, *unchecked* (sentences), *checked_jobs*, *targets_not_run*, *ignored*
and *directory*. Each problem has these members. Paths are absolute.

*kind*, *path*, *targets*, *message*, *fix*
	As above. A phony target has the path that its name would have.

*rules*
	For each target, the rule to mend: the *directory* of its driver, its *target* as that spells
	it, and the *other* target to add or remove, or null for the file itself.

*jobs*
	For each target, the id of the job that shows the problem, or null.

*cost_ns*
	What dropping an unneeded order saves, and 0 for the other kinds. It is null in a build so
	large that only some orders are priced.

*cause*, *common_fix*
	Problems with the same number have one cause, and *common_fix* mends them all.

# EXIT STATUS

If _COMMAND_ failed, its status. Otherwise:

*0*
	No problem of the first four kinds was found.

*1*
	One was found.

*2*
	Bad usage or bad input.

*3*
	Nothing could be checked, as when neither make nor Ninja ran.

*125*
	The build could not be recorded.

# EXAMPLES

Check a clean build, and read the result again later:

```
buildprof check -- make -j4
buildprof check output.buildprof --all
```

Accept today's problems, and fail only on new ones:

```
buildprof check --format json -- make -j4 >accepted.json || [ $? = 1 ]
buildprof check --ignore accepted.json -- make -j4
```

# SEE ALSO

*buildprof*(1), *buildprof-record*(1), *buildprof-report*(1), *buildprof-simulate*(1)
