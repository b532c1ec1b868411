import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.text.inline import Span, Style
from fleet.text.tree import Kind, blocks, plain

DOCUMENT = """\
## Must-read <!-- first -->

1. If you change `round_half()`, read [**the** notes](my%20notes.md#cents).
   - nested
     and wrapped

> - quoted
>   twice

| File | When |
|---|---|
| `a.md` | always |
"""


def test_blocks_keep_their_source_and_their_place():
    heading, steps, quote, table = blocks(DOCUMENT)
    assert (heading.kind, heading.level, heading.text) == (Kind.HEADING, 2, "Must-read")
    (step,) = steps.children
    assert step.ordered
    assert step.source.endswith("#cents).\n- nested\n  and wrapped")
    assert step.children[1].children[0].source == "nested\nand wrapped"
    assert (quote.start, quote.end, quote.source) == (6, 8, "- quoted\n  twice")
    cells = [[cell.source for cell in row.children] for row in table.children]
    assert cells == [["File", "When"], ["`a.md`", "always"]]


def test_spans_tell_code_and_links_from_words():
    spans = blocks(DOCUMENT)[1].spans
    assert spans[1] == Span("round_half()", Style.CODE)
    assert spans[3] == Span("the", link="my%20notes.md#cents", strong=True)


@pytest.mark.parametrize(
    "text",
    [
        "The limit is 2**10, not 2**20.",
        "Moved __init__.py and __main__.py; __all__ stays.",
        "3*4*5 is 60, and so is 3 * 4 * 5.",
        "Lint src/*.py and tests/**/*.py, but not *.md or **/*.txt.",
        "It takes *args and **kwargs.",
        "snake_case_name and _private stay.",
        "Returns Vec<String> for <name>, as AT&T does.",
        "About ~5 to ~10 rows of a[i][j].",
        "One ` stays.",
    ],
)
def test_plain_text_keeps_every_fact(text):
    assert plain(text) == text


def test_plain_text_drops_every_mark():
    marked = "# Done\n\n- **Fixed** _the_ `a*b` [sum](x.md),\n  **.env** and これは**重要**です"
    assert plain(marked) == "Done Fixed the a*b sum, .env and これは重要です"


@pytest.mark.parametrize(
    "text",
    [
        ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 250 + "\n") * 100,
        "> # a\nb\n" * 10_000,
        ("- " * 30 + "a\n") * 10_000,
        "- a\n" * 60_000,
    ],
    ids=["padded tables", "lazy quotes", "nested lists", "many lines"],
)
def test_markup_out_of_proportion_is_one_paragraph(text):
    (paragraph,) = blocks(text)
    assert paragraph.source == text.strip("\n")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"\n\n  \t>|#`*[]a\r\f", "- ", "1. ", "---", "```"]), max_size=30))
def test_any_text_has_a_tree(pieces):
    for top in blocks("".join(pieces)):
        for block in top.walk():
            assert top.start <= block.start <= block.end <= top.end
            assert "\n" not in block.text
