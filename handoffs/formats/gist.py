"""A line that stands for a document which follows no form: its subject, and how things stand."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fleet.text.tree import Block, Kind, blocks

LONGEST = 240
MOST_READ = 12_000  # characters
# The titles under which writers sum up, the most telling first
SUMMING_UP = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"tl;? ?dr|(?:executive |session |handoff |work )?summary|big picture|in short|概要|要約",
        r"(?:current )?(?:status|state|situation)|where (?:things|we|I) \w+(?: off)?|現状|状況",
        r"overview|(?:current |overall )?(?:goal|objective|task|work)|primary request.*|目的",
        r"what (?:was|I|we) (?:done|did)|progress|done(?: so far)?|completed|accomplished|user",
    )
]
# <summary> and === USER === divide a document as a heading does.
TAG_LINE = re.compile(r"(?m)^ *(?:<(/?)([a-z][\w-]{0,30})>|={3} (\w+) ={3})[ \t]*$")
TAGGED_TEXT = re.compile(r"(?m)^ *<([a-z][\w-]{0,30})>([^<>\n]+)</\1>[ \t]*$")
LABELLED = re.compile(r"([^:：.]{1,30})(?:: |：|:$)(.*)")
FORMALITY = re.compile(
    r"(?i)\W*(?:date|time|created|generated|(?:last )?updated|author|from|to|by|agent|model|branch"
    r"|session(?: id)?|commit|tip|head|repo(?:sitory)?|worktree|project|reason|saved|日付)\W*"
)
SMALL_TALK = re.compile(
    r"(?i)(?:hi|hello|hey|dear|sure|ok(?:ay)?)\b[^.!]{0,30}[,.!]?$|(?:sure\W+)?here(?:'s|’s| is) .*:$"
    r"|this session is being continued"
)
SAYS_ONLY_WHAT_IT_IS = re.compile(
    r"(?i)^\W*(?:(?:session|context|agent|my|work|restart|hand-?off|hand-?over|notes?|summary"
    r"|snapshot|document|continuation|checkpoint|md|(?:引き継ぎ)?メモ|引き継ぎ|[\d/-]{8,10})(?:\W+|$))+"
    r"(?:(?:for|on) )?|\W+(?:session )?(?:hand-?off|hand-?over)(?: notes?)?$|\W+[\d/-]{8,10}\)?$"
)
SENTENCE_END = re.compile(r"[.!?](?= )|[。！？]")
TICK_BOX = re.compile(r"^\[[ xX]\] ")
WORDS_OF_A_SUMMARY = 4  # "In progress" is none


class Passage(NamedTuple):
    title: str
    text: str


def gist(markdown: str) -> str:
    found = blocks(with_tags_as_headings(markdown[:MOST_READ]))
    subject = ""  # what the document's title says, besides that it is a handoff
    if found and found[0].level == 1 and rank(found[0].text) is None:
        subject = SAYS_ONLY_WHAT_IT_IS.sub("", found[0].text[:LONGEST])
    telling = [
        each
        for each in passages(found)
        if each.text and not FORMALITY.fullmatch(each.title) and not SMALL_TALK.match(each.text)
    ]
    summary = min(telling, key=worth).text if telling else ""
    if not summary:
        return shortened(subject or next((block.text for block in found if block.text), ""))
    if subject.casefold() in summary.casefold():
        return shortened(summary)
    return shortened(f"{subject} — {summary}")


def with_tags_as_headings(markdown: str) -> str:
    def heading(tag: re.Match[str]) -> str:
        closes, name, speaker = tag.groups(default="")
        return "" if closes else f"\n## {name.replace('_', ' ')}{speaker}\n"

    markdown = TAGGED_TEXT.sub(r"<\1>\n\2\n", markdown)
    if markdown.lstrip().startswith("<"):  # then indentation shows nesting, and not code
        markdown = re.sub(r"(?m)^ +", "", markdown)
    return TAG_LINE.sub(heading, markdown)


def passages(found: list[Block]) -> Iterator[Passage]:
    title = ""
    for block in found:
        is_bold = block.kind is Kind.PARAGRAPH and all(span.strong for span in block.spans)
        if block.kind is Kind.HEADING or (is_bold and len(block.text.split()) < WORDS_OF_A_SUMMARY):
            title = block.text
        elif block.kind is Kind.QUOTE:
            yield from passages(block.children)
        elif block.kind is Kind.PARAGRAPH:
            yield from in_paragraph(title, block)
        elif block.kind is Kind.LIST:
            items = [parted(TICK_BOX.sub("", item.text)) for item in block.children]
            unlabelled = [item.text.removesuffix(".") for item in items if not item.title]
            yield Passage(title, "; ".join(filter(None, unlabelled)))
            yield from (item for item in items if item.title)


def in_paragraph(title: str, paragraph: Block) -> Iterator[Passage]:
    """Lines such as `Status: …` stand apart, though no blank line is between them."""
    runs: list[tuple[str, list[str]]] = [(title, [])]
    for line in "".join(span.text for span in paragraph.spans).split("\n"):
        label, text = parted(line)
        if label:
            runs.append((label, []))
        runs[-1][1].append(text)
        if FORMALITY.fullmatch(label):
            runs.append((title, []))
    for label, lines in runs:
        yield Passage(label, " ".join(" ".join(lines).split()))


def parted(line: str) -> Passage:
    """Its label, if it has one that we know, and the rest."""
    labelled = LABELLED.match(line)
    if labelled and (FORMALITY.fullmatch(labelled[1]) or rank(labelled[1]) is not None):
        return Passage(labelled[1], labelled[2])
    return Passage("", line)


def rank(title: str) -> int | None:
    words = re.sub(r"^[\W\d]+", "", title[:LONGEST]).rstrip(":. ")
    return next((n for n, pattern in enumerate(SUMMING_UP) if pattern.fullmatch(words)), None)


def worth(passage: Passage) -> tuple[bool, int]:
    """The least is the best. Among equals, the first is taken."""
    is_curt = passage.text.isascii() and len(passage.text.split()) < WORDS_OF_A_SUMMARY
    place = rank(passage.title)
    return is_curt, len(SUMMING_UP) if place is None else place


def shortened(text: str) -> str:
    """To the end of a sentence if one is near, or else of a word."""
    if len(text) <= LONGEST:
        return text
    beginning = text[:LONGEST]
    ends = [end.end() for end in SENTENCE_END.finditer(beginning, LONGEST // 3)]
    if ends:
        return beginning[: ends[-1]]
    return f"{beginning.rpartition(' ')[0] or beginning[:-1]}…"
