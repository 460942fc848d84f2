"""What headers cost to parse, with the real compilers. `-H` is the oracle for who included what."""

import contextlib
import os
import re
import zlib

import pytest
from support.harness import needs
from support.synthetic import job, make, save

pytestmark = needs("g++")

COMPILERS = ["g++", pytest.param("clang++", marks=needs("clang++"))]


def parsed(work, *options):
    rows = work.json("report", "t.buildprof", *options)["header_parse"]
    assert [row["cost_ns"] for row in rows] == sorted(
        (row["cost_ns"] for row in rows), reverse=True
    )
    return {os.path.relpath(row["path"], work.dir).rsplit("../", 1)[-1]: row for row in rows}


def chain(row):
    return [os.path.basename(path) for path in row["chain"]]


def code(name, lines=3000):
    return "".join(f"struct {name}{i} {{ int f() {{ return {i}; }} }};\n" for i in range(lines))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags", [[], ["--compiler-traces"]], ids=["estimated", "measured"])
def test_a_header_costs_what_it_pulls_in(work, compiler, flags):
    work.write("tiny.h", "int tiny();\n")
    work.write("outer.h", '#include "inner.h"\n')
    work.write("inner.h", "#include <string>\n")
    work.write("a.cc", '#include "tiny.h"\n#include "outer.h"\n')
    work.write("b.cc", '#include "tiny.h"\n')
    work.record("sh", "-c", f"{compiler} -c a.cc; {compiler} -c b.cc", flags=flags)
    rows = parsed(work)
    (string,) = [row for name, row in rows.items() if name.endswith("/string")]
    assert len(rows) == 4, "what only the system includes is part of the cost of <string>"
    assert chain(string) == ["a.cc", "outer.h", "inner.h", "string"]
    assert (rows["tiny.h"]["jobs"], rows["outer.h"]["jobs"]) == (2, 1)
    assert rows["outer.h"]["cost_ns"] >= string["cost_ns"] > 10 * rows["tiny.h"]["cost_ns"]
    assert string["estimated"] == (not flags)
    cpu_ns = max(row["cpu_ns"] for row in work.json("report", "t.buildprof")["jobs"])
    assert cpu_ns / 4 < string["cost_ns"] < cpu_ns
    text = work.buildprof("report", "t.buildprof", "--top", "9").stdout
    assert ("Parsing, measured" if flags else "Parsing, estimated") in text
    assert re.search("string .* a.cc → outer.h → inner.h\n", text)


def test_the_order_of_includes_does_not_matter_but_a_branch_does(work):
    work.write("big.h", "#pragma once\n" + code("big"))
    work.write("second.h", '#include "big.h"\n')
    work.write("not.h", '#if 0\n#include "big.h"\n#include "absent.h"\n#endif\n')
    work.write("early.h", '#ifdef NO\n#include "absent.h"\n#include "big.h"\n#endif\n')
    work.write("a.cc", "".join(f'#include "{n}.h"\n' for n in ("early", "big", "second", "not")))
    work.record("g++", "-c", "a.cc")
    costs = {name: row["cost_ns"] for name, row in parsed(work).items()}
    assert costs["second.h"] >= costs["big.h"] > 20 * max(costs["not.h"], costs["early.h"])


@pytest.mark.parametrize(
    "backend", ["auto", "ptrace", pytest.param("fanotify", marks=pytest.mark.root)]
)
def test_every_chain_is_one_that_the_compiler_shows(work, backend):
    """Each header is included once, in ways that its name alone does not settle."""
    work.write("src/a.cc", '#include "config.h"\n#include <lib/api.h>\n#include "../up.h"\n')
    work.write("src/config.h", '#define NEXT "computed.h"\n#include NEXT\n')
    work.write("src/computed.h", "")
    work.write("inc/lib/api.h", '#include "config.h"\r\n#include <lib/Plain>\r\n')
    work.write("inc/lib/config.h", "#include <wrapped.h>\n")
    work.write("inc/lib/Plain", "")
    work.write("inc/wrapped.h", "#include_next <wrapped.h>\n")
    work.write("more/wrapped.h", "")
    work.write("up.h", "")
    work.write("forced.h", "")
    command = ["g++", "-Iinc", "-Imore", "-include", "forced.h", "-c", "src/a.cc"]
    stack, expected = ["src/a.cc"], {"forced.h": ["src/a.cc", "forced.h"]}
    for dots, path in re.findall(r"^(\.+) (.*)", work.command(*command, "-H").stderr, re.MULTILINE):
        stack[len(dots) :] = [os.path.normpath(path)]
        expected[stack[-1]] = list(stack)
    work.record(*command, flags=["--backend", backend])
    assert expected == {
        name: [os.path.relpath(path, work.dir) for path in row["chain"]]
        for name, row in parsed(work).items()
    }


@pytest.mark.parametrize("compiler, source", [("g++", "a.cc"), ("gcc", "a.c")])
def test_a_trace_sees_what_tokens_cannot(work, compiler, source):
    """The short header expands to far more code than the long one has."""
    macros = "".join(f"#define M{i + 1} M{i} M{i} M{i} M{i}\n" for i in range(8))
    work.write("short.h", f"#define M0 extern int x; extern int y;\n{macros}M8\nextern int z;\n")
    work.write("long.h", "extern int x;\n" * 2000)
    work.write(source, '#include "long.h"\n#include "short.h"\n')
    work.record(compiler, "-c", source, flags=["--compiler-traces"])
    rows = parsed(work)
    assert rows["short.h"]["cost_ns"] > 3 * rows["long.h"]["cost_ns"]


def test_a_precompiled_header_is_parsed_once(work):
    work.write("big.h", f"#ifndef BIG\n#define BIG\n{code('big')}#endif\n")
    work.write("own.h", code("own", 600))
    work.write("pch.h", '#include "big.h"\n')
    work.write("a.cc", '#include "big.h"\n#include "own.h"\n')
    work.record("sh", "-ec", "g++ pch.h; g++ -include pch.h -c a.cc")
    maker = work.json("report", "t.buildprof")["jobs"][0]
    rows = parsed(work)
    assert rows["big.h"]["cost_ns"] < maker["cpu_ns"]
    assert rows["big.h"]["cost_ns"] < 7.5 * rows["own.h"]["cost_ns"], "it has five times the code"


def test_no_name_from_a_file_is_stored(work):
    work.write("a.h", '#if 0\n#include "unannounced_product.h"\n#endif\nint secret_function();\n')
    work.write("a.cc", '#include "a.h"\nint x = secret_function();\n')
    work.record("g++", "-c", "a.cc")
    assert "a.h" in parsed(work)
    stored = inflate((work.dir / "t.buildprof").read_bytes())
    assert b'"a.h"' in stored
    assert b"unannounced" not in stored and b"secret_function" not in stored


def inflate(data):
    found = b""
    for start in re.finditer(b"\x78", data):
        with contextlib.suppress(zlib.error):
            found += zlib.decompressobj().decompress(data[start.start() :])
    return found


def test_a_recording_without_outlines_claims_nothing(work):
    trace = save(work, "t", make([job("a.o", 100, "a.c", "a.h", command="cc -c a.c")]))
    assert work.json("report", trace)["header_parse"] == []


def test_headers_that_rebuild_the_same_share_a_row(work):
    tied = [f"tied{i}.h" for i in range(12)]
    trace = save(work, "t", make([job("a.o", 300, *tied), job("b.o", 100, "other.h", *tied)]))
    text = work.buildprof("report", trace, "--top", "2", "--format", "markdown").stdout
    rows = text.split("Rebuilt if edited")[1].split("</details>")[0]
    assert "tied0.h and 11 more" in rows and "other.h" in rows
    assert len(work.json("report", trace, "--top", "2")["headers"]) == 2
