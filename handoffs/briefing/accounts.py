"""Writing what a transcript tells a successor, in order of worth and within a given room."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from handoffs.formats.parts import joined, size

ACCOUNT_BYTES = 9_400  # one hook's output
BEGINNING = "## Derived from your transcript"
END = "## End of what was derived"
LEAST_QUOTE_BYTES = 500  # less of a long text would say nothing
ANSWER_BYTES = 1_500
LIST_BYTES = 1_500
NOTES_BYTES = 200  # kept for saying what was left out

RESCUE_INTRODUCTION = (
    "This is a rescue, not a snapshot: Fleet Handoffs took it from the transcript with no model, "
    "and nobody has checked it. Some of what was asked may be done already, so look at the "
    "repository before you repeat anything. Where requests disagree, the later one holds."
)
PLANNED_INTRODUCTION = (
    "Fleet Handoffs took this from the transcript with no model. The snapshot was written after "
    "these requests, and says how far they got. Where they disagree, the later one holds."
)
RECALL = (
    "`fleet recall WORDS` searches your earlier sessions. "
    "With no words, it lists what people asked."
)


@dataclass(eq=False)
class Quote:
    """Someone's words, or the agent's."""

    text: str
    at: datetime
    entry: int | None = None  # None while only a hook has reported it
    author: str = ""  # of a send. Empty for the person at the pane.
    remarks: list[str] = field(default_factory=list)
    question: str = ""  # the agent's, without which a short reply would mean nothing
    session: int = 0
    is_task: bool = False  # it began the work

    def with_remark(self, remark: str) -> Self:
        return replace(self, remarks=[*self.remarks, remark])

    @cached_property
    def label(self) -> str:
        sender = f"sent by {self.author}" if self.author else ""
        occasion = f"after you asked “{self.question}”" if self.question else ""
        return ", ".join(filter(None, [moment(self.at), sender, *self.remarks, occasion]))

    @cached_property
    def size(self) -> int:
        return size(self.text)

    @cached_property
    def whole(self) -> str:
        """Kept, since the fallback shows the same quotes after every turn."""
        return f"{self.label}:\n{fenced(self.text)}"

    def within(self, room: int) -> str:
        if self.size <= room:
            return self.whole
        return f"{self.label}:\n{fenced(shortened(self.text, room, self.entry))}"


@dataclass
class Account:
    """All that there is to tell."""

    is_rescue: bool
    follows_snapshot: bool = False  # it leaves out the time before one
    asked: list[Quote] = field(default_factory=list)  # oldest first
    unread_requests: int = 0  # older still, and too many to look at
    plan: list[str] = field(default_factory=list)
    answer: Quote | None = None
    edited: list[str] = field(default_factory=list)  # the latest first
    failed: list[str] = field(default_factory=list)  # the latest first

    @property
    def is_empty(self) -> bool:
        return not any([self.asked, self.plan, self.answer, self.edited, self.failed])

    def text(self, room: int = ACCOUNT_BYTES) -> str:
        if self.is_empty:
            return ""
        introduction = RESCUE_INTRODUCTION if self.is_rescue else PLANNED_INTRODUCTION
        heading = "### What people asked, word for word, oldest first"
        if self.follows_snapshot:
            which = "your last snapshot" if self.is_rescue else "the snapshot before this one"
            heading += f"\n\nOf the time before {which}, only the task is here."
        ending = f"Not here: the rest of the conversation, and what tools printed. {RECALL}"
        page = Page(self, room - size(joined(BEGINNING, introduction, heading, ending, END)))
        return joined(
            BEGINNING, introduction, heading if page.shares else "", page.text(), ending, END
        )


class Page:
    """Gives its room to an account's contents, the worthiest first."""

    def __init__(self, account: Account, room: int, to_another: bool = False) -> None:
        self.account = account
        self.shares: dict[Quote, int] = {}  # how many bytes of each request are shown
        self.sections: list[str] = []
        self.left_out: list[str] = []
        self.free = room - NOTES_BYTES
        self.list_bytes = max(LIST_BYTES, room // 8)

        whose, who = ("Its", "it") if to_another else ("Your", "you")
        edits = "Files edited with a file tool, the latest first"
        if not account.is_rescue:
            edits = "Files that were edited, but that the snapshot does not mention"
        failures = "Commands that failed or were refused, the latest first"
        self.add_requests()
        self.add_list(f"{whose} plan, as {who} left it", account.plan, "steps of the plan")
        if account.answer:
            self.add_answer(f"{whose} last answer", account.answer)
        self.add_list(edits, account.edited, "edited files")
        self.add_list(failures, account.failed, "failed commands")
        for quote in reversed(account.asked):
            if self.shares.get(quote, quote.size) < quote.size:
                self.give(quote, self.shares[quote] + self.free)

    def text(self) -> str:
        asked, shares = self.account.asked, self.shares
        shown = [quote.within(shares[quote]) for quote in asked if quote in shares]
        omissions = f"Left out for length: {', '.join(self.left_out)}." if self.left_out else ""
        return joined(*shown, *self.sections, omissions)

    def add_requests(self) -> None:
        """The task and the last request come first. One long paste pushes no short request out."""
        asked = self.account.asked
        foremost = [quote for quote in asked if quote.is_task or quote is asked[-1]]
        half = self.free // 2
        for quote in foremost:
            self.give(quote, half // len(foremost))
        others = []
        for quote in reversed(asked):
            if quote not in foremost:
                if not self.give(quote, LEAST_QUOTE_BYTES):
                    break
                others.append(quote)
        for quote in [*foremost, *sorted(others, key=lambda quote: quote.size)]:
            if self.shares.get(quote, quote.size) < quote.size:
                self.give(quote, quote.size)

        missing = len(asked) - len(self.shares) + self.account.unread_requests
        if missing:
            self.left_out.append(f"the oldest requests after the task ({missing})")

    def give(self, quote: Quote, share: int) -> bool:
        """Show this much of a request, if there is room."""
        cost = size(quote.within(share)) + 2
        if quote in self.shares:
            cost -= size(quote.within(self.shares[quote])) + 2
        if cost > self.free:
            return False
        self.free -= cost
        self.shares[quote] = share
        return True

    def add_answer(self, title: str, answer: Quote) -> None:
        for share in (ANSWER_BYTES, LEAST_QUOTE_BYTES):
            if self.add_section(f"### {title}\n\n{answer.within(share)}"):
                return
        self.left_out.append(title.lower())

    def add_section(self, text: str) -> bool:
        cost = size(text) + 2
        if cost > self.free:
            return False
        self.free -= cost
        self.sections.append(text)
        return True

    def add_list(self, title: str, items: list[str], name: str) -> None:
        room = min(self.free - 2, self.list_bytes) - size(title) - 5
        lines = [f"### {title}\n"]
        for item in items:
            room -= size(item) + 3
            if room < 0:
                break
            lines.append(f"- {item}")
        shown = len(lines) - 1
        if shown:
            self.add_section("\n".join(lines))
        if shown < len(items):
            self.left_out.append(f"{name} ({len(items) - shown})")


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%b %d %H:%M} UTC"


def fenced(text: str) -> str:
    """Nothing in the text can close the fence, and so pass for our own words."""
    fences = []
    for mark in "`~":
        longest_run = max(map(len, re.findall(f"{mark}+", text)), default=0)
        fences.append(mark * max(3, longest_run + 1))
    fence = min(fences, key=len)
    return f"{fence}\n{text}\n{fence}"


def shortened(text: str, room: int, entry: int | None) -> str:
    """Both ends stay, since people ask before or after what they paste."""
    content = text.encode()
    where = f" `fleet recall --entry {entry}` has all of it." if entry else ""
    gap = f"\n[Cut here, from {len(content):,} bytes.{where}]\n"
    each_end = max(1, (room - size(gap)) // 2)
    first = content[:each_end].decode(errors="ignore")
    last = content[-each_end:].decode(errors="ignore")
    return f"{first}{gap}{last}"
