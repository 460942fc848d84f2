"""Order along which no data flows, in real builds whose jobs sleep."""

import pytest
from support.harness import needs

pytestmark = needs("make")

NAP_NS = 300_000_000
NAP = "sleep 0.3"
LOOP = "all:\n\tfor d in a b; do $(MAKE) -C $$d; done\n"


def saved_ns(work):
    answer = work.json("simulate", "t.buildprof", "--drop-order", "-j8", "--cores=8")
    return answer["predictions"][0]["saved_ns"]


def record_loop(work, first, second, prerequisite=""):
    work.write("Makefile", LOOP)
    work.write("a/Makefile", f"out:\n\t{NAP}; {first}; echo a >$@\n")
    work.write("b/Makefile", f"out: {prerequisite}\n\t{second}; {NAP}; echo b >$@\n")
    work.write("old", "from before the build")
    work.record("make", "-j4")


def test_the_sub_makes_of_a_loop_run_side_by_side(work):
    record_loop(work, "cat ../old", "cat ../old")
    assert saved_ns(work) > 0.8 * NAP_NS


FLOWS = {
    "a file": ("echo >../f", "cat ../f"),
    "a folder": ("mkdir ../d", "echo >../d/f"),
    "a working folder": ("mkdir ../d", "(cd ../d && /bin/true)"),
    "a link to a folder": ("ln -s b ../link", "cat ../link/Makefile"),
    "a stamp that is tested": ("touch ../stamp", "test -f ../stamp"),
    "a stamp that make looks at": ("touch stamp", "true", "../a/stamp"),
    "a deleted file": ("rm ../old", "! cat ../old"),
    "a file that is deleted next": ("cat ../old", "rm ../old"),
    "a file that is overwritten next": ("cat ../old", "echo >../old"),
    "a shared scratch file": ("echo >../t; rm ../t", "echo >../t; rm ../t"),
    "a file that was not there to clean": ("rm -f ../f", "echo >../f"),
    "a wildcard": ("echo >../f.x", "echo ../*.x >list"),
}


@pytest.mark.parametrize("flow", FLOWS)
def test_order_stays_where_data_flows(work, flow):
    record_loop(work, *FLOWS[flow])
    assert saved_ns(work) < 0.2 * NAP_NS


def test_a_check_that_leaves_no_file_still_comes_first(work):
    work.write("Makefile", f"out: check\n\t{NAP}; echo >$@\ncheck:\n\t{NAP}\n")
    work.record("make", "-j4")
    assert saved_ns(work) < 0.2 * NAP_NS


def test_without_files_nothing_is_dropped(work):
    work.write("Makefile", "a:\n\ttouch a\n")
    work.record("make", flags=["--no-file-events"])
    result = work.buildprof("simulate", "t.buildprof", "--drop-order", status=2)
    assert "no file events" in result.stderr
