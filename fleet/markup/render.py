"""Markdown to HTML in which nothing runs, nothing loads and `<placeholder>` stays as typed."""

import re
from collections.abc import Callable, Iterator
from html import escape

import markdown
import nh3

from fleet.markup.blocks import normalise
from fleet.markup.lines import NESTING, scan

TAGS = {
    "a",
    "blockquote",
    "br",
    "code",
    "del",
    "em",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "hr",
    "input",
    "li",
    "ol",
    "p",
    "pre",
    "strong",
    "table",
    "tbody",
    "td",
    "th",
    "thead",
    "tr",
    "ul",
}
CHUNK = 8_000
MOST_MARKS = 600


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
    return md


def chunks(text: str) -> Iterator[str]:
    """Python-Markdown slows down on long input, so it gets pieces that stand alone."""
    piece: list[str] = []
    size = 0
    for line in scan(text).lines:
        if size > CHUNK and not piece[-1] and line.prose[:1].strip():
            yield "\n".join(piece)
            piece, size = [], 0
        piece.append(line.raw)
        size += len(line.raw) + 1
    yield "\n".join(piece)


def too_dense(chunk: str) -> bool:
    """Whether inline parsing, which is quadratic within a paragraph, would take too long."""
    prose = [line.prose for line in scan(chunk).lines]
    if len(prose) > 5_000 or any(NESTING.match(line) for line in prose):
        return True
    paragraphs = re.split(r"\n\n|\n(?= *\|)", "\n".join(prose))
    return any(sum(map(text.count, "[]*_`<\\~")) > MOST_MARKS for text in paragraphs)


def render(text: str, link: Callable[[str], str | None] | None = None) -> str:
    """`link` may rewrite or drop the address of each link."""
    md, pieces = converter(), []
    for chunk in chunks(normalise(text)):
        try:
            html = None if too_dense(chunk) else md.reset().convert(chunk)
        except RecursionError:
            md, html = converter(), None
        pieces.append(f"<pre><code>{escape(chunk)}</code></pre>" if html is None else html)
    html = nh3.clean(
        "\n".join(pieces),
        tags=TAGS,
        attributes={"a": {"href"}, "ol": {"start"}, "input": {"checked"}},
        set_tag_attribute_values={
            "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
            "pre": {"tabindex": "0"},
            "table": {"tabindex": "0"},
        },
        attribute_filter=lambda _, name, value: link(value) if link and name == "href" else value,
        url_schemes={"http", "https", "mailto"},
    )
    return str(html)
