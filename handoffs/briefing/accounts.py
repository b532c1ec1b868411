"""Writing what a transcript tells a successor, in order of worth and within a given room."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from fleet.terminal.transcripts.entries import Task
from handoffs.formats.parts import size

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

    def within(self, room: int) -> str:
        sender = f"sent by {self.author}" if self.author else ""
        occasion = f"after you asked “{self.question}”" if self.question else ""
        label = ", ".join(filter(None, [moment(self.at), sender, *self.remarks, occasion]))
        return f"{label}:\n{fenced(shortened(self.text, room, self.entry))}"


@dataclass
class Account:
    """All that there is to tell."""

    is_rescue: bool
    follows_snapshot: bool = False  # it leaves out the time before one
    tasks: list[Quote] = field(default_factory=list)  # the requests that began the work
    requests: list[Quote] = field(default_factory=list)  # the others, oldest first
    unread_requests: int = 0  # older still, and too many to look at
    plan: list[Task] = field(default_factory=list)
    answer: Quote | None = None
    edited: list[str] = field(default_factory=list)  # the latest first
    failed: list[str] = field(default_factory=list)  # the latest first

    @property
    def asked(self) -> list[Quote]:
        return sorted([*self.tasks, *self.requests], key=lambda quote: quote.at)

    def text(self, room: int = ACCOUNT_BYTES) -> str:
        if not any([self.asked, self.plan, self.answer, self.edited, self.failed]):
            return ""
        return Page(self, room).fill()


class Page:
    """Gives its room to an account's contents, the worthiest first."""

    def __init__(self, account: Account, room: int) -> None:
        self.account = account
        self.shares: dict[Quote, int] = {}  # how many bytes of each request are shown
        self.sections: list[str] = []
        self.left_out: list[str] = []
        self.free = room - size(self.written()) - size(self.requests_heading()) - NOTES_BYTES

    def fill(self) -> str:
        account = self.account
        self.add_requests()
        plan = [f"[{task.status}] {task.text}" for task in account.plan]
        self.add_list("Your plan, as you left it", plan, "steps of the plan")
        self.add_answer()
        self.add_list(self.edits_title(), account.edited, "edited files")
        title = "Commands that failed or were refused, the latest first"
        self.add_list(title, account.failed, "failed commands")
        for quote in reversed(account.asked):
            if quote in self.shares:
                self.give(quote, self.shares[quote] + self.free)
        return self.written()

    def add_requests(self) -> None:
        """The task and the last request come first. One long paste pushes no short request out."""
        asked = self.account.asked
        foremost = list(dict.fromkeys([*self.account.tasks, *asked[-1:]]))
        half = self.free // 2
        for quote in foremost:
            self.give(quote, half // len(foremost))
        others = [quote for quote in reversed(asked) if quote not in foremost]
        for quote in others:
            if not self.give(quote, LEAST_QUOTE_BYTES):
                break
        shortest_first = sorted(others, key=lambda quote: size(quote.text))
        for quote in [*foremost, *shortest_first]:
            if quote in self.shares:
                self.give(quote, size(quote.text))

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

    def add_answer(self) -> None:
        answer = self.account.answer
        if not answer:
            return
        for share in (ANSWER_BYTES, LEAST_QUOTE_BYTES):
            if self.add_section(f"### Your last answer\n\n{answer.within(share)}"):
                return
        self.left_out.append("your last answer")

    def add_list(self, title: str, items: list[str], name: str) -> None:
        room = min(self.free - 2, LIST_BYTES)
        lines = [f"### {title}\n"]
        for item in items:
            longer = [*lines, f"- {item}"]
            if size("\n".join(longer)) > room:
                break
            lines = longer
        shown = len(lines) - 1
        if shown:
            self.add_section("\n".join(lines))
        if shown < len(items):
            self.left_out.append(f"{name} ({len(items) - shown})")

    def add_section(self, text: str) -> bool:
        cost = size(text) + 2
        if cost > self.free:
            return False
        self.free -= cost
        self.sections.append(text)
        return True

    def requests_heading(self) -> str:
        heading = "### What people asked, word for word, oldest first"
        if not self.account.follows_snapshot:
            return heading
        which = "your last snapshot" if self.account.is_rescue else "the snapshot before this one"
        return f"{heading}\n\nOf the time before {which}, only the task is here."

    def edits_title(self) -> str:
        if self.account.is_rescue:
            return "Files edited with a file tool, the latest first"
        return "Files that were edited, but that the snapshot does not mention"

    def written(self) -> str:
        introduction = RESCUE_INTRODUCTION if self.account.is_rescue else PLANNED_INTRODUCTION
        blocks = [BEGINNING, introduction]
        if self.shares:
            blocks.append(self.requests_heading())
        for quote in self.account.asked:
            if quote in self.shares:
                blocks.append(quote.within(self.shares[quote]))
        blocks += [*self.sections, f"{self.omissions()} {RECALL}", END]
        return "\n\n".join(blocks)

    def omissions(self) -> str:
        always = "Not here: the rest of the conversation, and what tools printed."
        if not self.left_out:
            return always
        return f"Left out for length: {', '.join(self.left_out)}. {always}"


def requests_within(account: Account, room: int) -> list[str]:
    """Its requests alone, with the room shared as on a page."""
    page = Page(account, room)
    page.fill()
    blocks = [quote.within(page.shares[quote]) for quote in account.asked if quote in page.shares]
    return [*blocks, *(f"Left out for length: {what}." for what in page.left_out)]


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%b %d %H:%M} UTC"


def fenced(text: str) -> str:
    """Nothing in the text can close the fence, and so pass for our own words."""
    fence = min(fence_of("`", text), fence_of("~", text), key=len)
    return f"{fence}\n{text}\n{fence}"


def fence_of(mark: str, text: str) -> str:
    longest_run = max(map(len, re.findall(f"{mark}+", text)), default=0)
    return mark * max(3, longest_run + 1)


def shortened(text: str, room: int, entry: int | None) -> str:
    """Both ends stay, since people ask before or after what they paste."""
    content = text.encode()
    if len(content) <= room:
        return text
    where = f" `fleet recall --entry {entry}` has all of it." if entry else ""
    gap = f"\n[Cut here, from {len(content):,} bytes.{where}]\n"
    each_end = max(1, (room - size(gap)) // 2)
    first = content[:each_end].decode(errors="ignore")
    last = content[-each_end:].decode(errors="ignore")
    return f"{first}{gap}{last}"
