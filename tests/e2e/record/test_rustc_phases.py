"""record --compiler-traces, with the real Cargo and rustc."""

import shutil

import pytest
from support.harness import needs
from support.projects import CARGO

pytestmark = needs(*CARGO.tools)


def outputs(work):
    kept = [*work.dir.glob("target/debug/deps/*"), *work.dir.glob("target/debug/.finger*/*/*.json")]
    return {path.name: path.read_bytes() for path in kept}


@pytest.mark.parametrize(
    ("variables", "phase"),
    [({}, "Parse, expand and check"), ({"RUSTC_BOOTSTRAP": "1"}, "macro_expand_crate")],
)
def test_each_crate_has_phases_and_the_build_is_the_same(work, variables, phase):
    CARGO.create(work.dir)
    work.env.update(CARGO.environment(work.dir), **variables)
    work.command(*CARGO.command)
    expected = outputs(work)
    shutil.rmtree(work.dir / "target")
    said = work.record(*CARGO.command, flags=["--compiler-traces"]).stderr
    assert outputs(work) == expected
    assert not list(work.dir.rglob("*.mm_profdata"))
    assert ("would change its outputs" in " ".join(said.split())) == (not variables)

    processes = {row["id"]: row for row in work.rows("process")}
    assert "self-profile" not in str(processes)
    crates = []
    for span in work.rows("span"):
        process = processes[span["process"]]
        assert process["start_ns"] <= span["start_ns"] <= span["end_ns"] <= process["end_ns"]
        if span["name"] == phase:
            crates.append(process["argv"][process["argv"].index("--crate-name") + 1])
    assert "parser" in crates
    assert not variables or sorted(crates) == ["app", "build_script_build", "parser"]
    assert "Compiling" not in work.command(*CARGO.command).stderr


def test_a_self_profile_is_imported_or_refused_if_cut(importer):
    importer.write("a.rs", "pub fn one() -> i32 { 1 }\n")
    importer.env["RUSTC_BOOTSTRAP"] = "1"
    result = importer.command(
        "rustc", "--crate-type=lib", "-Zself-profile", "-Ztime-passes", "a.rs"
    )
    (path,) = importer.dir.glob("*.mm_profdata")
    names = {row["name"] for row in importer.imported("span", path)}
    only_printed = {"total", "codegen_to_LLVM_IR"}
    timed = {
        line.split()[-1].partition("(")[0] for line in result.stderr.splitlines()
    } - only_printed
    assert timed and timed <= names
    importer.assert_refused(path.read_bytes()[:-5], r"byte \d+: a page is damaged or cut short")
