"""Drone heap traces: the samples, and frames that are out of turn."""

import re

import pytest
from support.foreign_files import heap_trace
from support.harness import SAMPLES
from support.importing import read_answer

ERRORS = {
    "error InvalidFrame": "invalid frame: ",
    "error InvalidSequence": "invalid frame sequence",
}
ALLOC_28 = heap_trace(0xA1000000, 0xA200001C)
TRACES = sorted(SAMPLES.glob("drone-heap/*.heaptrace"))


def operations(importer, path):
    rows = [(r["op"], r["size"], r["new_size"]) for r in importer.imported("heap", path)]
    return [" ".join(str(field) for field in row if field is not None) for row in rows]


@pytest.mark.shared
def test_no_sample_is_missing():
    assert len(TRACES) == 11


@pytest.mark.shared
@pytest.mark.parametrize("sample", TRACES)
def test_each_gives_its_operations_or_its_error(importer, sample):
    expected = read_answer(sample.with_suffix(".packets"))
    if expected[-1] in ERRORS:
        importer.assert_refused(sample, r"byte \d+: " + ERRORS[expected[-1]])
    else:
        assert operations(importer, sample) == expected


def test_the_producers_faults_are_explained(importer):
    assert operations(importer, importer.write("x", ALLOC_28)) == ["alloc 28"]
    assert re.search("modulo 256.*lower bounds", importer.notes)
    assert "resize twice" in importer.notes


def test_a_cut_end_is_no_error(importer):
    path = importer.write("x", ALLOC_28 + ALLOC_28[:7])
    assert operations(importer, path) == ["alloc 28"]


def test_an_empty_file_is_a_warning(importer):
    assert operations(importer, f"drone-heap:{importer.write('x', '')}") == []
    assert "empty" in importer.notes


@pytest.mark.parametrize(
    ("words", "cause"),
    {
        (0xA3000000,): "byte 8: invalid frame: unknown type 0xA3",
        (0xD2000100,): "byte 8: invalid frame sequence",
        (0xD1000000, 0xD2000100): "byte 12: invalid frame: the padding",
        (0xB1000000, 0xB3000000): "byte 12: invalid frame sequence",
        (0xC1000000, 0xC2000000, 0xC2000000): "byte 16: invalid frame sequence",
        (0xB1000000, 0xC2000000): "byte 12: invalid frame sequence",
    }.items(),
)
def test_errors(importer, words, cause):
    importer.assert_refused(ALLOC_28 + heap_trace(*words), cause)


def test_look_alikes(importer):
    importer.assert_refused(b"\xab\xcd" + heap_trace(28), "Drone 0.11")
    importer.assert_refused("fact" * 20, "not a known format")
