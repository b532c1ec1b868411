"""The inside of a paragraph: its words, its code and its links."""

import re
from enum import Enum, auto
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from fleet.text.cost import MOST_MARKS, marks_in

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

# CommonMark reads these as emphasis, which would change a fact.
MARKS_OF_A_NAME = re.compile(
    r"(?<!\w)__[a-z][a-z0-9_]{0,60}__(?!\w)"  # __init__
    r"|(?<=[A-Za-z0-9])\*{1,2}(?=[A-Za-z0-9])"  # 2**10
    r"|(?<=/)\*{1,2}(?=/|\.?\w)|\*\*(?=/\*)"  # src/**/*.py
    r"|(?<!\*)\*(?=\.[a-z])"  # *.py
)


class Style(Enum):
    TEXT = auto()
    CODE = auto()


class Span(NamedTuple):
    text: str
    style: Style = Style.TEXT
    link: str = ""  # the address of the link that it is part of, as written
    strong: bool = False


def keep_marks_of_a_name(state: "StateInline", silent: bool) -> bool:
    name = MARKS_OF_A_NAME.match(state.src, state.pos, state.posMax)
    if not name:
        return False
    if not silent:
        state.pending += name[0]
    state.pos = name.end()
    return True


@cache
def reader() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Reader(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

    parser = Reader("js-default", {"maxNesting": 5})  # with no HTML, so `<placeholder>` is text
    parser.inline.ruler.before("emphasis", "marks_of_a_name", keep_marks_of_a_name)
    return parser


def spans(markdown: str) -> list[Span]:
    if not 0 < marks_in(markdown) + markdown.count("&") <= MOST_MARKS:
        return [Span(markdown)]
    (paragraph,) = reader().parseInline(markdown)
    found = []
    link = ""
    strong = False
    for token in paragraph.children or []:
        match token.type:
            case "link_open" | "link_close":
                link = str(token.attrs.get("href", ""))
            case "strong_open" | "strong_close":
                strong = token.type == "strong_open"
            case "softbreak" | "hardbreak":
                found.append(Span("\n", Style.TEXT, link, strong))
            case "code_inline":
                found.append(Span(token.content, Style.CODE, link, strong))
            case "text" | "image" if token.content:
                found.append(Span(token.content, Style.TEXT, link, strong))
    return found
