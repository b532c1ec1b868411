"""Fitting people's words into a room. None is ever shown without all the later ones."""

from dataclasses import dataclass
from datetime import UTC
from itertools import groupby

from fleet.terminal.transcripts.entries import Occasion
from fleet.text import one_line
from handoffs.carried.words import NOTE, QUEUE, REVIEW, TRANSFER, Said, as_code, shortened
from handoffs.formats.parts import size

LONGEST_MESSAGE = 1_000  # characters. A longer text is taken for a paste, and may be cut.
LEAST_BYTES = 400  # of a paste. Less would say nothing.
TIGHT_BYTES = 240
ABOUT_LENGTH, TIGHT_ABOUT_LENGTH = 300, 90
TIME_BYTES, DATE_BYTES = len(" 00:00\n"), len("Jan 01 ")
OCCASIONS = {
    Occasion.DURING: "typed during a turn",
    Occasion.ANSWER: "answering",
    Occasion.REFUSAL: "refusing",
    Occasion.APPROVAL: "approving",
    Occasion.PLAN: "an agent's plan, which the person approved",
    Occasion.GOAL: "set as the goal",
    NOTE: "a note",
    QUEUE: "queued as a task",
    REVIEW: "sending the finished task back",
    TRANSFER: "the note that came with the transfer",
}
WITHOUT_OBJECT = {
    Occasion.ANSWER: "a question",
    Occasion.REFUSAL: "a tool call",
    Occasion.APPROVAL: "a tool call",
}


@dataclass(eq=False)
class Quote:
    """One message, or a run of those that say the same."""

    said: Said  # the last of them
    numbers: str
    label: str
    is_dated: bool
    body: str = ""
    share: int = 0  # bytes of its text that are shown
    cost: int = 0

    @property
    def is_cut(self) -> bool:
        return bool(self.body) and self.share < self.said.size


class Quotes:
    """Takes the latest words that fit, with each paste at its shortest. `widen` then adds to those.

    If it `is_tight`, pastes and questions are shorter still, and the times of day are left out.
    """

    def __init__(self, words: list[Said], room: int, is_tight: bool = False) -> None:
        self.is_tight = is_tight
        self.shown: list[Quote] = []
        self.size = 0
        remaining = len(words)
        for _, same in groupby(reversed(words), key=likeness):
            run = list(same)[::-1]
            said = run[-1]
            label = label_of(run, TIGHT_ABOUT_LENGTH if is_tight else ABOUT_LENGTH)
            before = words[remaining - len(run) - 1] if remaining > len(run) else None
            is_dated = not before or day_of(before) != day_of(said)
            quote = Quote(said, numbers_of(run), label, is_dated)
            # The oldest that is shown has a date in any case.
            free = room - self.size - DATE_BYTES
            is_message = len(said.text) <= LONGEST_MESSAGE or said.occasion == Occasion.ANSWER
            least = TIGHT_BYTES if is_tight else LEAST_BYTES
            if is_message and said.size <= room // 2:
                least = said.size
            if not self.give(quote, least, free) and not self.give(quote, TIGHT_BYTES, free):
                break
            self.shown.append(quote)
            remaining -= len(run)
            if quote.is_cut and quote.share < least:  # it has taken the last of the room
                break
        self.shown.reverse()
        if self.shown:
            self.shown[0].is_dated = True
            self.size += DATE_BYTES
        self.left_out = words[:remaining]

    def give(self, quote: Quote, share: int, free: int) -> bool:
        """Show this much of it, if that takes no more than the free bytes."""
        said = quote.said
        body = ""
        if not said.is_acknowledgement:
            text = said.text if share >= said.size else shortened(said.text, share, said.entry)
            body = f"\n{said.fence}\n{text}\n{said.fence}"
        cost = size(f"{quote.numbers}{quote.label}{body}") + quote.is_dated * DATE_BYTES
        cost += 1 if self.is_tight else TIME_BYTES
        if cost - quote.cost > free:
            return False
        self.size += cost - quote.cost
        quote.body, quote.share, quote.cost = body, share, cost
        return True

    def widen(self, quote: Quote, by: int) -> None:
        if quote.is_cut and by > 2 * DATE_BYTES:
            self.give(quote, min(quote.said.size, quote.share + by - 2 * DATE_BYTES), by)

    def text(self, is_earlier: bool) -> str:
        lines = []
        for quote in self.shown:
            if quote.said.is_earlier == is_earlier:
                at = quote.said.at.astimezone(UTC)
                date = f" {at:%b %d}" if quote.is_dated else ""
                time = "" if self.is_tight else f" {at.hour:02}:{at.minute:02}"
                lines.append(f"{quote.numbers}{date}{time}{quote.label}{quote.body}".lstrip(", "))
        return "\n".join(lines)


def day_of(said: Said) -> tuple[bool, float]:
    """Each heading begins with a date."""
    return said.is_earlier, said.at.timestamp() // 86_400


def likeness(said: Said) -> tuple[object, ...]:
    what = () if said.is_acknowledgement else (said.text, said.occasion, said.about)
    return said.author, said.to, said.is_earlier, *what


def numbers_of(run: list[Said]) -> str:
    """Those of a closed task are not shown, since they would be taken for this task's."""
    first, last = run[0].number, run[-1].number
    if first is None or last is None or run[0].is_earlier:
        return ""
    return f"#{first}" if first == last else f"#{first}-{last}"


def label_of(run: list[Said], about_length: int) -> str:
    """What follows the number and the time."""
    said = run[-1]
    details = [""]
    if said.author:
        details.append(f"sent by {one_line(said.author, 100)}")
    if said.to:
        details.append(f"said to {one_line(said.to, 100)}")
    if said.is_acknowledgement:
        texts = list(dict.fromkeys(one_line(each.text) for each in run[-3:]))
        return f"{', '.join(details)}, only: {' / '.join(texts)}"
    occasion = OCCASIONS.get(said.occasion, "")
    about = said.about
    if len(about) > about_length and about.endswith("?"):  # a question comes last
        about = f"…{about[1 - about_length :]}"
    about = about and as_code(about, about_length)
    if said.occasion in WITHOUT_OBJECT:
        details.append(f"{occasion} {about or WITHOUT_OBJECT[Occasion(said.occasion)]}")
    elif said.occasion == Occasion.PLAN:
        details.append(occasion)
    else:
        details += filter(None, [occasion, about and f"after the question {about}"])
    if len(run) > 1:
        details.append(f"{len(run)} times in a row")
    return f"{', '.join(details)}:"
