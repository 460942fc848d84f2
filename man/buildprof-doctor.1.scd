buildprof-doctor(1)

# NAME

buildprof-doctor - test what can be recorded on this machine

# SYNOPSIS

*buildprof doctor*

# DESCRIPTION

Prints what bears on recording here: the kernel, Yama, the container and its
seccomp profile, privileges and _/proc_. It then records a small command with
each back end, and says of each that it works, or why not and how to allow it.
For the inline back end it also records *sh*, to tell whether the fast path
engages with this machine's C library. The last line says how builds will be
recorded. Nothing is written to disk.

# OPTIONS

*-h*, *--help*
	Show the options.

# EXIT STATUS

0, whatever it finds; 2 for bad usage. To make a script fail where recording is
impaired, use *buildprof --strict*.

# SEE ALSO

*buildprof*(1), *buildprof-record*(1)
