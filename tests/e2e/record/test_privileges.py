"""The build gets none of the recorder's privileges."""

import os
import re

import pytest
from support.harness import NOBODY, needs
from support.recording import FLAGS, TRACER

pytestmark = pytest.mark.root


@pytest.fixture
def user():
    return "user"


def test_run_as(recorder):
    recorder.write("private.rsp", "SECRET", 0o600)
    for backend in FLAGS:
        script = "id -u; grep CapEff /proc/self/status; env true @private.rsp; cat in"
        flags = [*FLAGS[backend], "--run-as", "nobody", "--no-open", "-o", "t.buildprof"]
        result = recorder.buildprof(*flags, "--", "sh", "-c", script)
        assert result.stdout.split() == [str(NOBODY), "CapEff:", "0" * 16, "hi"]
        assert (recorder.dir / "t.buildprof").stat().st_uid == NOBODY
        assert "SECRET" not in str(recorder.rows("process"))
        assert ("read in" in recorder.accesses()) == (backend != "processes")
    assert "root" in recorder.record("true", flags=["--run-as", "root"], status=2).stderr


def test_run_as_imports_only_what_the_user_may_read(recorder):
    group = 54321  # one of the recorder's further groups
    for name, mode, gid in [
        ("public", 0o644, 0),
        ("owner", 0o600, 0),
        ("group", 0o640, 0),
        ("further-group", 0o640, group),
        ("closed/inner.log", 0o644, 0),
    ]:
        log = recorder.write(name, f"# ninja log v5\n0\t5\t0\t{name}.o\t1\n", mode)
        os.chown(log, 0, gid)
    (recorder.dir / "closed").chmod(0o700)
    script = "for f in public owner group further-group closed/inner.log; do "
    script += "ln -s $f $(basename $f .log).log; done"
    flags = ["--run-as", "nobody", "--no-open", "--import", "**/*.log"]
    flags += ["-o", "t.buildprof"]
    result = recorder.buildprof(*flags, "--", "sh", "-c", script, extra_groups=[group])
    spans = recorder.rows("span")
    assert [span["name"] for span in spans] == ["public.o"]
    assert re.search("not imported: .*owner.log.*Permission denied", result.stderr)
    assert "inner.log:" not in result.stderr


@needs("setcap")
def test_borrowed_privilege_is_given_up(recorder):
    for grant in (["setcap", "cap_sys_admin,cap_dac_read_search+ep"], ["chmod", "6755"]):
        recorder.command(*grant, recorder.binary)
        result = recorder.shell(f"grep -E '^(Uid|Gid|CapPrm)' /proc/{TRACER}/status")
        assert set(result.stdout.split()) - {"Uid:", "Gid:", "CapPrm:"} == {str(NOBODY), "0" * 16}
        recorder.plain(recorder.binary, *FLAGS["fanotify"], "--", "true", status=125)
