"""Help, usage errors and output failures; and that help, man pages and completions agree."""

import os
import re
import shlex

import pytest
from support.harness import BUILD, BUILDPROF, SOURCE, needs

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


def options_of(work, command):
    listed = work.buildprof(command, "--help").stdout.split("\nOptions:\n")[1]
    return set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", listed))


def test_help_fits_80_columns(work):
    for argv in [["--help"], *(["help", command] for command in COMMANDS)]:
        text = work.buildprof(*argv).stdout
        assert max(map(len, text.split("\n"))) <= 80, text
    assert "usage: buildprof open" in work.buildprof("help", "open").stdout
    assert "Subcommands" in work.buildprof(status=2).stderr
    assert re.search(r"^buildprof \d+\.\d+\.\d+\n$", work.buildprof("--version").stdout)


@pytest.mark.parametrize(
    ("line", "advice"),
    {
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
    }.items(),
)
def test_mistakes_get_advice(work, line, advice):
    work.write("base.bp", "")
    result = work.buildprof(*line.split(), status=2)
    assert advice in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "--help",
        "report t.buildprof",
        "export t.buildprof --format csv",
    ],
)
def test_output_that_cannot_be_written(work, line):
    work.record("true")
    reader, writer = os.pipe()
    os.close(reader)
    work.callback(os.close, writer)
    command = f"exec {shlex.quote(str(BUILDPROF))} {line}"
    full = work.command("sh", "-c", f"{command} >/dev/full", status=2)
    assert full.stderr.count("No space left") == 1, line
    for disposition in ("-", "''"):
        script = f"trap {disposition} PIPE; {command} >&{writer}"
        closed = work.command("bash", "-c", script, pass_fds=[writer], status=None)
        assert closed.stderr == "", script


@pytest.mark.parametrize("command", COMMANDS)
def test_man_pages_list_exactly_the_options(work, command):
    overview = (SOURCE / "man/buildprof.1.scd").read_text()
    assert f"*buildprof-{command}*(1)" in overview
    page = (SOURCE / f"man/buildprof-{command}.1.scd").read_text()
    terms = " ".join(re.findall(r"(?m)^\*-.*(?=\n\t)", page))
    documented = set(re.findall(r"--[\w-]+", terms))
    assert documented | {"--help"} == options_of(work, command)


def check_completions(work, complete):
    assert set(COMMANDS) <= complete("buildprof ")
    assert complete("buildprof help si") == {"simulate"}
    for command in COMMANDS:
        assert complete(f"buildprof {command} --") == options_of(work, command), command
    assert complete("buildprof -q --no-f") == {"--no-file-events"}
    assert complete("buildprof report --format ") == {"text", "markdown", "json", "html"}
    assert "compile-commands" in complete("buildprof export --format c")
    assert "ptrace" in complete("buildprof --backend p")
    assert "mkdir" in complete("buildprof -q -- mkdi")


def test_completion_in_bash(work):
    def complete(line):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _buildprof'
        script += '; echo "${COMPREPLY[@]}"'
        argv = ["bash", "-c", script, COMPLETIONS / "buildprof.bash", *line.split(" ")]
        return set(work.command(*argv).stdout.split())

    check_completions(work, complete)


@needs("fish")
def test_completion_in_fish(work):
    def complete(line):
        script = "source $argv[1]; complete -C $argv[2]"
        argv = ["fish", "--no-config", "-c", script, COMPLETIONS / "buildprof.fish", line]
        return set(re.findall(r"(?m)^\S+", work.command(*argv).stdout))

    check_completions(work, complete)


@pytest.mark.slow
@needs("zsh")
def test_completion_in_zsh(work):
    def complete(line):
        result = work.command("zsh", "-fc", ZSH_DRIVER, "zsh", COMPLETIONS, line, timeout=60)
        return set(re.findall(r"(?m)^<([\w-]+)>", result.stdout))

    check_completions(work, complete)
