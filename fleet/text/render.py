"""Markdown to HTML in which nothing runs, nothing loads and `<placeholder>` stays as typed."""

from collections.abc import Iterator
from html import escape

from fleet.text.cost import MOST_LINES, Allowance, TooCostly
from fleet.text.lines import ITEM, scan, with_unix_newlines

TAGS = {
    *("h1", "h2", "h3", "h4", "h5", "h6"),
    *("p", "blockquote", "pre", "hr", "br"),
    *("ol", "ul", "li", "input"),
    *("table", "thead", "tbody", "tr", "th", "td"),
    *("a", "code", "del", "em", "strong"),
}
CHUNK = 8_000


def render(text: str) -> str:
    import nh3  # with the parsers, several megabytes that an idle service does without

    from fleet.text.converter import converter

    text = with_unix_newlines(text)
    pieces = []
    if text.count("\n") > MOST_LINES:
        pieces.append(as_typed(text))
    else:
        allowance = Allowance()
        md = converter(allowance)
        for chunk in chunks(text):
            try:
                with allowance.for_chunk(chunk):
                    pieces.append(md.reset().convert(chunk))
            except (TooCostly, RecursionError):
                pieces.append(as_typed(chunk))
    return nh3.clean(
        "\n".join(pieces),
        tags=TAGS,
        attributes={"a": {"href"}, "ol": {"start"}, "input": {"checked"}},
        set_tag_attribute_values={
            "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
            "pre": {"tabindex": "0"},
            "table": {"tabindex": "0"},
        },
        url_schemes={"http", "https", "mailto"},
    )


def chunks(text: str) -> Iterator[str]:
    """Pieces that stand alone, so that one which is too costly spoils no other."""
    piece: list[str] = []
    size = 0
    for line in scan(text).lines:
        is_unindented_prose = line.prose[:1].strip() and line.prose == line.raw.rstrip()
        if size > CHUNK and is_unindented_prose and (not piece[-1] or ITEM.match(line.prose)):
            yield "\n".join(piece)
            piece = []
            size = 0
        piece.append(line.raw)
        size += len(line.raw) + 1
    yield "\n".join(piece)


def as_typed(text: str) -> str:
    return f"<pre><code>{escape(text)}</code></pre>"
