"""Entries as a conversation: each result with its call, and each subagent under its call."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.db.models import Q

from fleet.models import Send
from fleet.terminal.transcripts.entries import Kind
from fleet.terminal.transcripts.reader import key_of
from handoffs.models import Entry
from handoffs.sessions.stretches import Stretch
from handoffs.sessions.words import Words

DEEPEST = 8  # subagents within subagents; any below that are shown beside the others


def place_at(moment: datetime, number: int = 0) -> str:
    """Sorts as text, here and in the script that adds new items to an open page."""
    return f"{moment.astimezone(UTC).isoformat(timespec='microseconds')}/{number:015}"


@dataclass
class Step:
    """An entry, with its result if it is a call."""

    words: Words
    result: Words | None = None
    send: Send | None = None  # that typed it

    @property
    def entry(self) -> Entry:
        return self.words.entry

    @property
    def kind(self) -> str:
        return self.entry.kind

    @property
    def place(self) -> str:
        return place_at(self.entry.at, self.entry.pk)

    @property
    def is_open(self) -> bool:
        """Whether a link leads here."""
        return self.words.whole or (self.result is not None and self.result.whole)


@dataclass
class Subagent:
    kind = "subagent"

    name: str
    place: str
    items: list["Step | Subagent"] = field(default_factory=list)
    began_earlier: bool = False

    @property
    def anchor(self) -> str:
        return f"subagent-{key_of(self.name)}"

    @property
    def is_open(self) -> bool:
        """One that goes on from an earlier stretch may be all that this one holds."""
        return self.began_earlier or any(item.is_open for item in self.items)


def steps_in(stretch: Stretch, linked: Entry | None = None) -> list[Step]:
    """The entry that a link leads to is shown whole."""
    steps = []
    calls: dict[tuple[str, str], Step] = {}
    entries = with_partners(stretch)
    for entry in sorted(entries, key=lambda entry: entry.kind == Kind.RESULT):
        words = Words(entry, whole=entry == linked)
        call = (entry.subagent, entry.call_id)
        if entry.kind == Kind.RESULT and call in calls:
            calls.pop(call).result = words
            continue
        steps.append(Step(words))
        if entry.kind == Kind.TOOL and entry.call_id:
            calls[call] = steps[-1]
    return sorted(steps, key=lambda step: step.place)


def with_partners(stretch: Stretch) -> list[Entry]:
    """Its entries, and the calls and results beyond its ends that belong with them."""
    entries = stretch.entries
    subagents = {entry.subagent for entry in entries if entry.subagent}
    unanswered = call_ids(entries, Kind.TOOL) - call_ids(entries, Kind.RESULT)
    beyond = stretch.nearby.exclude(pk__in=[entry.pk for entry in entries]).order_by()
    results = beyond.filter(Q(call_id__in=unanswered) | Q(started__in=subagents), kind=Kind.RESULT)
    entries = [*entries, *results]
    unasked = call_ids(entries, Kind.RESULT) - call_ids(entries, Kind.TOOL)
    return [*entries, *beyond.filter(call_id__in=unasked, kind=Kind.TOOL)]


def call_ids(entries: list[Entry], kind: Kind) -> set[str]:
    return {entry.call_id for entry in entries if entry.kind == kind and entry.call_id}


def nested(steps: list[Step], since: datetime | None) -> list[Step | Subagent]:
    """The agent's own steps, with its subagents among them."""
    by_subagent: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        by_subagent[step.entry.subagent].append(step)

    def subagent(name: str, call: Step, depth: int) -> Subagent:
        began_earlier = since is not None and call.entry.at <= since
        return Subagent(name, f"{call.place}/", thread_of(name, depth), began_earlier)

    def thread_of(name: str, depth: int) -> list[Step | Subagent]:
        items: list[Step | Subagent] = []
        for step in by_subagent.pop(name, []):
            items.append(step)
            started = (step.result or step.words).entry.started
            if started in by_subagent and depth < DEEPEST:
                items.append(subagent(started, step, depth + 1))
        return items

    items = thread_of("", 0)
    # A runtime may name a subagent only when it ends. Until then it stands where it began.
    while by_subagent:
        name, (first, *_) = next(iter(by_subagent.items()))
        items.append(subagent(name, first, 1))
    return items
