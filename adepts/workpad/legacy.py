"""The front matter that an old one-file index implies: its title, summary and covers."""

import re
import textwrap
from collections.abc import Iterator

from adepts.workpad import pathspecs
from adepts.workpad.coverage import Coverage
from adepts.workpad.files import Pad
from adepts.workpad.matching import covers
from fleet.text import tree
from fleet.text.inline import Style
from fleet.text.tree import Block, Kind

LONGEST_SUMMARY = 200
ABBREVIATIONS = ("e.g", "i.e", "cf", "vs", "incl", "esp", "approx", "resp")
NO_ABBREVIATION = "".join(rf"(?<!\b(?i:{re.escape(word)}))" for word in ABBREVIATIONS)
SENTENCE_END = re.compile(rf"{NO_ABBREVIATION}[.!?](?=\s+[^\sa-z]|$)|[。！？]")
BYLINE = re.compile(
    r"(last )?(updated|verified|owner|author|status|created)\b.{0,12}:", re.IGNORECASE
)
TOKEN = re.compile(r"[^\s,;()`\"]+")
PLACE_IN_A_FILE = re.compile(r"(:|#L\d).*|\.$")
SHAPE_OF_A_PATH = re.compile(r"[\w.@-]+/([\w.@*-]+/)*([\w.*-]*\.[a-z]{1,4}|[\w.-]*\*)?")
EXCEPTION = re.compile(
    r"\b(?:except|excluding|but not|apart from|other than)\b|, not\b", re.IGNORECASE
)
DISOWNING = re.compile(
    r"\b(?:is|are|does|do)(?: not|n't) (?:ours|covered|cover|include|in scope|part|this)"
    r"|^\W*not\b|out of scope|belongs? to|owned by",
    re.IGNORECASE,
)


def walk(markdown: str) -> Iterator[Block]:
    for block in tree.blocks(markdown):
        yield from block.walk()


def summary_in(scope: str) -> str:
    """The first sentence that says something of the domain."""
    for block in walk(scope):
        if block.kind is Kind.PARAGRAPH and not BYLINE.match(block.text):
            sentence = sentences(block.text)[0].rstrip(":")
            return textwrap.shorten(sentence, LONGEST_SUMMARY, placeholder="…").removeprefix("…")
    return ""


def sentences(text: str) -> list[str]:
    return SENTENCE_END.sub("\\g<0>\n", text).split("\n")


def clauses(markdown: str) -> Iterator[tuple[str, bool]]:
    """Each clause, and whether what it names is the domain's own."""
    under_a_disclaimer = False
    for block in walk(markdown):
        is_a_lead_in = block.kind is Kind.PARAGRAPH and block.text.endswith(":")
        if block.kind is Kind.HEADING or is_a_lead_in:
            under_a_disclaimer = bool(DISOWNING.search(block.text))
        if not block.content or block.kind is Kind.HEADING:
            continue
        # With backticks around code and around the words of a link
        words = (
            f"`{span.text}`" if span.style is Style.CODE or span.link else span.text
            for span in block.spans
        )
        for sentence in sentences(" ".join("".join(words).split())):
            for clause in sentence.split("; "):
                claim, *exceptions = EXCEPTION.split(clause)
                yield claim, not (under_a_disclaimer or DISOWNING.search(claim))
                yield " ".join(exceptions), False


def covers_in(pad: Pad, markdown: str) -> list[str]:
    """The paths that it claims, less those that it disowns."""
    ours: list[str] = []
    others: list[str] = []
    for clause, is_claimed in clauses(markdown):
        pile = ours if is_claimed else others
        for word in TOKEN.findall(clause):
            path = PLACE_IN_A_FILE.sub("", word.removeprefix(f"{pad.checkout}/")).removeprefix("./")
            is_named = "/" in path or f"`{word}`" in clause  # a word in prose needs a slash
            if is_named and re.search(r"\w", path) and not path.startswith(("/", "..", "~")):
                pile.append(path)
    # The repository tells a path from `application/json`. If it has none of them, shape must.
    coverage = Coverage(pad, [])
    existing = [path for path in ours if any(coverage.matching(path))]
    claimed = outermost(existing or list(filter(SHAPE_OF_A_PATH.fullmatch, ours)))
    inside = [path for path in others if path not in ours and lies_in(claimed, path)]
    return claimed + [pathspecs.EXCLUDE + path for path in outermost(inside)]


def lies_in(patterns: list[str], path: str) -> bool:
    return any(covers(pattern, path) for pattern in patterns)


def outermost(paths: list[str]) -> list[str]:
    kept: list[str] = []
    for path in paths:
        if not lies_in(kept, path):
            kept = [*(other for other in kept if not covers(path, other)), path]
    return kept
