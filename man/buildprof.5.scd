buildprof(5)

# NAME

buildprof - the file format of a recorded build

# DESCRIPTION

A recording is a Perfetto trace: a protobuf message that is a sequence of
packets. It holds the build twice. The _journal_ is the exact record, in packet
fields that Perfetto ignores. The _timeline_ is ordinary track events drawn from
it. buildprof reads only the journal, and Perfetto only the timeline.

To read a recording from a script, use *buildprof-export*(1).

# LAYOUT

In this order, each with its field number in *TracePacket*:

Header (7777)
	The word "buildprof", the format version, and whether this is a partial
	file.

Chunks (7779)
	The journal: first the build, then any graphs that its drivers declared,
	then imported profiles. Each chunk is a zlib stream of records, and is numbered so that a missing one shows. Paths are
	stored once and then named by number. File accesses are stored in columns,
	grouped by process, with times in microseconds; other times are in
	nanoseconds.

Timeline (50)
	Perfetto's compressed packets, each under 512 KB. A single slice too large
	for that is stored uncompressed.

End marker (7780)
	The last nine bytes, with a CRC-32 of all that precede them.

_journal.proto_, installed in _share/buildprof_, defines the messages.

# PARTIAL FILES

While a build runs, the header and chunks are streamed to
_buildprof-XXXXXX.partial_ in _$XDG_CACHE_HOME/buildprof_ (by default
_~/.cache/buildprof_), or else in _$TMPDIR_ or _/tmp_. Only its owner can read
it, and it is locked with *flock*(2) while in use. It is deleted once the output
is written. If the recorder is killed or the output cannot be written, it stays,
and the next run points it out.

Every subcommand reads a partial file. It has no timeline until
*buildprof export --format perfetto* draws one.

# CUT AND DAMAGED FILES

A cut file is read up to its last whole record, and a damaged one up to the
first bad chunk. The recording is then not *complete*, and has a gap of kind
*cut* or *damaged*, which any file made from it keeps. This holds even if only
the timeline was hit, or other bytes follow the end marker. Reading stops at the
fault, so what follows costs neither time nor memory. If not even the start of
the build is left, that is an error.

# LIMITS

A chunk may inflate to at most 32 times the size of its packet, and to at most
1 GiB. The writer pads (7778) a chunk that would deflate better than that, so a
file can claim memory only in proportion to its size. A packet of over 64 MiB
counts as damage.

A gzipped recording is read if it unpacks to at most 1 MiB plus four times its
size. Otherwise unpack it first.

A recording that needs more memory than the process may have is an error, with
exit status 2.

# COMPATIBILITY

The format version is 1. Every later buildprof will read it.

The journal only gains fields, records and values, and no number changes its
meaning. A reader passes over fields and records that it does not know. File
operations and profile formats that it does not know are left out of its results
and its timeline, with a gap of kind *newer-format*. When it saves the recording
again it copies the chunks unchanged, so all of these stay in the file. The
version rises only for a change that older readers would get wrong, and they
then refuse the file and say why.

The layout of the timeline may change between versions. In all of them, each
process is one slice of the category *buildprof.process*.

# SEE ALSO

*buildprof*(1), *buildprof-export*(1)
