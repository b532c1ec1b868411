"""Markdown to HTML in which nothing runs, nothing loads and `<placeholder>` stays as typed."""

import re
from collections.abc import Callable, Iterator
from html import escape

import markdown
import nh3
from markdown.inlinepatterns import SimpleTextInlineProcessor

from fleet.markup.blocks import normalise
from fleet.markup.cost import (
    Allowance,
    BoundedLinks,
    BoundedTables,
    TooCostly,
    refuse_too_many_lines,
)
from fleet.markup.inline import MARKS_OF_A_NAME
from fleet.markup.lines import scan

TAGS = {
    *("h1", "h2", "h3", "h4", "h5", "h6"),
    *("p", "blockquote", "pre", "hr", "br"),
    *("ol", "ul", "li", "input"),
    *("table", "thead", "tbody", "tr", "th", "td"),
    *("a", "code", "del", "em", "strong"),
}
CHUNK = 8_000


def converter() -> markdown.Markdown:
    md = markdown.Markdown(
        extensions=[
            "tables",
            "sane_lists",
            "pymdownx.highlight",
            "pymdownx.superfences",
            "pymdownx.saneheaders",
            "pymdownx.tasklist",
            "pymdownx.tilde",
        ],
        extension_configs={
            "pymdownx.highlight": {"use_pygments": False},
            "pymdownx.tilde": {"subscript": False},
        },
    )
    md.preprocessors.deregister("html_block")
    # An image becomes a link, so opening a page fetches nothing.
    for name in ("html", "image_link", "image_reference", "short_image_ref"):
        md.inlinePatterns.deregister(name)
    md.inlinePatterns["link"].compiled_re = re.compile(r"\[")
    names = SimpleTextInlineProcessor(f"({MARKS_OF_A_NAME.pattern})")
    md.inlinePatterns.register(names, "marks_of_a_name", priority=75)  # just before emphasis

    tables = BoundedTables(md.parser, {"use_align_attribute": False})
    md.parser.blockprocessors.register(tables, "table", priority=75)  # in the stock one's place
    md.treeprocessors.register(BoundedLinks(md), "bounded_links", priority=19)  # just after inline
    return md


def chunks(text: str) -> Iterator[str]:
    """Python-Markdown slows down on long input, so it gets pieces that stand alone."""
    piece: list[str] = []
    size = 0
    for line in scan(text).lines:
        is_unindented = bool(line.prose[:1].strip())
        if size > CHUNK and is_unindented and not piece[-1]:
            yield "\n".join(piece)
            piece = []
            size = 0
        piece.append(line.raw)
        size += len(line.raw) + 1
    yield "\n".join(piece)


def render(text: str, link: Callable[[str], str | None] | None = None) -> str:
    """`link` may rewrite or drop the address of each link."""

    def rewrite(tag: str, attribute: str, value: str) -> str | None:
        return link(value) if link and attribute == "href" else value

    return nh3.clean(
        "\n".join(converted(text)),
        tags=TAGS,
        attributes={"a": {"href"}, "ol": {"start"}, "input": {"checked"}},
        set_tag_attribute_values={
            "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
            "pre": {"tabindex": "0"},
            "table": {"tabindex": "0"},
        },
        attribute_filter=rewrite,
        url_schemes={"http", "https", "mailto"},
    )


def converted(text: str) -> Iterator[str]:
    """Each chunk's HTML, not yet cleaned."""
    try:
        refuse_too_many_lines(text)
        respelled = normalise(text)
    except TooCostly:
        yield as_typed(text)
        return
    md = converter()
    allowance = Allowance()
    for chunk in chunks(respelled):
        try:
            allowance.spend_on(chunk)
            yield md.reset().convert(chunk)
        except (TooCostly, RecursionError):
            md = converter()  # one that was interrupted keeps its state
            yield as_typed(chunk)


def as_typed(text: str) -> str:
    return f"<pre><code>{escape(text)}</code></pre>"
