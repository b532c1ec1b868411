"""Finding what was copied from a snapshot or an entry, when nobody has named its secret.

Any of its sentences may be the secret, so each goes from where it can have been copied to. A
sentence that has another source, such as an earlier prompt, is not its own, and stays everywhere.
"""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache, cached_property
from typing import Any

from django.db.models import Model, Q, QuerySet

from fleet.models import Agent, IdempotentReply, Send
from fleet.terminal.secrets.masker import PURGED
from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Kind, Occasion
from handoffs.actions import Action
from handoffs.briefing import recall, transfer_wording
from handoffs.carried import account
from handoffs.carried.names import Sort, files_and_links_in
from handoffs.carried.words import fenced, persons_part
from handoffs.formats import compose, structures
from handoffs.memory import directives
from handoffs.models import (
    BriefingReceipt,
    Directive,
    Entry,
    Question,
    Rescue,
    SearchEntry,
    Snapshot,
    Spool,
    Task,
    Transfer,
)
from handoffs.purge import cutting
from handoffs.purge.copies import Sweep, Table, columns_of
from handoffs.purge.twins import twins_of
from handoffs.snapshots import search
from handoffs.tasks.recording import DATED_EARLY_BY
from handoffs.transcripts import log

Origin = Snapshot | Entry

# A snapshot may quote these, and that does not make them its copies.
ORIGINALS = {
    *("handoffs.Snapshot", "handoffs.Finding", "handoffs.Gate", "handoffs.Todo"),
    *("handoffs.StateValue", "handoffs.Proposal", "handoffs.ProjectAnchor", "handoffs.Commit"),
    *("handoffs.Transcript", "handoffs.Spool", "adepts.Reading", "adepts.Use"),
}
OUR_QUOTATIONS = (account.END, recall.BEGINNING, transfer_wording.BEGINNING)
WRITTEN_WITHIN = timedelta(hours=1)  # before it was saved, if we know no more of its session
IDS_AT_ONCE = 5000


@cache
def words_of_the_forms() -> frozenset[str]:
    forms = map(structures.form, structures.FORMS)
    blank = " ".join(compose.template(form, action) for form in forms for action in ["", *Action])
    return frozenset([*cutting.words_in(blank), *map(cutting.letters_of, blank.split())])


class SentenceSweep(Sweep):
    def __init__(self, origin: Origin, text: str) -> None:
        self.origin = origin
        self.sources: set[Model] = set()  # of the sentences that stay
        own_name = cutting.words_in(origin.agent.name if origin.agent else "")
        ordinary = {*own_name, "".join(own_name)}
        if isinstance(origin, Snapshot):
            self.since = origin.saved_at
            ordinary |= words_of_the_forms()
            names = [spool.name for spool in Spool.objects.filter(snapshot=origin)]
        else:
            self.since = origin.at
            self.one_with_it = [origin.pk, *(twin.pk for twin in twins_of(origin))]
            links = (name for sort, name in files_and_links_in(text, "") if sort == Sort.LINK)
            names = [origin.command, *links]
        self.sentences = cutting.Sentences(text, ordinary, self.has_another_source)
        for name in names:  # they belong to the text, and other records cite them
            if len(name) >= cutting.FEWEST_LETTERS:
                self.sentences.guesses[name] = cutting.Secret(name)

    def cut(self, text: str) -> str:
        return self.sentences.cut(text)

    # Where else a sentence comes from

    def has_another_source(self, sentence: str) -> bool:
        source = self.source_of(sentence)
        if source:
            self.sources.add(source)
        return source is not None

    def source_of(self, sentence: str) -> Model | None:
        origin = self.origin
        words = search.words_of(sentence)
        if not words:
            return None
        holding = Entry.objects.filter(pk__in=search.entries_holding([words])).only("pk")
        asked_earlier = Q(by_person=True, at__lt=self.since)
        if isinstance(origin, Entry):
            alike = Q(kind=origin.kind, by_person=origin.by_person)
            if origin.kind in (Kind.RESULT, Kind.NOTICE):  # a later one may be our quotation of it
                alike &= Q(at__lt=self.since)
            return any_of(holding.filter(asked_earlier | alike).exclude(pk__in=self.one_with_it))
        indexed = SearchEntry.objects.filter(words__holds=[words]).values("pk")
        others = Snapshot.objects.filter(pk__in=indexed).only("pk")
        letters = cutting.letters_of(sentence)
        return (
            any_of(others.exclude(pk=origin.pk))
            or any_of(holding.filter(asked_earlier))
            or next((row for row, held in self.told_earlier if letters in held), None)
        )

    @cached_property
    def told_earlier(self) -> list[tuple[Model, str]]:
        """What the agent had been told, or had noted, with the letters of each."""
        agent = self.origin.agent
        if not agent:
            return []
        its_orders = directives.that_bind(agent).filter(source=None)
        told = (agent.sends, agent.notes, agent.todos, its_orders)
        rows = [row for each in told for row in each.filter(created_at__lt=self.since).only("text")]
        return [(row, cutting.letters_of(row.text)) for row in rows]

    # Where it can have gone

    def rows(self, table: Table) -> Iterator[QuerySet[Any]]:
        origin = self.origin
        rows = table._base_manager.order_by()
        if table._meta.label in ORIGINALS:
            return
        if table is Entry:
            yield from self.entries()
        elif table in (Directive, Question):
            if isinstance(origin, Snapshot):
                # Also what an earlier purge spared, because this snapshot held it too
                gone = Snapshot.objects.filter(Q(pk=origin.pk) | Q(state=Snapshot.State.PURGED))
                source = "source" if table is Directive else "snapshot"
                yield rows.filter(**{f"{source}__in": gone})
            elif table is Directive:
                yield rows.filter(word__entry=origin)
        elif table is Task:  # it may have gone to another agent
            yield rows
        elif table is Rescue:
            yield rows.filter(created_at__gte=self.since - DATED_EARLY_BY)
        elif hasattr(table, "agent") and hasattr(table, "created_at"):
            yield rows.filter(Q(agent=origin.agent) | Q(agent=None) | Q(created_at__gte=self.since))
        else:
            yield rows

    def entries(self) -> Iterator[QuerySet[Entry]]:
        origin = self.origin
        kept = Entry.objects.filter(erased=Entry.Erased.NO).order_by()
        if isinstance(origin, Entry):
            told = Q(kind__in=(Kind.NOTICE, Kind.COMPACTION)) | Q(kind=Kind.PROMPT, by_person=False)
            for beginning in OUR_QUOTATIONS:
                told |= Q(kind=Kind.RESULT, text__contains=beginning)
            yield log.since(kept.filter(told), self.since)
            return
        began = self.since - WRITTEN_WITHIN
        if origin.session:
            began = min(began, origin.session.created_at)
        writing = Q(
            agent=origin.agent, at__gte=began, kind__in=(Kind.TOOL, Kind.RESULT, Kind.ANSWER)
        )
        # The index spares us the reading of them all. An escape may spoil a line's first word.
        with_its_words: set[int] = set()
        for sentence in self.sentences.own:
            words = search.words_of(sentence)
            if longest := sorted(words[1:] or words, key=len)[-4:]:
                holding = search.entries_holding([[word] for word in longest])
                with_its_words.update(holding.values_list("pk", flat=True))
        ids = sorted(with_its_words)
        for first in range(0, len(ids), IDS_AT_ONCE):
            some = kept.filter(pk__in=ids[first : first + IDS_AT_ONCE])
            yield some.filter(writing | Q(at__gte=self.since))

    def find(self) -> list[Model]:
        _ = self.sentences.own  # it looks for each one's source, to tell the operator
        return [row for row in super().find() if not self.shares_by_chance(row)]

    def shares_by_chance(self, row: Model) -> bool:
        """A tool from before a snapshot, or a stranger to it, may well have a line of it."""
        snapshot = self.origin
        if not isinstance(row, Entry) or not isinstance(snapshot, Snapshot):
            return False
        if (row.at >= self.since or row.kind == Kind.ANSWER) and row.agent_id in self.readers:
            return False
        return not self.sentences.are_quoted_in(row.text)

    @cached_property
    def readers(self) -> set[int | None]:
        takers = Agent.objects.filter(transfers_taken__snapshot=self.origin.pk)
        return {self.origin.agent_id, *takers.values_list("pk", flat=True)}

    # What becomes of it

    def changes(self, table: Table, values: dict[str, Any]) -> dict[str, Any]:
        if table is Agent:  # the rest is how it is started
            values = {"headline": values.get("headline")}
        return super().changes(table, values)

    def deletes(self, row: Model) -> bool:
        """Half a question or an order would mislead. But an answer or a gate needs its row."""
        if isinstance(row, Question):
            return row.answer_id is None
        return isinstance(row, Directive) and not row.gates.exists()


def any_of(rows: QuerySet[Any]) -> Model | None:
    """`first` would sort them."""
    return next(iter(rows.order_by()[:1]), None)


class RepeatSweep(Sweep):
    """A prompt that we typed is also the text of its send, and an answer that of its turn and ask."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    def cut(self, text: str) -> str:
        if masking.fit_as(self.entry.kind, text).split() == self.entry.text.split():
            return PURGED
        return text.replace(fenced(persons_part(self.entry.text)), fenced(PURGED))

    def quotations(self) -> list[Model]:
        """However short it is, since these have it between fences."""
        since = self.entry.at - DATED_EARLY_BY
        found: list[Model] = []
        for table in (BriefingReceipt, Rescue, Transfer):
            for row in table.objects.filter(created_at__gte=since).iterator(50):
                if self.changes(table, {name: getattr(row, name) for name in columns_of(table)}):
                    found.append(row)
        return found

    def find(self) -> list[Model]:
        entry, agent = self.entry, self.entry.agent
        if entry.kind == Kind.ANSWER:
            then = Q(answer=entry.text, ended_at__gte=entry.at - DATED_EARLY_BY)
            return [*agent.turns.filter(then)[:1], *agent.asks.filter(then).order_by("pk")[:1]]
        if entry.kind != Kind.PROMPT and entry.occasion not in (Occasion.DURING, Occasion.GOAL):
            return []
        found = self.quotations()
        earlier = agent.sends.filter(created_at__lte=entry.at + DATED_EARLY_BY)
        for send in earlier.exclude(state__in=Send.OPEN).only("text", "state").order_by("-pk"):
            if self.cut(send.text) == PURGED:
                return [*found, send, *IdempotentReply.objects.filter(body__text=send.text)]
        return found
