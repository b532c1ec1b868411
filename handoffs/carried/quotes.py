"""Fitting people's words into a room. None is ever shown without all the later ones."""

from dataclasses import dataclass
from datetime import UTC
from itertools import groupby

from fleet.terminal.transcripts.entries import Occasion
from fleet.text import one_line
from handoffs.carried.words import NOTE, TRANSFER, Said, as_code, shortened
from handoffs.formats.parts import size

LONGEST_MESSAGE = 1_000  # characters. A longer text is taken for a paste, and may be cut.
LEAST_BYTES = 400  # of a paste. Less would say nothing.
DATE_BYTES = 7
OCCASIONS = {
    Occasion.DURING: "typed during a turn",
    Occasion.ANSWER: "answering",
    Occasion.REFUSAL: "refusing",
    Occasion.APPROVAL: "approving",
    Occasion.PLAN: "an agent's plan, which the person approved",
    Occasion.GOAL: "set as the goal",
    NOTE: "a note",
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

    run: list[Said]
    label: str
    body: str = ""
    share: int = 0  # bytes of its text that are shown
    cost: int = 0

    @property
    def said(self) -> Said:
        return self.run[-1]

    @property
    def is_cut(self) -> bool:
        return bool(self.body) and self.share < self.said.size


class Quotes:
    """Takes the latest words that fit, with each paste at its shortest. `widen` then adds to those."""

    def __init__(self, words: list[Said], room: int) -> None:
        self.shown: list[Quote] = []
        self.size = 0
        count = 0
        for _, same in groupby(reversed(words), key=likeness):
            run = list(same)[::-1]
            quote = Quote(run, label_of(run))
            said = quote.said
            is_whole = len(said.text) <= LONGEST_MESSAGE or said.occasion == Occasion.ANSWER
            least = said.size if is_whole and said.size <= room // 2 else LEAST_BYTES
            if not self.give(quote, least, room - self.size):
                break
            self.shown.append(quote)
            count += len(run)
        self.shown.reverse()
        self.left_out = words[: len(words) - count]

    def give(self, quote: Quote, share: int, free: int) -> bool:
        """Show this much of it, if that takes no more than the free bytes."""
        said = quote.said
        body = ""
        if not said.is_acknowledgement:
            body = f"\n{said.fence}\n{shortened(said.text, share, said.entry)}\n{said.fence}"
        cost = size(quote.label) + size(body) + len(" 00:00\n") + DATE_BYTES
        if cost - quote.cost > free:
            return False
        self.size += cost - quote.cost
        quote.body, quote.share, quote.cost = body, share, cost
        return True

    def widen(self, quote: Quote, by: int) -> None:
        if quote.is_cut and by > 0:
            self.give(quote, min(quote.said.size, quote.share + by - 2), by)

    def text(self, is_earlier: bool) -> str:
        """A date is given where it changes."""
        lines = []
        last_day = None
        for quote in self.shown:
            if quote.said.is_earlier != is_earlier:
                continue
            at = quote.said.at.astimezone(UTC)
            time = f"{at.hour:02}:{at.minute:02}"
            when = time if at.date() == last_day else f"{at:%b %d} {time}"
            last_day = at.date()
            numbers = numbers_of(quote.run)
            lines.append(
                f"{numbers} {when}{quote.label.removeprefix(numbers)}{quote.body}".lstrip()
            )
        return "\n".join(lines)


def likeness(said: Said) -> tuple[object, ...]:
    what = () if said.is_acknowledgement else (said.text, said.occasion, said.about)
    return said.author, said.to, said.is_earlier, *what


def numbers_of(run: list[Said]) -> str:
    """Those of a closed task are not shown, since they would be taken for this task's."""
    first, last = run[0].number, run[-1].number
    if first is None or last is None or run[0].is_earlier:
        return ""
    return f"#{first}" if first == last else f"#{first}-{last}"


def label_of(run: list[Said]) -> str:
    said = run[-1]
    details = [numbers_of(run)]
    if said.author:
        details.append(f"sent by {one_line(said.author, 100)}")
    if said.to:
        details.append(f"said to {one_line(said.to, 100)}")
    if said.is_acknowledgement:
        texts = list(dict.fromkeys(one_line(each.text) for each in run))[-3:]
        return f"{', '.join(details)}, only: {' / '.join(texts)}"
    occasion = OCCASIONS.get(said.occasion, "")
    about = as_code(said.about, 300) if said.about else ""
    if said.occasion in WITHOUT_OBJECT:
        details.append(f"{occasion} {about or WITHOUT_OBJECT[Occasion(said.occasion)]}")
    else:
        details += filter(None, [occasion, about and f"answering {about}"])
    if len(run) > 1:
        details.append(f"{len(run)} times in a row")
    return f"{', '.join(details)}:"
