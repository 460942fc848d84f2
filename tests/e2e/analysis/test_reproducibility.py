"""`buildprof diff` on outputs that differ between two builds. cmp says which do."""

import shutil
import time

from support.comparing import diff, six_jobs
from support.harness import needs
from support.synthetic import make, save

pytestmark = needs("make", "gcc", "ar", "cmp")

RANDOM = "od -An -N8 -tx8 /dev/urandom"
PROGRAM = {
    "main.c": "int main(void) { return 0; }\n",
    "part.c": "int part(void) { return 1; }\n",
    "Makefile": "app: main.o part.o\n\tgcc -o $@ $^\n%.o: %.c\n\tgcc -MD $(CFLAGS) -c $< -o $@\n",
}


def build_twice(work, files, *command, edits=None, pause=0, folders=("src", "src")):
    """Returns diff's JSON, and leaves the two trees in `base.tree` and `new.tree`."""
    for name, folder in zip(("base", "new"), folders, strict=True):
        for path, text in (files | (edits or {}) if name == "new" else files).items():
            work.write(f"{folder}/{path}", text)
        work.record(*(command or ("make", "-sj2")), output=work.dir / name, cwd=work.dir / folder)
        shutil.move(work.dir / folder, work.dir / f"{name}.tree")
        time.sleep(pause if name == "base" else 0)
    return diff(work, "base", "new")


def differs(work, path):
    return work.command("cmp", f"base.tree/{path}", f"new.tree/{path}", status=None).returncode == 1


def outputs(jobs):
    return sorted(path.rpartition("/")[2] for job in jobs for path in job["outputs"])


def test_a_reproducible_build_gets_no_section(work):
    result = build_twice(work, PROGRAM)
    assert not differs(work, "app")
    assert result["irreproducible"] == []
    assert result["reproducibility"] == {"recorded": True, "unknown": [], "inherited": 0}
    assert "Reproducibility" not in work.buildprof("diff", "base", "new").stdout


def test_the_time_in_a_source_and_in_an_archive(work):
    files = PROGRAM | {"part.c": "const char *built = __TIME__;\n"}
    files["Makefile"] += "lib.a: main.o\n\tar rcU $@ $^\n"
    result = build_twice(work, files, "make", "-sj2", "app", "lib.a", pause=1.1)
    changed = [path for path in ("main.o", "part.o", "app", "lib.a") if differs(work, path)]
    assert changed == ["part.o", "app", "lib.a"]
    assert outputs(result["irreproducible"]) == ["lib.a", "part.o"]
    assert result["reproducibility"] == {"recorded": True, "unknown": [], "inherited": 1}
    for form in ("text", "markdown", "html"):
        shown = work.buildprof("diff", "base", "new", "--format", form).stdout
        assert shown.index("The whole build") < shown.index("made a different")


def test_a_difference_is_followed_through_renames_and_programs(work):
    rules = (
        "table: app\n\t./app > $@\npart.o: seed.h\n"
        f'seed.h:\n\techo "#define SEED \\"$$({RANDOM})\\"" > seed.tmp\n\tmv seed.tmp $@\n'
    )
    files = {
        "Makefile": rules + PROGRAM["Makefile"],
        "part.c": '#include "seed.h"\nconst char *seed = SEED;\n',
        "main.c": "#include <stdio.h>\nextern const char *seed;\nint main(void) { puts(seed); }\n",
    }
    result = build_twice(work, files)
    assert differs(work, "table")
    assert outputs(result["irreproducible"]) == ["seed.h"]
    assert result["reproducibility"]["inherited"] == 3


def test_edits_and_flags_are_not_blamed(work):
    edits = {
        "part.c": "int part(void) { return 2; }\n",
        "Makefile": PROGRAM["Makefile"] + f"main.o: CFLAGS = -DID={'2' * 20}\n",
    }
    files = {
        "main.c": "#define S(x) #x\n#define T(x) S(x)\nchar *id = T(ID);\nint main(void) {}\n",
        "Makefile": PROGRAM["Makefile"] + f"main.o: CFLAGS = -DID={'1' * 20}\n",
    }
    result = build_twice(work, PROGRAM | files, edits=edits)
    assert differs(work, "main.o") and differs(work, "part.o")
    assert result["irreproducible"] == result["reproducibility"]["unknown"] == []


def test_another_folder_is_mentioned(work):
    result = build_twice(work, PROGRAM, "make", "-s", "CFLAGS=-g", folders=("one", "two"))
    assert differs(work, "main.o")
    assert outputs(result["irreproducible"]) == ["main.o", "part.o"]
    assert all(job["other_folder"] for job in result["irreproducible"])


def test_a_temporary_that_changes_nothing_is_left_out(work):
    rules = f"out: noise\n\twc -c < noise > $@\n\trm noise\nnoise:\n\t{RANDOM} > $@\n\tsleep .1\n"
    result = build_twice(work, {"Makefile": rules})
    assert not differs(work, "out")
    assert result["irreproducible"] == result["reproducibility"]["unknown"] == []


def test_files_without_a_hash_are_not_known(work):
    rules = f"out: a.key\n\tcksum a.key > $@\na.key:\n\t{RANDOM} > $@\n"
    result = build_twice(work, {"Makefile": rules})
    assert differs(work, "a.key") and differs(work, "out")
    assert result["irreproducible"] == []
    assert outputs(result["reproducibility"]["unknown"]) == ["a.key", "out"]


def test_what_a_script_feeds_to_a_job_is_not_blamed_on_it(work):
    script = "gcc -c main.c\ngcc -c part.c\nsort < words > sorted\ncat > told <<E\n{}\nE\n"
    files = PROGRAM | {"build.sh": script.format("one"), "words": "b\na\n"}
    edits = {"build.sh": script.format("two"), "words": "c\na\n"}
    result = build_twice(work, files, "sh", "build.sh", edits=edits)
    assert differs(work, "sorted") and differs(work, "told")
    assert result["irreproducible"] == []


def test_a_file_that_is_appended_to_is_an_input(work):
    files = {"Makefile": "all:\n\techo end >> list\n", "list": "a\n"}
    result = build_twice(work, files, edits={"list": "b\n"})
    assert differs(work, "list")
    assert result["irreproducible"] == []


def test_a_recording_without_hashes_says_so(work):
    save(work, "old", make(six_jobs()))
    assert diff(work, "old", "old")["reproducibility"]["recorded"] is False
    assert "was not recorded" in work.buildprof("diff", "old", "old").stdout
