"""The questions in a section, as a reader would count them. Each keeps its options and context."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fleet.text.tree import Block, Kind, blocks
from handoffs.formats import wording
from handoffs.formats.titles import BOLD_LEVEL

NO_TITLE = BOLD_LEVEL + 1
LONGEST_LEAD_IN = 80  # characters of a sentence such as "Two things need your call:"
MOST_SETTLED = 500

# "Q7" is the writer's own label. An id of ours has the word in full.
IDS = r"questions? #?\d{1,9}(?:(?:,|,? and) (?:question )?#?\d{1,9}(?= and |[^\w ]| [^\w ]|$| are )){0,50}"
CLOSED = r"(?:settled|resolved|withdrawn|closed|answered)"
SETTLES = re.compile(
    rf"(?im)(?:^[-+\d.) ]{{0,8}}|[.;] )(?:{CLOSED} ?[:—–-] ?({IDS})\b"
    rf"|({IDS})(?: ?[:—–-]| is| are| was| were| has been| have been) (?:now )?{CLOSED}"
    r"(?= ?[.,;:(—–-]|$| (?:because|since|by|in)\b))(?![^.\n]{0,200}\?)"
)
EARLIER = r"(?:earlier|previous|prior|old|older|existing|other|open|same)"
STANDS = re.compile(
    rf"(?i)\W*(?:(?:the|my|all|both|of) )*(?:{IDS}|{EARLIER} (?:\w+ )?(?:questions?|ones?))\b"
    r"[^.?]{0,80}\b(?:still|remains?|stands?|stays?|unchanged)\b[^.?]{0,80}\.?"
    rf"|\W*still (?:open|waiting|unanswered): {IDS}\.?"
)


def questions_in(markdown: str) -> list[str]:
    """Each is Markdown that stands alone. A remark on an earlier question asks nothing new."""
    found = among(list(unpacked(blocks(markdown))))
    return [each for each in found if not is_on_an_earlier_one(unmarked(each))]


def settled_in(markdown: str) -> list[int]:
    """The ids in lines such as `Settled: question 7, because ...`."""
    lists = " ".join(map("".join, SETTLES.findall(unmarked(markdown))))
    return [int(number) for number in re.findall(r"\d+", lists)[:MOST_SETTLED]]


def is_on_an_earlier_one(text: str) -> bool:
    return "?" not in text and bool(SETTLES.match(text) or STANDS.fullmatch(text))


def unmarked(markdown: str) -> str:
    return markdown.replace("*", "").replace("`", "")


def unpacked(found: list[Block]) -> Iterator[Block]:
    for block in found:
        if block.kind is Kind.PARAGRAPH:
            # Questions on lines of their own are one paragraph to Markdown, but not to a reader.
            lines = [paragraph_of([line]) for line in block.lines]
            starts = [0]
            for number, (above, line) in enumerate(pairwise(lines), 1):
                both_ask = above.text.endswith(("?", "？")) and line.text.endswith(("?", "？"))
                if wording.is_labelled(line) or (both_ask and wording.stands_alone(line)):
                    starts.append(number)
            for start, end in pairwise([*starts, len(lines)]):
                yield paragraph_of(block.lines[start:end])
        elif block.kind is Kind.QUOTE and wording.stands_alone(block):
            yield from unpacked(block.children)
        elif block.kind is not Kind.RULE:
            yield block


def paragraph_of(lines: list[str]) -> Block:
    return Block(Kind.PARAGRAPH, lines, content="\n".join(lines).strip())


def among(siblings: list[Block]) -> list[str]:
    """Titles divide them, if there are any."""
    levels = [title_level(block) for block in siblings]
    top = min(levels, default=NO_TITLE)
    if top == NO_TITLE:
        return Reader().read(siblings)
    starts = [place for place, level in enumerate(levels) if level == top]
    above = siblings[: starts[0]]
    only_introduces = not any(b.kind is Kind.LIST or wording.has_question_mark(b) for b in above)
    found = [] if only_introduces else among(above)
    for start, end in pairwise([*starts, len(siblings)]):
        found += under(siblings[start], siblings[start + 1 : end])
    return found


def title_level(block: Block) -> int:
    if block.kind not in (Kind.HEADING, Kind.PARAGRAPH) or wording.is_detail(block):
        return NO_TITLE
    if block.kind is Kind.HEADING:
        return block.level
    begins_in_bold = block.spans and block.spans[0].strong
    return BOLD_LEVEL if begins_in_bold or wording.is_labelled(block) else NO_TITLE


def under(title: Block, body: list[Block]) -> list[str]:
    """A title is a question itself, or the topic of those below it."""
    if wording.is_settled(title):
        return []
    whole = [joined([title, *body])]
    if wording.has_question_mark(title) or wording.is_labelled(title):
        return whole
    if not body:
        is_bare = title.kind is Kind.HEADING or title.text.endswith(":")
        return [] if is_bare or wording.says_none(title) else whole
    return [f"{as_text(title)}\n\n{question}" for question in among(body)]


def as_text(block: Block) -> str:
    return f"**{block.content}**" if block.kind is Kind.HEADING else block.source


def joined(parts: list[Block]) -> str:
    return "\n\n".join(map(as_text, parts))


def in_item(item: Block) -> list[str]:
    """One question, unless it only names a group of them."""
    if not item.children or wording.says_none(item):
        return []
    head, *body = item.children
    if wording.is_settled(head):
        return []
    names_a_group = not wording.has_question_mark(head) and not wording.is_labelled(head)
    if names_a_group and len(body) == 1 and lists_questions(body[0]):
        return under(head, body)
    return [item.source.removeprefix("[ ] ")]


def in_row(header: Block, row: Block) -> list[str]:
    if any(map(wording.is_settled, row.children)) or wording.says_none(row):
        return []
    cells = zip(header.children, row.children, strict=True)
    filled = [(name.text, cell.source) for name, cell in cells if cell.text and name.text != "#"]
    return ["\n\n".join(f"**{name}:** {text}" if name else text for name, text in filled)]


def lists_questions(block: Block) -> bool:
    if block.kind is Kind.TABLE:
        header, *entries = block.children
        if "question" in header.text.lower():
            return True
    elif block.kind is Kind.LIST:
        entries = [item for item in block.children if not wording.is_detail(item)]
    else:
        return False
    asking = sum(map(wording.stands_alone, entries))
    return asking > 0 and 2 * asking >= len(entries)


class Reader:
    """Takes blocks that have no titles, and decides for each which question it belongs to."""

    def __init__(self) -> None:
        self.questions: list[list[str]] = []
        self.loose: list[Block] = []  # statements that have no question yet
        self.context_comes_first = False  # as this writer has it
        self.is_denied = False  # it has said that there are none, so statements are not questions
        self.numbered = False  # the latest question is an item of a numbered list

    def read(self, siblings: list[Block]) -> list[str]:
        for place, block in enumerate(siblings):
            above = siblings[place - 1] if place else None
            if block.kind in (Kind.LIST, Kind.TABLE):
                self.take_entries(block, above, below=siblings[place + 1 : place + 2])
            else:
                self.take_prose(block)
        if self.questions:
            self.add_to_latest()
        elif self.loose and not self.is_denied:
            self.open("")
        return ["\n\n".join(filter(None, parts)) for parts in self.questions]

    def take_prose(self, block: Block) -> None:
        if block.kind is Kind.CODE:
            self.loose.append(block)
        elif wording.says_none(block) and not wording.is_detail(block):
            self.is_denied = True
        elif wording.is_detail(block) and self.questions:
            self.add_to_latest(block.source)
        elif wording.is_settled(block):
            return
        elif wording.asks(block) and not is_lead_in(block):
            self.open(block.source)
        else:
            self.loose.append(block)

    def take_entries(self, entries: Block, above: Block | None, below: list[Block]) -> None:
        if above and above.kind is Kind.PARAGRAPH and wording.is_settled(above):
            return
        if lists_questions(entries):
            self.open_each(entries)
        elif self.are_options(entries, above):
            self.add_to_latest(entries.source)
        elif self.is_denied or self.are_context(entries, above, below):
            self.loose.append(entries)
        else:
            self.open_each(entries)

    def are_options(self, entries: Block, above: Block | None) -> bool:
        if not above or not self.questions:
            return False
        if above.kind is Kind.LIST:
            return self.numbered and not entries.ordered
        return not self.loose or wording.offers_a_choice(above)

    def are_context(self, entries: Block, above: Block | None, below: list[Block]) -> bool:
        """They follow a statement, and are its options or lead up to a question."""
        if not above or not self.loose:
            return False
        if entries.kind is Kind.TABLE or wording.is_detail(entries.children[0]):
            return True
        return wording.offers_a_choice(above) or any(map(wording.has_question_mark, below))

    def open_each(self, entries: Block) -> None:
        if self.loose and is_lead_in(self.loose[-1]):
            self.loose.pop()
        if entries.kind is Kind.TABLE:
            header, *rows = entries.children
            for row in rows:
                for question in in_row(header, row):
                    self.open(question)
            return
        for item in entries.children:
            if self.questions and wording.is_detail(item) and not wording.has_question_mark(item):
                self.add_to_latest("- " + item.source.replace("\n", "\n  "))
            else:
                for question in in_item(item):
                    self.open(question)
        self.numbered = entries.ordered

    def open(self, question: str) -> None:
        if not self.questions:
            self.context_comes_first = bool(self.loose)
        elif not self.context_comes_first:
            self.add_to_latest()
        self.questions.append([joined(self.loose), question])
        self.loose = []
        self.numbered = False

    def add_to_latest(self, text: str = "") -> None:
        self.questions[-1] += [joined(self.loose), text]
        self.loose = []


def is_lead_in(block: Block) -> bool:
    text = block.text
    is_short = len(text) <= LONGEST_LEAD_IN and ". " not in text
    return is_short and text.endswith((":", "：")) and not wording.has_question_mark(block)
