"""Reads the examples out of the README, the docs and the man pages, as a reader sees them."""

import re
import textwrap

from support.harness import SOURCE

PAGES = [
    SOURCE / "README.md",
    *sorted(SOURCE.glob("docs/**/*.md")),
    *sorted(SOURCE.glob("man/*.scd")),
]


def find(name):
    """Returns the one page that has this file name, in whichever folder it is."""
    (page,) = (page for page in PAGES if page.name == name)
    return page


def blocks(page, *languages):
    """Returns the fenced blocks of a Markdown page that are in one of the languages."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text())
    return [text for language, text in found if language in languages]


def block_with(name, language, words):
    (block,) = (text for text in blocks(find(name), language) if words in text)
    return block


def shell_examples(page):
    if page.suffix == ".md":
        return blocks(page, "sh")
    section = re.search(r"(?ms)^# EXAMPLES\n(.*?)(^# |\Z)", page.read_text())
    found = re.findall(r"(?ms)^```\n(.*?)^```$|^(\t.*?\n)$", section[1] if section else "")
    texts = (
        fenced or textwrap.dedent(indented).replace("++\n", "\n") for fenced, indented in found
    )
    return [re.sub(r"\\(.)", r"\1", text) for text in texts]
