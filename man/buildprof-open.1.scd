buildprof-open(1)

# NAME

buildprof-open - show a recording's timeline in the Perfetto UI

# SYNOPSIS

*buildprof open* _FILE_|_URL_ [_OPTIONS_]

# DESCRIPTION

Starts a browser on a page that loads the Perfetto UI and hands it the
recording. The address of the page is printed on standard output. The command
exits once the browser has the recording, so to reload the page, run it again.

Nothing is uploaded: the UI is a web application that works inside the browser.
The recording is served on 127.0.0.1 only, at an address with a random key, and
requests with another _Host_ or _Origin_ are refused. You can also drop a
finished recording on any Perfetto UI yourself.

A recording that was cut short is drawn from what it has. Any other Perfetto
trace, such as a recording of the Rust buildprof, is served as it is. A _FILE_
of *-* is standard input.

## Over SSH

The command prints the *ssh -L* line to run on your own machine; then open the
printed address there. Both ends of the forward must have the same port. With
*--port*, the forward can stay in your SSH configuration.

## CI artifacts

An http or https _URL_ is fetched with *curl*(1), which takes a login from
_~/.netrc_. The link of a GitHub Actions artifact is fetched with *gh*(1), which
must be logged in. A zip archive, fetched or local, is read with *unzip*(1).
Nothing is kept on disk. A download is read as it comes, and stopped where it
turns out to be damaged or no recording. It may have up to 4 GiB. A member of an
archive may unpack as far as a gzipped recording may; see *buildprof*(5).

# OPTIONS

*--url* _UI_
	The Perfetto UI to use. The default is *BUILDPROF_UI_URL*, else
	https://ui.perfetto.dev. That site receives no data, but its code reads the
	recording, so name only one that you trust.

*--wait* _SECS_
	How long to wait for the browser. The default is 600, and 0 is forever.

*--no-open*
	Print the address, but start no browser.

*--port* _N_
	Serve on this port. The default is any free one.

*--member* _NAME_
	The recording to take from a zip archive. It is needed only if the archive
	has several files, and not exactly one of them ends in _.buildprof_.

*-h*, *--help*
	Show the options.

# ENVIRONMENT

*BROWSER*
	Commands, divided by colons, of which the first that is installed is run. The
	address replaces *%s*, or else is appended. Without it, *xdg-open*(1) or a
	common browser is used if *DISPLAY* or *WAYLAND_DISPLAY* is set.

# EXIT STATUS

0 once the browser has the recording; 2 for bad usage or input, or if no browser
came in time.

# EXAMPLES

```
buildprof open output.buildprof
buildprof open https://github.com/OWNER/REPO/actions/runs/1/artifacts/2
buildprof open output.buildprof --url http://127.0.0.1:10000
```

# SEE ALSO

*buildprof*(1), *buildprof-record*(1), *buildprof-report*(1)
