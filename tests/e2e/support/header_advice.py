"""Applies the advice of the findings about headers to a project, going by its text alone."""

import re


def quoted(text):
    return re.findall(r"(?:^|(?<= ))'(.*?)'(?=[,. ]|$)", text)


def append(path, lines):
    path.write_text(path.read_text() + "".join(f"\n{line}" for line in lines) + "\n")


def in_cmake(folder, advice):
    append(folder / "CMakeLists.txt", quoted(advice))


def in_meson(folder, advice):
    """Gives the argument to the call that starts with the name of the target."""
    target = re.search(r"makes (?:lib)?(\w+)", advice)[1]
    argument = re.search(r"the argument (.*)\.$", advice)[1]
    if written := re.match(r"Write (.*) to (\S+),", advice):
        (folder / written[2]).parent.mkdir()
        (folder / written[2]).write_text("\n".join(quoted(written[1])) + "\n")
    rules = folder / "meson.build"
    call = rf"((?:executable|library)\('{target}'[^)]*)\)"
    rules.write_text(re.sub(call, rf"\1, {argument})", rules.read_text()))


def precompile_in_make(folder, advice):
    form = r"Write (.*) to (\S+) in the folder (\S+)\. At the end of (\S+), add (.*)"
    includes, name, place, makefile, lines = re.match(form, advice).groups()
    (folder / place / name).write_text("\n".join(quoted(includes)) + "\n")
    append(folder / makefile, quoted(lines))


def unite_in_make(folder, advice):
    """Works on a makefile that names each source, or each object, in one list."""
    batches, makefile = re.match(r".*sources: (.*)\. In (\S+), build", advice).groups()
    rules = (folder / makefile).read_text()
    for batch in batches.split("; "):
        name, _, *sources = batch.split()
        (folder / name).write_text("".join(f'#include "{source}"\n' for source in sources))
        stems = [path.rpartition(".")[0] for path in (name, *sources)]
        for number, stem in enumerate(stems[1:]):
            new = "" if number else rf"{stems[0]}\1"
            rules = re.sub(rf"\b{re.escape(stem)}(\.\w+)", new, rules)
    (folder / makefile).write_text(rules)


def move_includes(folder, advice):
    for verb, line, name in re.findall(
        r"(Remove|add) '(.*?)' (?:from|to) (\S+)[,.](?: |$)", advice
    ):
        text = (folder / name).read_text()
        pattern = r"#\s*include\s*" + re.escape(line.split()[1]) if verb == "Remove" else "#include"
        new = "" if verb == "Remove" else f"{line}\n#include"
        (folder / name).write_text(re.sub(pattern, new, text, count=1))


def follow(folder, finding):
    advice = finding["advice"]
    ways = {
        "CMakeLists.txt": in_cmake,
        "meson.build": in_meson,
        "PCH_USERS": precompile_in_make,
        "in place of": unite_in_make,
        "Remove '#include": move_includes,
    }
    next(way for sign, way in ways.items() if sign in advice)(folder, advice)
