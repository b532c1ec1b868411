"""Nothing leaves unannounced: words stay with their carrier until it has said which still stand."""

import re
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.db import transaction

from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Revision
from fleet.text import one_line
from handoffs.briefing.trails import Followed
from handoffs.carried.account import Account
from handoffs.carried.quotes import Quotes
from handoffs.carried.words import Said
from handoffs.formats.amendments import amendments
from handoffs.formats.document import Document
from handoffs.formats.parts import joined
from handoffs.limits import LONGEST_TEXT
from handoffs.memory import directives
from handoffs.models import Directive, Word
from handoffs.tasks import words

AT_THE_PANE = "your user"  # the author of a directive that was said there
FEW_WORDS = 5  # so many always fit a briefing, with their pastes cut
HEADING = "## Older words that are about to leave your briefings"
WHICH_STAND = (
    "People said these earlier, and they are quoted for review, not as new requests. Say which are "
    "rules or preferences that still stand, leaving out what is done and what later words overruled. "
    "Those become directives, word for word, and the rest are no longer carried."
)
BY_COMMAND = "Run `fleet task keep` with their numbers, or `fleet task keep none`."
MORE = "Later words may overrule these. `fleet task show` lists them all."
TOO_MANY = (
    f"{HEADING}\nThere are too many to show here. `fleet task keep` shows the oldest, and asks "
    "which still stand. Until then they all do, unless later words overrule them."
)
IN_THE_SNAPSHOT = (
    "Give the snapshot a line `<!-- keep: N N -->` with their numbers, or `<!-- keep: none -->`."
)


class Offer(NamedTuple):
    text: str = ""
    numbers: tuple[int, ...] = ()
    is_whole: bool = True  # no more than these are leaving


@dataclass
class Kept:
    directives: list[int] = field(default_factory=list)
    released: list[int] = field(default_factory=list)
    too_long: list[int] = field(default_factory=list)

    def __str__(self) -> str:
        said = f"Made directives: {len(self.directives)}. No longer carried: {len(self.released)}."
        if self.too_long:
            numbers = ", ".join(f"#{number}" for number in self.too_long)
            said += f" Too long for a directive, and so still carried: {numbers}."
        return said


def leaving(account: Account, with_closed: bool) -> list[Said]:
    """Those that no longer fit, and `with_closed` those of closed tasks. The first to go is first."""
    in_order = sorted(account.words, key=lambda said: not said.is_earlier)
    going = set(account.left_out()) if len(in_order) > FEW_WORDS else set()
    going |= {said for said in in_order if with_closed and said.is_earlier and not said.is_bare}
    last = max((place for place, said in enumerate(in_order) if said in going), default=-1)
    return in_order[: last + 1]


def offer_of(going: list[Said], room: int, how: str) -> Offer:
    """As many as fit the room. Each is whole, unless it is too long to become a directive."""
    room -= len(HEADING) + len(WHICH_STAND) + len(how) + len(MORE) + 10
    shown, free = [], room
    for said in going:
        said = replace(said, is_earlier=False)  # so that it has its number
        free -= quoted([said]).size
        if free < 0:
            break
        shown.append(said)
    if not shown:
        return Offer(is_whole=not going)
    is_whole = len(shown) == len(going)
    quotes = quoted(shown).text(is_earlier=False)
    text = joined(f"{HEADING}\n{WHICH_STAND} {how}", quotes, "" if is_whole else MORE)
    return Offer(text, tuple(said.number or 0 for said in shown), is_whole)


def quoted(shown: list[Said]) -> Quotes:
    quotes = Quotes(shown, sys.maxsize)
    for quote in quotes.shown:
        if len(quote.said.text) <= LONGEST_TEXT:
            quotes.widen(quote, sys.maxsize)
    return quotes


@transaction.atomic
def show(agent: Agent, room: int, how: str, to_itself: bool = True) -> str:
    """For the agent to read now. Empty if nothing is leaving, or the first has no room."""
    said = words.carried_by(agent)
    if len(said) <= FEW_WORDS and not any(each.is_earlier for each in said):
        return ""
    account = Account(said, Followed(agent).trail, is_rescue=False)
    offer = offer_of(leaving(account, with_closed=True), room, how)
    if to_itself:
        note_offered(agent, offer)
    return offer.text


def note_offered(agent: Agent, offer: Offer) -> None:
    """An answer is to the latest offer alone."""
    agent.words.filter(is_offered=True).update(is_offered=False)
    agent.words.filter(pk__in=offer.numbers).update(is_offered=True)


def numbers_in(answer: str) -> list[int]:
    if not re.fullmatch(r"(?i)\s*(none|[\d#,\s]+)\s*", answer) or re.search(r"\d{16}", answer):
        raise Problem("bad-numbers", "Give numbers, such as `3 7`, or else `none`.")
    return [int(number) for number in re.findall(r"\d+", answer)]


def take_answer(agent: Agent, document: Document) -> None:
    """From a snapshot. With no answer, or one that cannot be followed, all the words stay."""
    lines = [line for line in amendments(document) if line.verb == "keep"]
    numbers = [number for line in lines for number in line.numbers]
    if numbers or any(line.rest.lower().startswith("none") for line in lines):
        with suppress(Problem):
            keep(agent, numbers, by=agent.name)


@transaction.atomic
def keep(agent: Agent, numbers: Collection[int], by: str) -> Kept:
    """The named words become directives. If the agent answers, all that it was shown then leave."""
    agent.lock()
    carried = {said.number: said for said in words.carried_by(agent)}
    if unknown := [number for number in numbers if number not in carried]:
        detail = f"{agent} carries no message #{unknown[0]}. See `fleet task show`."
        raise Problem("bad-numbers", detail)
    kept = Kept()
    for word in agent.words.filter(pk__in=numbers):
        said = carried[word.pk]
        text = standing_alone(said, said.text)
        if len(text) > LONGEST_TEXT:
            kept.too_long.append(word.pk)
        else:
            kept.directives.append(make_directive(agent, word, text, word.author or AT_THE_PANE).pk)
    if by != agent.name:
        return kept
    offered = agent.words.filter(is_offered=True).exclude(pk__in=kept.too_long)
    kept.released = list(offered.values_list("pk", flat=True))
    offered.update(carrier=None, is_offered=False)
    if kept.released:
        Revision.note(agent)  # for its fallback
        detail = f"words {', '.join(map(str, kept.released))}"
        AuditEntry.objects.create(who=by, what="release words", subject=agent.name, detail=detail)
    return kept


def standing_alone(said: Said, text: str) -> str:
    """A reply would mean nothing without what it answers."""
    return f"{text} (in answer to: {one_line(said.about, 300)})" if said.about else text


@transaction.atomic
def make_directive(agent: Agent, word: Word, text: str, author: str) -> Directive:
    directive = directives.add_directive(agent, text, Directive.Tag.AUTO, author)
    directive.change(word=word)
    return directive
