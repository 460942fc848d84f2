"""xctrace exports: the public samples, and the files that must be refused."""

import csv

import pytest
from support.harness import FIXTURES, SAMPLES
from support.importing import read_answer

EXPORTS = SAMPLES / "xctrace"
ANSWERS = sorted(EXPORTS.glob("*.folded"))


def table(rows, schema="time-profile", columns=("time", "stack")):
    cols = "".join(f"<col><mnemonic>{column}</mnemonic></col>" for column in columns)
    return f'<node><schema name="{schema}">{cols}</schema>\n{rows}</node>'


def export(*tables):
    return f"<trace-query-result>{''.join(tables)}</trace-query-result>"


def row(stack, time="<sample-time>1</sample-time>"):
    return f"<row>{time}{stack}</row>"


@pytest.mark.shared
def test_no_sample_is_missing():
    assert len(ANSWERS) == 9


@pytest.mark.shared
@pytest.mark.parametrize("folded", ANSWERS)
def test_each_gives_its_rows_and_folded_stacks(importer, folded):
    rows = importer.imported("sample", *EXPORTS.glob(folded.stem + ".xml*"))
    lines = read_answer(folded.with_suffix(".rows.tsv"))
    expected = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert [(r["ts_ns"], r["pid"], r["tid"], r["weight"], len(r["stack"])) for r in rows] == [
        tuple(int(e[key]) for key in ("time_ns", "pid", "tid", "weight", "depth")) for e in expected
    ]
    result = importer.buildprof("export", "t.buildprof", "--format", "folded")
    assert result.stdout == folded.read_text()


@pytest.mark.shared
def test_samples_that_are_near_misses(importer):
    importer.assert_refused(EXPORTS / "not-a-table-toc.xml", "table of contents", "xctrace export")
    other = EXPORTS / "other-table-xcode27-core-data-save.xml"
    importer.assert_refused(other, "core-data-save", "no samples", "xctrace export")


def stacks_of(importer, text):
    return [sample["stack"] for sample in importer.imported("sample", importer.write("x", text))]


def test_every_shape_folds(importer):
    importer.imported("sample", FIXTURES / "xctrace/every-shape.xml")
    assert (
        importer.buildprof("export", "t.buildprof", "--format", "folded").stdout
        == "0x10;0xff;read 1\nmain;app::run::_{{closure}} 1\nmain;f<int>(T&) 3\n"
    )


def test_ids_of_other_tables_and_columns_count(importer):
    stack = '<backtrace id="9000000000"><frame name="f"/></backtrace>'
    other = table(row(stack, "<pid>none</pid>"), "os-signpost")
    samples = table(
        row(
            '<backtrace ref="9000000000"/>', '<new><sample-time id="2">5</sample-time></new>'
        ).replace("</row>", '<sample-time ref="2"/></row>'),
        columns=("new", "stack", "time"),
    )
    assert stacks_of(importer, export(other, samples)) == [["f"]]
    assert importer.rows("sample")[0]["ts_ns"] == 5
    assert "other tables" in importer.notes


def test_a_later_definition_replaces_an_earlier_one(importer):
    weights = [1, 2**64 - 1, 3]
    rows = "".join(
        row(f'<pmc-event id="1">{weight}</pmc-event>') + row('<pmc-event ref="1"/>')
        for weight in weights
    )
    path = importer.write("x", export(table(rows, "counters-profile", ("time", "weight"))))
    assert [r["weight"] for r in importer.imported("sample", path)[1::2]] == weights


def test_a_sample_without_a_time_is_kept(importer):
    rows = row("<sentinel/>") + row("<backtrace/>", "<sentinel/>")
    assert stacks_of(importer, export(table(rows))) == [[], []]
    assert "no time" in importer.notes


def test_a_name_longer_than_a_block(importer):
    name = "n" * 1_000_000
    stack = f'<backtrace><frame name="{name}"/></backtrace>'
    assert stacks_of(importer, export(table(row(stack) * 6))) == [[name]] * 6


def test_near_misses(importer):
    importer.assert_refused("<trace-toc><run/></trace-toc>", "table of contents", "xctrace export")
    importer.assert_refused(export(), "no table", "--xpath")
    importer.assert_refused(export(table("", "time-sample")), '"time-sample" table')
    importer.assert_refused('<?xml version="1.0"?><project/>', "<project>, not an xctrace export")


@pytest.mark.parametrize(
    ("rows", "cause"),
    {
        row('<backtrace ref="7"/>'): "unknown id",
        row('<backtrace id="7"><backtrace ref="7"/></backtrace>'): "unknown id",
        row('<backtrace ref="7"/>', '<sample-time id="7">1</sample-time>'): "another kind",
        row("<backtrace/>", "<sample-time>1.5</sample-time>"): "not a number",
        row("<backtrace/>", f"<sample-time>{2**63}</sample-time>"): "not a number",
        row("<core/>"): "stack column",
        row(""): "1 values for 2 columns",
        row("<backtrace>"): "mismatched tag",
        row("&x;"): "undefined entity",
    }.items(),
)
def test_damage(importer, rows, cause):
    importer.assert_refused(export(table(rows)), r"line 2, column \d+: ", cause)


def test_limits(importer):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    addresses = f'<text-addresses id="1">{"1 " * 60000}</text-addresses>'
    again = row('<backtrace><text-addresses ref="1"/></backtrace>')
    for text, cause in (
        (f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]>{export("&e12;")}', "DOCTYPE"),
        (export("<a>" * 100_000), "nested over 256"),
        (export(f'<a b="{"x" * 9_000_000}"/>'), "tag is over the limit"),
        (export(f"<tid>{'1' * 9_000_000}</tid>"), "value is over the limit"),
        (export(table(row(f"<backtrace>{'<frame/>' * 70000}</backtrace>"))), "65536 frames"),
        (export(table(row(f"<backtrace>{addresses}</backtrace>") + again * 999)), "expand"),
    ):
        importer.assert_refused(text, cause)
