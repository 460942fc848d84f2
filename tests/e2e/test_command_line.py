"""Help, usage errors and output failures; and that help, man pages and completions agree."""

import os
import re
import shlex

from harness import BUILD, BUILDPROF, SOURCE, Case, main, needs

COMMANDS = re.findall(r"(?m)^COMMAND\((\w+)\)", (SOURCE / "cli/commands.def").read_text())
COMPLETIONS = BUILD / "completions"

# Types a line into an interactive zsh, which prints what the completion system offers.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'compadd() { local -a m
  if [[ " $* " == *\ -[ODA]\ * ]]; then builtin compadd "$@"; return; fi
  builtin compadd -O m "$@"; print -l "" "<"${^m}">" }; comppostfuncs=(finish); finish() { print END"ED"; }'
zpty -n -w shell "$2"$'\t'
zpty -r shell offered '*ENDED*'
print -r -- $offered
"""


class CommandLine(Case):
    def options(self, command):
        listed = self.buildprof(command, "--help").stdout.split("\nOptions:\n")[1]
        return set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", listed))

    def test_help_fits_80_columns(self):
        for argv in [["--help"], *(["help", command] for command in COMMANDS)]:
            text = self.buildprof(*argv).stdout
            self.assertLessEqual(max(map(len, text.split("\n"))), 80, text)
        self.assertIn("usage: buildprof open", self.buildprof("help", "open").stdout)
        self.assertIn("Subcommands", self.buildprof(status=2).stderr)
        self.assertRegex(self.buildprof("--version").stdout, r"^buildprof \d+\.\d+\.\d+\n$")

    def test_mistakes_get_advice(self):
        self.write("base.bp", "")
        for line, advice in {
            "reprot x": "'buildprof report'",
            "help simulat": "'buildprof simulate'",
            "report --fromat=json x": "--format?",
            "export -format csv": "--format?",
            "--no-file-event -- true": "--no-file-events?",
            "make": "'buildprof -- make'",
            "record make -j4": "after '--'",
            "a.buildprof": "'buildprof report a.buildprof'",
            "base.bp": "'buildprof report base.bp'",
            "report .": "name a recording in it",
            "report --zzzzzz": "unknown option --zzzzzz; see 'buildprof report --help'",
        }.items():
            result = self.buildprof(*line.split(), status=2)
            self.assertIn(advice, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_output_that_cannot_be_written(self):
        self.record("true")
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for line in (
            "--version",
            "--help",
            "report t.buildprof",
            "export t.buildprof --format csv",
        ):
            command = f"exec {shlex.quote(str(BUILDPROF))} {line}"
            full = self.command("sh", "-c", f"{command} >/dev/full", status=2)
            self.assertEqual(full.stderr.count("No space left"), 1, line)
            for disposition in ("-", "''"):
                script = f"trap {disposition} PIPE; {command} >&{writer}"
                closed = self.command("bash", "-c", script, pass_fds=[writer], status=None)
                self.assertEqual(closed.stderr, "", script)

    def test_man_pages_list_exactly_the_options(self):
        overview = (SOURCE / "man/buildprof.1.scd").read_text()
        for command in COMMANDS:
            with self.subTest(command):
                self.assertIn(f"*buildprof-{command}*(1)", overview)
                page = (SOURCE / f"man/buildprof-{command}.1.scd").read_text()
                terms = " ".join(re.findall(r"(?m)^\*-.*(?=\n\t)", page))
                documented = set(re.findall(r"--[\w-]+", terms))
                self.assertEqual(documented | {"--help"}, self.options(command))

    def check_completions(self, complete):
        self.assertLessEqual(set(COMMANDS), complete("buildprof "))
        self.assertEqual(complete("buildprof help si"), {"simulate"})
        for command in COMMANDS:
            self.assertEqual(complete(f"buildprof {command} --"), self.options(command), command)
        self.assertEqual(complete("buildprof -q --no-f"), {"--no-file-events"})
        self.assertEqual(
            complete("buildprof report --format "), {"text", "markdown", "json", "html"}
        )
        self.assertIn("compile-commands", complete("buildprof export --format c"))
        self.assertIn("ptrace", complete("buildprof --backend p"))
        self.assertIn("mkdir", complete("buildprof -q -- mkdi"))

    def test_bash(self):
        def complete(line):
            script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _buildprof'
            script += '; echo "${COMPREPLY[@]}"'
            argv = ["bash", "-c", script, COMPLETIONS / "buildprof.bash", *line.split(" ")]
            return set(self.command(*argv).stdout.split())

        self.check_completions(complete)

    @needs("fish")
    def test_fish(self):
        def complete(line):
            script = "source $argv[1]; complete -C $argv[2]"
            argv = ["fish", "--no-config", "-c", script, COMPLETIONS / "buildprof.fish", line]
            return set(re.findall(r"(?m)^\S+", self.command(*argv).stdout))

        self.check_completions(complete)

    @needs("zsh")
    def test_zsh(self):
        def complete(line):
            result = self.command("zsh", "-fc", ZSH_DRIVER, "zsh", COMPLETIONS, line, timeout=60)
            return set(re.findall(r"(?m)^<([\w-]+)>", result.stdout))

        self.check_completions(complete)


if __name__ == "__main__":
    main()
