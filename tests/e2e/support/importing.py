"""What the tests of the importers share: importing a file, and being refused."""

import gzip
import re

from support.harness import FIXTURES, Workspace

TRACE = FIXTURES / "time-trace/every-kind.json"
COUNTS = FIXTURES / "profdata/two-modules.profraw"
ONE_OF_EACH = [
    COUNTS,
    FIXTURES / "xctrace/every-shape.xml",
    TRACE,
    FIXTURES / "ninja-log/two-runs.ninja_log",
    FIXTURES / "sparkles/protocol-1.sprk",
    FIXTURES / "drone-heap/interrupted.heaptrace",
]


def read_answer(path):
    """Returns the lines of a sample's answer, which is gzipped if it is large."""
    if path.exists():
        return path.read_text().split("\n")[:-1]
    return gzip.decompress(path.with_name(path.name + ".gz").read_bytes()).decode().split("\n")[:-1]


class Importer(Workspace):
    def imported(self, kind, *inputs):
        """Returns the rows of that type, and keeps the import's messages in `self.notes`."""
        self.notes = self.buildprof("import", "-o", "t.buildprof", *inputs).stderr
        return self.rows(kind)

    def assert_refused(self, source, *patterns, prefix=""):
        """`source` is a path, or the content of a file."""
        path = self.write("bad", source) if isinstance(source, (str, bytes)) else source
        result = self.buildprof("import", "-o", "refused", f"{prefix}{path}", status=2)
        assert result.stderr.count("\n") == 1, result.stderr
        assert f"{path}: " in result.stderr
        for pattern in patterns:
            assert re.search(pattern, result.stderr)
        assert not (self.dir / "refused").exists()
