"""`export --format compile-commands` against Bear, CMake and clangd, and `csv` against SQLite."""

import csv
import json
import os
import shlex

import projects
from harness import FIXTURES, Case, main, needs


class CompileCommands(Case):
    def create(self, project):
        project.create(self.dir)
        self.env.update(project.environment(self.dir))

    def export(self):
        self.buildprof("export", "t.buildprof", "--format", "compile-commands", "-o", "ours.json")
        return self.load("ours.json")

    def load(self, name):
        return json.loads((self.dir / name).read_text())

    def essence(self, entries):
        """Bear and CMake both leave out the flags for dependency lists, and Bear reorders."""
        found = {}
        for entry in entries:
            words = entry.get("arguments") or shlex.split(entry["command"])
            skipped = {i + k for i, w in enumerate(words) if w in ("-MT", "-MF") for k in (0, 1)}
            flags = [w for i, w in enumerate(words) if i and i not in skipped and w != "-MD"]
            found[entry["file"]] = entry["directory"], os.path.basename(words[0]), sorted(flags)
        self.assertEqual(len(found), len(entries))
        return found

    @needs("bear", "make", "gcc", "clangd")
    def test_agrees_with_bear_and_clangd_accepts_it(self):
        self.create(projects.CONFIGURE_MAKE)
        self.record(*projects.CONFIGURE_MAKE.command)
        ours = self.export()
        self.command("bear", "--output", "bear.json", "--", "make", "-B")
        self.assertEqual(len(ours), 2)
        self.assertEqual(self.essence(ours), self.essence(self.load("bear.json")))

        (self.dir / "ours.json").rename(self.dir / "compile_commands.json")
        self.write("main.c", "#ifndef HAVE_STDLIB_H\n#error the flags were not used\n#endif\n")
        self.assertIn("0 errors", self.command("clangd", "--check=main.c").stderr)

    @needs("cmake", "ninja", "gcc")
    def test_agrees_with_cmake(self):
        self.create(projects.CMAKE_NINJA)
        self.env["CMAKE_EXPORT_COMPILE_COMMANDS"] = "ON"
        self.record(*projects.CMAKE_NINJA.command)
        theirs = self.load("out/compile_commands.json")
        self.assertEqual(self.essence(self.export()), self.essence(theirs))

    @needs("gcc", "ccache")
    def test_unusual_commands(self):
        for name in ("a.c", "b.c", "c.c", "d.txt", "gone.c", "bad\udcff.c"):
            self.write(name, "int x;\n")
        self.write("flags", "-DFROM_FILE")
        self.env["CCACHE_DIR"] = str(self.scratch / "ccache")
        script = """gcc -c a.c b.c; gcc -E a.c; ccache gcc -c c.c; ccache gcc -O2 -c c.c
                    gcc @flags -x c -c d.txt -od.o; gcc -c gone.c; rm gone.c; gcc -c bad*.c"""
        self.record("sh", "-c", script)
        self.assertEqual(
            [" ".join(entry["arguments"]) for entry in self.export()],
            ["gcc -c a.c", "gcc -c b.c", "gcc -O2 -c c.c", "gcc -DFROM_FILE -x c -c d.txt -od.o"],
        )


class Tables(Case):
    def export(self, *flags, trace="t.buildprof", **options):
        return self.buildprof("export", trace, "--format", "csv", *flags, **options)

    def table(self, name, trace="t.buildprof"):
        text = self.export("--table", name, trace=trace).stdout
        return list(csv.DictReader(text.splitlines(keepends=True)))

    @needs("sqlite3", "make")
    def test_sqlite_joins_the_tables_of_two_builds(self):
        self.write("Makefile", "b: a\n\tcat a >b\na:\n\techo >a\n")
        script = []
        for number, name in enumerate(("one", "two")):
            self.record("make", "-B", flags=("--label", f"run={name}"))
            self.export("-o", f"tables/{name}")
            for path in sorted((self.dir / "tables" / name).iterdir()):
                script.append(f".import --csv --skip {number} {path} {path.stem}")
        script.append("""select l.value, j.name, o.name from edges e join labels l using (recording_id)
            join jobs j on j.recording_id = e.recording_id and j.id = e.job
            join jobs o on o.recording_id = e.recording_id and o.id = e.other_job
            where e.kind = 'needs' order by 1;""")
        result = self.command("sqlite3", input="\n".join(script))
        self.assertEqual((result.stdout, result.stderr), ("one|b|a\ntwo|b|a\n", ""))

    def test_rows_agree_with_jsonl_whatever_the_bytes(self):
        name = 'a,"b"\n\udcff'
        self.record("sh", "-c", 'echo >"$0"; cat "$0"', name, flags=("--label", "x==1+1"))
        self.assertEqual(
            [(row["op"], row["path"], int(row["ts_ns"])) for row in self.table("files")],
            [(row["op"], row["path"], row["ts_ns"]) for row in self.rows("file")],
        )
        self.assertEqual(
            [shlex.split(row["command"]) for row in self.table("processes")],
            [row["argv"] for row in self.rows("process")],
        )
        self.assertEqual(self.table("labels")[0]["value"], "'=1+1")

    def test_the_id_belongs_to_the_recording(self):
        def identity(trace):
            return self.table("builds", trace)[0]["recording_id"]

        heap = FIXTURES / "drone-heap/interrupted.heaptrace"
        self.record("true")
        self.record("true", output="again")
        self.buildprof("export", "t.buildprof", "--format", "perfetto", "-o", "redrawn")
        self.buildprof("import", "--into", "t.buildprof", "-o", "merged", heap)
        self.buildprof("import", "-o", "heap", heap)
        self.buildprof("import", "-o", "samples", FIXTURES / "xctrace/every-shape.xml")
        self.assertEqual(len({identity(name) for name in ("t.buildprof", "redrawn", "merged")}), 1)
        self.assertEqual(len(set(map(identity, ("t.buildprof", "again", "heap", "samples")))), 4)
        self.assertEqual(len(self.table("heap", "heap")), len(self.rows("heap", "heap")))
        self.assertEqual(len(self.table("samples", "samples")), len(self.rows("sample", "samples")))

    def test_one_table_goes_to_standard_output_or_a_file(self):
        self.record("true")
        self.export("-o", "one.csv")
        self.assertEqual((self.dir / "one.csv").read_text(), self.export().stdout)
        self.assertEqual(self.export().stdout, self.export("--table", "processes").stdout)
        self.assertIn("processes, builds", self.export("--table", "nothing", status=2).stderr)


if __name__ == "__main__":
    main()
