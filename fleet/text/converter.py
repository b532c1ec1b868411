"""Python-Markdown, with markdown-it as its parser of blocks.

Its own wants four spaces for each level of a list, a blank line before a list or a table, and `1.`
rather than `1)`. Agents write none of these reliably.
"""

import re
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

from markdown import Markdown
from markdown.blockparser import BlockParser
from markdown.inlinepatterns import SimpleTextInlineProcessor
from markdown.treeprocessors import Treeprocessor
from markdown.util import AtomicString, code_escape
from markdown_it import MarkdownIt

from fleet.text.cost import Allowance, TooCostly
from fleet.text.inline import MARKS_OF_A_NAME
from fleet.text.lines import FENCE, indentation, scan

DEEPEST = 90  # markdown-it drops what lies below 100
BLOCKS = MarkdownIt("js-default").disable(["inline", "text_join"])
# Python-Markdown has taken both of these characters out of the text.
FENCE_SET_ASIDE = re.compile(r"(?:^ *)?\x02(\d+)", re.MULTILINE)
PIPE_IN_CODE = "\x03"  # it does not end a cell
CODE_SPAN = re.compile(r"`[^`]*`")


def converter(allowance: Allowance) -> Markdown:
    md = Markdown(
        extensions=["pymdownx.tasklist", "pymdownx.tilde"],
        extension_configs={"pymdownx.tilde": {"subscript": False}},
    )
    md.parser = Parser(md, allowance)
    md.ESCAPED_CHARS.append("|")
    md.preprocessors.deregister("html_block")
    # An image becomes a link, so opening a page fetches nothing.
    for name in ("html", "image_link", "image_reference", "short_image_ref"):
        md.inlinePatterns.deregister(name)
    md.inlinePatterns["link"].compiled_re = re.compile(r"\[")
    names = SimpleTextInlineProcessor(f"({MARKS_OF_A_NAME.pattern})")
    md.inlinePatterns.register(names, "marks_of_a_name", priority=75)  # just before emphasis
    md.treeprocessors.register(BoundedLinks(md), "bounded_links", priority=19)  # just after inline
    return md


class Parser(BlockParser):
    def __init__(self, md: Markdown, allowance: Allowance) -> None:
        super().__init__(md)
        self.allowance = allowance

    def parseDocument(self, lines: Iterable[str]) -> ElementTree:
        source, fences = without_fences("\n".join(lines))
        self.allowance.spend_on_blocks(source)
        found: dict[str, Any] = {}
        path = [Element(self.md.doc_tag)]
        for token in BLOCKS.parse(source, found):
            content = token.content.replace(PIPE_IN_CODE, "|")
            if len(path) > DEEPEST:
                raise TooCostly
            if token.nesting < 0:
                path.pop()
            elif token.nesting > 0:
                attributes = {name: str(value) for name, value in token.attrs.items()}
                path.append(SubElement(path[-1], token.tag, attributes))
            elif token.type == "hr":
                SubElement(path[-1], "hr")
            elif token.type == "inline" and "\x02" not in content:
                self.allowance.spend_on_paragraph(content)
                path[-1].text = re.sub(r"\n +", "\n", content)
                if path[-1].tag in ("h1", "h2") and "\n" in content:  # a paragraph above a rule
                    path[-1].tag = "p"
                    SubElement(path[-2], "hr")
            else:
                block = path[-1] if token.type == "inline" else SubElement(path[-1], "pre")
                block.tag = "pre"
                code = FENCE_SET_ASIDE.sub(lambda number: fences[int(number[1])], content)
                SubElement(block, "code").text = AtomicString(code_escape(code))
        for label, link in found.get("references", {}).items():
            self.md.references[label.lower()] = (link["href"], link["title"])
        return ElementTree(path[0])


def without_fences(text: str) -> tuple[str, list[str]]:
    """The text, with no comments and a number in the place of each fence, and the fences' code.

    CommonMark ends a fence whose code is indented less than its list item, and then takes the
    closing mark for a new one. `scan` reads it as it was meant.
    """
    lines: list[str] = []
    fences: list[list[str]] = []
    indent = None  # of the fence that is open
    for line in scan(text).lines:
        if not line.fenced:
            lines.append(CODE_SPAN.sub(hide_pipes, line.prose))
        elif not line.is_fence_mark:
            fences[-1].append(line.raw[min(indent or 0, indentation(line.raw)) :])
        elif indent is None and (opening := FENCE.match(line.raw)):
            indent = len(opening[1])
            lines += ["", f"{opening[1]}\x02{len(fences)}", ""]
            fences.append([])
        else:
            indent = None
    return "\n".join(lines), ["\n".join(code) for code in fences]


def hide_pipes(code: re.Match[str]) -> str:
    return re.sub(r"(?<!\\)\|", PIPE_IN_CODE, code[0])


class BoundedLinks(Treeprocessor):
    """A reference repeats its address and title wherever it is used."""

    def run(self, root: Element) -> None:
        values = [value for link in root.iter("a") for value in link.attrib.values()]
        written = "".join([*root.itertext(), *set(values)])
        if sum(len(value) for value in values) > 1_000 + 8 * len(written):
            raise TooCostly
