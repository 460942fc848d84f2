"""Sparkles captures: the samples, and containers that are damaged or cut."""

import struct

import pytest
from support.foreign_files import END, INSTANT, MACHINE, SHUTDOWN, START, clock, packet, page
from support.harness import SAMPLES
from support.importing import read_answer

CAPTURES = sorted(SAMPLES.glob("sparkles/*.sprk"))
NAMES = [("tick", INSTANT), ("work", START), ("ok", END)]
OPENING = MACHINE + clock("TimestampFreq", 10**9, 0)


def tick_at(tick):
    return page(1, tick, tick, NAMES, "0000")


def data(*pages):
    return packet("DataBytes", b"".join(pages))


@pytest.mark.shared
def test_no_sample_is_missing():
    assert len(CAPTURES) == 14


@pytest.mark.shared
@pytest.mark.parametrize("sample", CAPTURES)
def test_each_gives_its_events(importer, sample):
    lines = [line.split("\t") for line in read_answer(sample.with_suffix(".tsv"))]
    totals = {line[0]: line[1] for line in lines if line[0].startswith("#")}
    names = {int(line[1]): line[3] for line in lines if line[0] == "#thread"}
    expected = sorted(
        (int(thread), name, end_name, kind == "instant", int(start), int(end))
        for kind, thread, _, _, start, end, name, end_name in (
            line for line in lines if line[0] in ("range", "instant")
        )
    )
    rows = importer.imported("span", sample)
    got = sorted(
        (r["thread"], r["name"], r["detail"], "instant" in r, r["start_ns"], r["end_ns"])
        for r in rows
    )
    assert [span[:4] for span in got] == [span[:4] for span in expected]
    error = max(abs(a[i] - b[i]) for a, b in zip(got, expected) for i in (4, 5))
    assert error <= 1
    for thread, name in {(r["thread"], r["thread_name"]) for r in rows}:
        # The answers lack a name that only a lost page gives.
        assert name == (names[thread] or "main")
    assert len(importer.rows("open_span")) == int(totals["#unclosed_starts"])
    assert ("no end mark" in importer.notes) == (totals["#clean_end"] == "0")
    assert ("start is missing" in importer.notes) == (totals["#unmatched_ends"] != "0")
    assert ("buffer was full" in importer.notes) == ("#lost_page" in totals)
    assert "in doubt" not in importer.notes


def times(importer, content):
    return [span["start_ns"] for span in importer.imported("span", importer.write("x", content))]


def test_unknown_packets_are_skipped_without_a_word(importer):
    unknown = packet("New", b"x" * 50) + packet("Newer", data(tick_at(7)))
    content = OPENING + data(tick_at(1)) + unknown + data(tick_at(3)) + SHUTDOWN
    assert times(importer, content) == [0, 2]
    assert importer.notes == ""


def test_reading_resumes_after_damage(importer):
    middle = data(tick_at(2))
    too_long = middle[:32] + b"\xff" * 4 + middle[36:]
    for damage in b"x", b"\xab" * 99, bytes(99), middle[:-9], middle[:20], too_long:
        content = OPENING + data(tick_at(1)) + damage + data(tick_at(3)) + SHUTDOWN
        assert times(importer, content) == [0, 2]
        assert "damaged" in importer.notes


def test_a_cut_packet_keeps_its_whole_pages(importer):
    assert times(importer, OPENING + data(*map(tick_at, (1, 2, 3)))[:-1]) == [0, 1]
    assert "no end mark" in importer.notes


def test_ticks_too_large_for_64_bit_arithmetic(importer):
    base, hour = 2**64 - 2**50, 3600 * 3 * 10**9
    content = MACHINE + clock("TimestampFreq", 3 * 10**9, base + hour)
    content += data(tick_at(base), tick_at(base + hour * 24)) + SHUTDOWN
    assert times(importer, content) == [0, 24 * 3600 * 10**9]


def test_sync_points_are_interpolated_and_extended(importer):
    points = b"".join(clock("SyncPoint", *p) for p in ((1000, 100), (1100, 200), (1400, 300)))
    content = MACHINE + points + data(*map(tick_at, (50, 150, 250, 350))) + SHUTDOWN
    assert times(importer, content) == [0, 100, 300, 600]


def test_names_beyond_a_full_table(importer):
    content = OPENING + data(page(1, 0, 5, NAMES, "ff8001 ff810105")) + SHUTDOWN
    (span,) = importer.imported("span", importer.write("x", content))
    assert (span["name"], span["end_ns"]) == ("(too many names)", 5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (OPENING + data(page(1, 0, 0, NAMES, "0009" + "00" * 9)), "9 bytes wide"),
        (OPENING + data(page(1, 0, 0, NAMES, "0300")), "name 3, of 3"),
        (OPENING + data(page(1, 0, 0, NAMES, "0040")), "control byte 0x40"),
        (OPENING + data(page(1, 0, 0, NAMES, "0002ff")), "end of a page's events"),
        (OPENING + data(struct.pack(">Q", 2**62)), "room for 0"),
        (OPENING + packet("FailedPages", b"\xfd" + b"\xff" * 8), "unexpected end"),
        (MACHINE + clock("TimestampFreq", 0, 0) + data(tick_at(1)), "frequency is 0"),
        (MACHINE + clock("SyncPoint", 5, 5) + data(tick_at(1)), "two SyncPoints"),
        (OPENING + data(tick_at(0), tick_at(2**63)), "70 years"),
    ],
)
def test_bad_contents(importer, content, cause):
    importer.assert_refused(content + SHUTDOWN, r"byte \d+: ", cause)


def test_files_with_no_event(importer):
    importer.assert_refused(MACHINE[:-1], "before its first event")
    importer.assert_refused("text", "no Sparkles packet", prefix="sparkles:")
