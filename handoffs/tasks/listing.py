"""People's words, as pages list them."""

from collections.abc import Iterable
from typing import NamedTuple

from fleet.terminal.transcripts.entries import Occasion
from handoffs.carried.words import NOTE, QUEUE, REVIEW, TRANSFER, Said
from handoffs.models import Directive, Word

OCCASIONS: dict[str, str] = {
    Occasion.DURING: "typed during the turn",
    Occasion.ANSWER: "answered",
    Occasion.REFUSAL: "refused",
    Occasion.APPROVAL: "approved",
    Occasion.PLAN: "approved this plan",
    Occasion.GOAL: "set the goal",
    NOTE: "in a note",
    QUEUE: "queued it",
    REVIEW: "sent it back",
    TRANSFER: "with a transfer",
}


class Line(NamedTuple):
    said: Said
    word: Word
    directives: list[Directive]  # that were made of it, and are in force

    @property
    def pk(self) -> int:
        return self.word.pk

    @property
    def occasion(self) -> str:
        return OCCASIONS.get(self.said.occasion, "replying to" if self.said.about else "")


def lines_of(said: Iterable[Said]) -> list[Line]:
    by_number = {each.number or 0: each for each in said}
    rows = Word.objects.defer("text").in_bulk(by_number)
    made = Directive.objects.filter(word__in=by_number, retired_at=None).select_related("agent")
    return [
        Line(each, rows[number], [directive for directive in made if directive.word_id == number])
        for number, each in by_number.items()
    ]
