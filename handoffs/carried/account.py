"""Writing what a transcript tells a successor, in order of worth and within a given room."""

from dataclasses import dataclass

from fleet.terminal.transcripts.entries import Occasion
from handoffs.carried.quotes import Quotes, numbers_of
from handoffs.carried.trail import ANSWER_BYTES, Trail
from handoffs.carried.words import Said, as_code, fenced, moment, shortened
from handoffs.formats.parts import joined, size

ACCOUNT_BYTES = 9_400  # one hook's output
# The working set's room: if words would be left out for it, as a rule, and if nothing else wants it
TIGHT_NAMES_BYTES, NAMES_BYTES, MOST_NAMES_BYTES = 600, 2_000, 4_500
LEAST_ANSWER_BYTES = 600
LIST_BYTES = 700
OMISSIONS_BYTES = 220  # kept for saying what was left out

BEGINNING = "## Carried from {whose} transcript by Fleet Handoffs"
END = "## End of what was carried"
RESCUE = (
    "No model wrote or checked this. Much of what was asked may be done already, "
    "so look before you repeat anything."
)
PLANNED = "No model wrote this. The snapshot says how far these requests got."
EARLIER = "### Said during earlier tasks, which are closed\nDo not do that work again. Rules given there may still stand."
WORDS = (
    "### What people said, word for word, oldest first (UTC)\n"
    "Each quote is from {whose} user unless its label names a sender. Where they disagree, the later holds."
)
NAMES = "### Working set: names only, the most used first"
RECALL = "`fleet recall WORDS` searches the rest of the conversation."


@dataclass
class Account:
    """All that there is to tell."""

    words: list[Said]  # oldest first
    trail: Trail
    is_rescue: bool  # otherwise a snapshot tells the plan and how the last turn ended
    to_another: bool = False
    snapshot_text: str = ""  # the names that it cites are not repeated

    @property
    def is_empty(self) -> bool:
        trail = self.trail
        has_ending = self.is_rescue and bool(trail.answer or trail.plan)
        return not (self.words or trail.working_set.ranks or trail.failed or has_ending)

    def text(self, room: int = ACCOUNT_BYTES) -> str:
        return "" if self.is_empty else Page(self, room).text()

    def left_out(self, room: int = ACCOUNT_BYTES) -> list[Said]:
        """The words that do not appear at all, but for those that say only to go on."""
        return [said for said in Page(self, room).quotes.left_out if not said.is_acknowledgement]


class Page:
    """Gives its room to an account's contents, the worthiest first."""

    def __init__(self, account: Account, room: int) -> None:
        trail = account.trail
        words = sorted(account.words, key=lambda said: not said.is_earlier)
        whose = "the other agent's" if account.to_another else "your"
        introduction = RESCUE if account.is_rescue else PLANNED
        self.opening = f"{BEGINNING.format(whose=whose)}\n{introduction}"
        self.earlier_heading = EARLIER if words and words[0].is_earlier else ""
        self.words_heading = WORDS.format(whose="the" if account.to_another else "your")
        self.omitted: list[str] = []
        self.room = room
        frame = joined(self.opening, self.earlier_heading, self.words_heading, RECALL, END)
        self.taken = size(frame) + OMISSIONS_BYTES

        self.names = ""
        self.show_names(account, min(NAMES_BYTES, room // 4))
        quotes = Quotes(words, room - self.taken)
        if quotes.left_out:
            self.show_names(account, min(TIGHT_NAMES_BYTES, room // 10))
            quotes = Quotes(words, room - self.taken, is_tight=True)
        self.quotes = quotes
        if quotes.shown:  # the last request is the one in hand
            quotes.widen(quotes.shown[-1], self.free // 3)

        self.plan = self.answer = ""
        its = "Its" if account.to_another else "Your"
        if account.is_rescue:
            steps = [f"[{item.status}] {item.text}" for item in trail.plan.values()]
            self.plan = self.listed(
                f"{its} checklist, which may lag behind the work", steps, "checklist items"
            )
            self.show_answer(trail, its, LEAST_ANSWER_BYTES)
        failed = [as_code(command) for command in trail.failed]
        title = "Commands whose last run failed or was refused, the latest first"
        self.failed = self.listed(title, failed, "failed commands")

        cut = [quote for quote in reversed(quotes.shown) if quote.is_cut]
        for quote in cut:
            if quote.said.occasion == Occasion.PLAN and not quote.said.is_earlier:
                quotes.widen(quote, self.free)
        if self.answer:
            self.show_answer(trail, its, ANSWER_BYTES)
        elif account.is_rescue and trail.answer:
            self.omitted.append("the last answer")
        cut = sorted((quote for quote in cut if quote.is_cut), key=lambda quote: quote.said.size)
        for number, quote in enumerate(cut):
            quotes.widen(quote, self.free // (len(cut) - number))

        if self.free > 0:
            self.show_names(account, min(MOST_NAMES_BYTES, size(self.names) + self.free))

    @property
    def free(self) -> int:
        return self.room - self.taken - self.quotes.size

    def show_names(self, account: Account, share: int) -> None:
        lines = account.trail.working_set.text(share - len(NAMES) - 3, account.snapshot_text)
        text = lines and f"{NAMES}\n{lines}\n\n"
        self.taken += size(text) - size(self.names)
        self.names = text

    def show_answer(self, trail: Trail, its: str, share: int) -> None:
        if not trail.answered_at:
            return
        when = moment(trail.answered_at)
        if trail.is_answer_stale:
            when += ", before the last request"
        text = f"### {its} last answer ({when})\n{fenced(shortened(trail.answer, share))}\n"
        if trail.calls_since_answer:  # or "Let me write it" would have it written again
            edited = " ".join(map(as_code, trail.edits_since_answer))
            text += f"Tool calls after that, which may have done it: {trail.calls_since_answer}."
            text += f" They edited {edited}.\n" if edited else "\n"
        text += "\n"
        more = size(text) - size(self.answer)
        if more <= self.free:
            self.answer = text
            self.taken += more

    def listed(self, title: str, items: list[str], name: str) -> str:
        lines = [f"### {title}"]
        room = min(self.free, max(LIST_BYTES, self.room // 10)) - size(lines[0]) - 2
        for item in items:
            room -= size(item) + 3
            if room < 0:
                self.omitted.append(f"{name} ({len(items) - len(lines) + 1})")
                break
            lines.append(f"- {item}")
        text = "\n".join(lines) if len(lines) > 1 else ""
        self.taken += size(text) + 2
        return text

    def text(self) -> str:
        earlier, present = self.quotes.text(is_earlier=True), self.quotes.text(is_earlier=False)
        missing = [said for said in self.quotes.left_out if not said.is_earlier]
        omitted = list(self.omitted)
        if closed := len(self.quotes.left_out) - len(missing):
            omitted.append(f"messages of closed tasks ({closed})")
        gap = ""
        if missing:
            which = numbers_of(missing) or f"{len(missing)} of them"
            gap = f"The oldest ({which}) are left out for length. `fleet task show` lists them."
        omissions = f"Left out for length: {', '.join(omitted)}. " if omitted else ""
        return joined(
            self.opening,
            self.earlier_heading if earlier else "",
            earlier,
            self.words_heading if present or gap else "",
            gap,
            present,
            self.plan,
            self.answer.rstrip(),
            self.names.rstrip(),
            self.failed,
            f"{omissions}{RECALL}",
            END,
        )
