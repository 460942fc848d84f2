"""Drone heap traces: the samples, and frames that are out of turn."""

from foreign_files import heap_trace
from harness import SAMPLES, main, needs_shared
from importing import ImportCase, read_answer

ERRORS = {
    "error InvalidFrame": "invalid frame: ",
    "error InvalidSequence": "invalid frame sequence",
}
ALLOC_28 = heap_trace(0xA1000000, 0xA200001C)


class Heap(ImportCase):
    def operations(self, path):
        rows = [(r["op"], r["size"], r["new_size"]) for r in self.imported("heap", path)]
        return [" ".join(str(field) for field in row if field is not None) for row in rows]


@needs_shared
class Samples(Heap):
    def test_each_gives_its_operations_or_its_error(self):
        samples = list((SAMPLES / "drone-heap").glob("*.heaptrace"))
        self.assertEqual(len(samples), 11)
        for sample in samples:
            with self.subTest(sample.name):
                expected = read_answer(sample.with_suffix(".packets"))
                if expected[-1] in ERRORS:
                    self.assert_refused(sample, r"byte \d+: " + ERRORS[expected[-1]])
                else:
                    self.assertEqual(self.operations(sample), expected)


class OwnFiles(Heap):
    def test_the_producers_faults_are_explained(self):
        self.assertEqual(self.operations(self.write("x", ALLOC_28)), ["alloc 28"])
        self.assertRegex(self.notes, "modulo 256.*lower bounds")
        self.assertIn("resize twice", self.notes)

    def test_a_cut_end_is_no_error(self):
        path = self.write("x", ALLOC_28 + ALLOC_28[:7])
        self.assertEqual(self.operations(path), ["alloc 28"])

    def test_an_empty_file_is_a_warning(self):
        self.assertEqual(self.operations(f"drone-heap:{self.write('x', '')}"), [])
        self.assertIn("empty", self.notes)

    def test_errors(self):
        for words, cause in {
            (0xA3000000,): "byte 8: invalid frame: unknown type 0xA3",
            (0xD2000100,): "byte 8: invalid frame sequence",
            (0xD1000000, 0xD2000100): "byte 12: invalid frame: the padding",
            (0xB1000000, 0xB3000000): "byte 12: invalid frame sequence",
            (0xC1000000, 0xC2000000, 0xC2000000): "byte 16: invalid frame sequence",
            (0xB1000000, 0xC2000000): "byte 12: invalid frame sequence",
        }.items():
            self.assert_refused(ALLOC_28 + heap_trace(*words), cause)

    def test_look_alikes(self):
        self.assert_refused(b"\xab\xcd" + heap_trace(28), "Drone 0.11")
        self.assert_refused("fact" * 20, "not a known format")


if __name__ == "__main__":
    main()
