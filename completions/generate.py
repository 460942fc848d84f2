"""usage: generate.py BUILDPROF

Writes completions for bash, zsh and fish into the current folder, from the program's --help.
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

FILE_VALUE = re.compile(r"FILE|OUT|PATH|GLOB|RECORDING|DIR")
OPTION = re.compile(r"(?:-(\w), )?--([\w-]+)(?: ([A-Z\[]\S*))?\s+(.*)", re.DOTALL)
CHOICES = re.compile(r"(?:^|: )((?:[\w-]+, )*[\w-]+,? or [\w-]+|(?:[\w-]+, )+[\w-]+)(?:;|$)")


@dataclass
class Option:
    short: str
    long: str
    value: str  # what --help calls it; empty for a switch
    description: str

    @property
    def names(self) -> list[str]:
        return [f"-{self.short}"] * bool(self.short) + [f"--{self.long}"]

    @property
    def takes_file(self) -> bool:
        return bool(FILE_VALUE.search(self.value))

    @property
    def choices(self) -> str:
        """The words of a description such as "text (the default), json or html"."""
        found = CHOICES.search(re.sub(r" \(.*?\)", "", self.description))
        return " ".join(re.split(r",? or |, ", found[1])) if found else ""


@dataclass
class Command:
    name: str
    summary: str
    options: list[Option]


def help_entries(program: str, arguments: list[str], heading: str) -> list[str]:
    """Returns the entries below a heading of the help, each joined into one line."""
    text = subprocess.check_output([program, *arguments, "--help"], text=True)
    section = text.split(f"\n{heading}:\n")[1].split("\n\n")[0]
    return [line.strip() for line in re.sub(r"\n {3,}", " ", section).split("\n")]


def read_commands(program: str) -> list[Command]:
    commands = []
    for entry in help_entries(program, [], "Subcommands"):
        name, summary = entry.split(maxsplit=1)
        options = []
        for line in help_entries(program, [name], "Options"):
            found = OPTION.fullmatch(line)
            if not found:
                sys.exit(f"cannot read this line of 'buildprof {name} --help': {line}")
            options.append(Option(*found.groups("")))
        commands.append(Command(name, summary, options))
    return commands


BASH = """\
_buildprof() {
  local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]}
  local command=${COMP_WORDS[1]} words='' i
  COMPREPLY=()
  [[ $command != -* ]] || command=record
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ $command == record && ${COMP_WORDS[i]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((i + 1))
    elif ((i + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$cur")
    fi
    return
  done
  # The shell splits --option=value into three words.
  if [[ $cur == = ]]; then
    cur=''
  elif [[ $prev == = ]]; then
    prev=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  case "$command $prev" in
@VALUES@
  *)
    if [[ $cur == -* ]]; then
      case $command in
@OPTIONS@
      esac
      ((COMP_CWORD > 1)) || words+=' --version'
    elif ((COMP_CWORD == 1)) || [[ $command == help ]]; then
      words='@COMMANDS@ help'
    fi
    ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
}
complete -o default -F _buildprof buildprof
"""


def bash(commands: list[Command]) -> str:
    values, options = [], []
    for command in commands:
        names = " ".join(name for option in command.options for name in option.names)
        options.append(f"      {command.name}) words='{names}' ;;")
        for option in command.options:
            if option.value:
                pattern = " | ".join(f"'{command.name} {name}'" for name in option.names)
                values.append(f"  {pattern}) words='{option.choices}' ;;")
    return (
        BASH.replace("@VALUES@", "\n".join(values))
        .replace("@OPTIONS@", "\n".join(options))
        .replace("@COMMANDS@", " ".join(command.name for command in commands))
    )


ZSH = """\
#compdef buildprof

local -a subcommands=(
@COMMANDS@
  'help:Show the options of a subcommand'
)
local command=record
if [[ $words[2] != -* ]]; then
  if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
    _describe subcommand subcommands
    return
  fi
  command=$words[2]
  shift words
  (( CURRENT-- ))
fi

local -i dashes=$words[(i)--]
if [[ $command == record ]] && (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

case $command in
@OPTIONS@
esac
"""


def zsh_specs(option: Option) -> list[str]:
    description = re.sub(r"([\[\]:\\])", r"\\\1", option.description)
    action = "_files" if option.takes_file else f"({option.choices})" if option.choices else " "
    value = f":{option.value.replace(':', ' ')}:{action}" if option.value else ""
    return [
        shlex.quote(f"*{name}{'=' * bool(value and name[1] == '-')}[{description}]{value}")
        for name in option.names
    ]


def zsh(commands: list[Command]) -> str:
    cases = []
    for command in commands:
        specs = [spec for option in command.options for spec in zsh_specs(option)]
        lines = " \\\n    ".join(["_arguments -S", *specs, "'*:file:_files'"])
        cases.append(f"{command.name})\n  {lines}\n  ;;")
    summaries = [f"  {shlex.quote(f'{c.name}:{c.summary}')}" for c in commands]
    return ZSH.replace("@COMMANDS@", "\n".join(summaries)).replace("@OPTIONS@", "\n".join(cases))


FISH = """\
# Whether the command line is in the subcommand $argv[1], and before any "--".
function __buildprof_in
    set -l words (commandline -opc)
    not contains -- -- $words; or return
    if not set -q words[2]; or string match -q -- '-*' $words[2]
        test $argv[1] = record
    else
        test $argv[1] = $words[2]
    end
end

function __buildprof_wants_subcommand
    set -l words (commandline -opc)
    not set -q words[2]; or test "$words[2..]" = help
end

function __buildprof_build_command
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

complete -c buildprof -n 'contains -- -- (commandline -opc)' -xa '(__buildprof_build_command)'
complete -c buildprof -n __buildprof_wants_subcommand -l version -d 'show the version'
complete -c buildprof -n __buildprof_wants_subcommand -fa help -d 'Show a subcommand\\'s options'
"""


def fish(commands: list[Command]) -> str:
    rules = []
    for command in commands:
        rules.append(["__buildprof_wants_subcommand", "-fa", command.name, "-d", command.summary])
        for option in command.options:
            rule = [f"__buildprof_in {command.name}", "-l", option.long, "-d", option.description]
            if option.short:
                rule += ["-s", option.short]
            if option.value:
                rule += ["-r"] if option.takes_file else ["-xa", option.choices]
            rules.append(rule)
    return FISH + "".join(f"complete -c buildprof -n {shlex.join(rule)}\n" for rule in rules)


def main() -> None:
    commands = read_commands(sys.argv[1])
    for name, render in {"buildprof.bash": bash, "_buildprof": zsh, "buildprof.fish": fish}.items():
        Path(name).write_text(render(commands), encoding="utf-8")


if __name__ == "__main__":
    main()
