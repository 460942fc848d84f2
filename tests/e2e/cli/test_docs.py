"""The pages agree with the source's tables and folders, and their links lead somewhere."""

import re

import pytest
from support import manual
from support.harness import SOURCE

MARKDOWN = [SOURCE / "CHANGELOG.md", *(page for page in manual.PAGES if page.suffix == ".md")]
LIBRARIES = [
    "base",
    "model",
    "recorder",
    "tracefmt",
    "importers",
    "analysis",
    "history",
    "timeline",
    "render",
    "cli",
]


def names_in(table, macro):
    return re.findall(rf'(?m)^{macro}\(\w+, "([^"]+)"', (SOURCE / table).read_text())


def first_column(page, heading):
    section = re.search(rf"(?ms)^#+ {heading}\n(.*?)(^#|\Z)", manual.find(page).read_text())[1]
    return re.findall(r"(?m)^\| `([^`]+)` \|", section)


def test_the_gaps_page_lists_every_kind():
    kinds = names_in("model/gap_kinds.def", "GAP")
    assert "ptrace" in kinds
    assert first_column("gaps.md", "Gaps") == kinds


def test_the_importers_page_names_every_format():
    formats = names_in("model/profile/formats.def", "FORMAT")
    assert "profdata" in formats
    text = manual.find("importers.md").read_text()
    assert [name for name in formats if f"`{name}`" not in text] == []


def test_the_architecture_page_maps_every_folder():
    sources = (path for top in LIBRARIES for path in (SOURCE / top).rglob("*.[ch]"))
    folders = {f"{path.parent.relative_to(SOURCE)}/" for path in sources}
    assert set(first_column("architecture.md", "The folders")) == folders


@pytest.mark.parametrize("page", MARKDOWN)
def test_source_files_that_a_page_names_exist(page):
    tops = "|".join([*LIBRARIES, "scripts", "tests", "bench", "man", "docs"])
    named = re.findall(rf"`((?:{tops})/[a-z0-9_./-]+)`", page.read_text())
    assert [name for name in named if not (SOURCE / name).exists()] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", MARKDOWN)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
