"""Finding in an agent's entries what its successor should know.

Every account is made from the entries themselves, never from an earlier one, so none nests.
A clock can step back, so entries are in order by their session and their arrival.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from math import inf
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self, TypeVar

from django.db.models import Max, OuterRef, Q, QuerySet, Subquery

from fleet import clock
from fleet.models import Agent, Session
from fleet.terminal.screen import squeeze
from fleet.terminal.transcripts.entries import Kind, PlanItem, latest_plan
from fleet.text import one_line
from handoffs import snapshots
from handoffs.briefing import requests
from handoffs.briefing.accounts import Account, Quote
from handoffs.models import Entry, HeardPrompt, ImportedSession, Snapshot

FRESH_STARTS = ("start", "cleared")  # after these, a person may have begun other work
MOST_REQUESTS = 300
MOST_CALLS = 500
MOST_HEARD = 20
MOST_ENTRIES = 5_000  # that are searched for the agent's acts
LONGEST_LINE = 200
SHORT_REPLY = 40  # characters
# How the runtimes note that a person stopped a turn
INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>", "Request cancelled")
SAID = Q(kind__in=(Kind.PROMPT, Kind.ANSWER), subagent="", rewound=False)
UNANSWERED = "not yet answered in full"
INTERRUPTED = "which a person interrupted, so ask before you go on with it"

Key = TypeVar("Key")
Value = TypeVar("Value")


class Mark(NamedTuple):
    """A place among an agent's entries."""

    session: int
    at: datetime
    entry: int  # the last of that session before it

    @classmethod
    def of(cls, session: int, at: datetime) -> Self:
        before = Entry.objects.filter(session=session, subagent="", at__lte=at)
        return cls(session, at, before.values_list("pk", flat=True).last() or 0)

    def precedes(self, entry: Entry) -> bool:
        if entry.session_id != self.session:
            return entry.session_id > self.session
        return entry.pk > self.entry or entry.at > self.at

    @property
    def followed(self) -> Q:
        """As `precedes`, among the entries of its session and of later ones."""
        return Q(session__gt=self.session) | Q(pk__gt=self.entry) | Q(at__gt=self.at)


def lived_sessions(agent: Agent) -> QuerySet[Session]:
    return agent.sessions.exclude(cause=ImportedSession.CAUSE).order_by("pk")


def last_snapshot(agent: Agent, last_session: int) -> Mark | None:
    """Only the agent's own snapshot can have taken in what it was asked."""
    own = agent.snapshots.filter(author="", format__in=snapshots.CARRIED, session__lte=last_session)
    kept = own.exclude(state=Snapshot.State.PURGED)
    found = kept.values_list("session", "saved_at").order_by("pk").last()
    return Mark.of(*found) if found else None


def for_rescue(agent: Agent, session: Session, work_began: Mark | None = None) -> Account:
    """Of a session that ended with no snapshot, or that may do so at any moment."""
    return History(agent, session.pk, last_snapshot(agent, session.pk), work_began).account()


def for_handoff(agent: Agent, session: Session, snapshot: Snapshot) -> Account:
    """What the snapshot that ends this session may have left out."""
    history = History(agent, session.pk, last_snapshot(agent, session.pk - 1), with_ending=False)
    written = bytes(snapshot.raw).decode("utf-8-sig")
    return Account(
        is_rescue=False,
        follows_snapshot=history.snapshot is not None,
        asked=history.asked(),
        unread_requests=history.unread_requests,
        edited=[code for path, code in history.edited().items() if not mentions(written, path)],
    )


class History:
    """What was said and done from a snapshot, if there was one, to the end of a session.

    It is loaded once. After that `take_in` keeps it current, and its size has a bound.
    Without `with_ending` it may lack the plan and how the last turn ended, which a snapshot tells.
    """

    def __init__(
        self,
        agent: Agent,
        session: int,
        snapshot: Mark | None,
        work_began: Mark | None = None,
        *,
        with_ending: bool = True,
    ) -> None:
        self.agent = agent
        self.session = session
        self.snapshot = snapshot
        self.work_began = work_began  # what came before was other work, and is left out
        self.since = max(filter(None, [snapshot, work_began]), default=None)
        self.last_entry = 0
        self.last_at: datetime | None = None

        self.tasks: list[Quote] = []
        self.requests: dict[int, Quote] = {}  # by entry
        self.unread_requests = 0
        self.question = ""  # with which the agent has just ended
        self.answer: Quote | None = None
        self.fate = ""  # of the last request, if its turn has not ended with an answer
        self.is_in_its_turn = False
        self.unattributed: list[Quote] = []
        self.spent_sends: set[int] = set()

        self.heard: dict[int, Quote] = {}  # prompts that hooks reported, by their rows
        self.typed: dict[int, datetime] = {}  # when the file last had words, by their hash
        self.answered: dict[int, datetime] = {}  # by session

        self.edits: dict[tuple[str, str], tuple[str, str]] = {}  # by call and path
        self.commands: dict[str, str] = {}  # the call that last ran each
        self.failed_calls: dict[str, None] = {}
        self.plans: list[list[PlanItem]] | None = None  # loaded once it has touched its plan
        self.plan: list[PlanItem] | None = []  # None until it is worked out again

        causes = dict(lived_sessions(agent).filter(pk__lte=session).values_list("pk", "cause"))
        self.sessions = list(causes)
        self.fresh_start = max((pk for pk in causes if causes[pk] in FRESH_STARTS), default=0)
        self.listen()
        self.load(with_ending)

    # Loading

    def entries(self, after: Mark | None, first_session: int = 0) -> QuerySet[Entry]:
        first_session = max(first_session, after.session if after else 0)
        sessions = [pk for pk in self.sessions if pk >= first_session]
        entries = Entry.objects.filter(session__in=sessions, erased=Entry.Erased.NO)
        return (entries.filter(after.followed) if after else entries).order_by("session", "pk")

    def load(self, with_ending: bool) -> None:
        """Take in just those entries that would have left a trace."""
        whole_work, recent = self.entries(self.work_began), self.entries(self.since)
        tasks = list(requests.in_entries(whole_work)[:1])
        if tasks and tasks[0].session_id < self.fresh_start:
            tasks += requests.in_entries(self.entries(self.work_began, self.fresh_start))[:1]
        asked = requests.in_entries(recent).exclude(pk__in=[task.pk for task in tasks])
        latest = list(asked.reverse()[:MOST_REQUESTS])
        horizon = recent.reverse().values_list("pk", flat=True)[MOST_ENTRIES:].first()
        acts = recent.filter(pk__gt=horizon) if horizon else recent

        others = Q()
        if short_replies := [entry.pk for entry in latest if len(entry.text) <= SHORT_REPLY]:
            said = Entry.objects.filter(SAID, transcript=OuterRef("transcript"))
            before = said.filter(pk__lt=OuterRef("pk")).order_by("-pk").values("pk")[:1]
            replies = Entry.objects.filter(pk__in=short_replies)
            others |= Q(pk__in=replies.values(before=Subquery(before)))
        if with_ending or self.heard:  # the ending also shows whether the file has a heard prompt
            own = acts.filter(subagent="")
            last_of_each_kind = own.filter(rewound=False).values("kind").annotate(last=Max("pk"))
            typed = own.filter(kind__in=(Kind.PROMPT, Kind.NOTICE)).reverse()
            last_said = whole_work.filter(SAID).reverse()  # a reply may yet come
            others |= Q(pk__in=last_of_each_kind.order_by().values("last"))
            others |= Q(pk__in=typed.values("pk")[: 2 * MOST_HEARD])
            others |= Q(pk__in=last_said.values("pk")[:1])
        found = {*tasks, *latest}
        if others:
            found.update(Entry.objects.order_by().filter(others, erased=Entry.Erased.NO))
        for entry in sorted(found, key=lambda entry: (entry.session_id, entry.pk)):
            self.note_words(entry)
        if len(latest) == MOST_REQUESTS:
            self.unread_requests = asked.count() - MOST_REQUESTS
        self.attribute(among_latest=None)

        calls = acts.filter(~Q(command="") | Q(edits__isnull=False) | Q(failed=True), rewound=False)
        columns = calls.reverse().values_list("call_id", "subagent", "command", "edits", "failed")
        for call in reversed(list(columns[: 2 * MOST_CALLS])):
            self.note_call(*call)
        if with_ending and recent.filter(plan__isnull=False, subagent="", rewound=False).exists():
            self.plan = None

    def listen(self) -> None:
        """Read the prompts that hooks have reported. The file may not have them yet."""
        rows = HeardPrompt.objects.filter(agent=self.agent.pk, session__lte=self.session)
        self.heard = {}
        for pk, session, text, at in rows.values_list("pk", "session", "text", "created_at"):
            if not self.since or (session, at) > (self.since.session, self.since.at):
                self.heard[pk] = Quote(text, at, session=session)

    # Folding

    def take_in(self, entries: Iterable[Entry]) -> None:
        """New entries of its session, as they arrive."""
        for entry in entries:
            if entry.pk <= self.last_entry:  # it was stored before we loaded
                continue
            self.note_words(entry)
            self.note_call(entry.call_id, entry.subagent, entry.command, entry.edits, entry.failed)
            if entry.plan is not None and not entry.subagent:
                self.plan = None
                if self.plans is not None:
                    self.plans.append(entry.plan_items)

    def note_words(self, entry: Entry) -> None:
        self.last_entry = max(self.last_entry, entry.pk)
        if entry.subagent:
            return
        if entry.kind in (Kind.PROMPT, Kind.NOTICE):
            remember(self.typed, hash(squeeze(entry.text)), entry.at, MOST_CALLS)
        if entry.rewound:
            return
        is_recent = not self.since or self.since.precedes(entry)
        if entry.kind == Kind.PROMPT:
            self.is_in_its_turn = is_recent and requests.is_one(entry)
            self.fate = UNANSWERED if self.is_in_its_turn else ""
            if requests.is_one(entry):
                self.note_request(entry, is_recent)
            self.question = ""
        elif entry.kind == Kind.ANSWER:
            self.question = closing_question(entry.text)
            self.answered[entry.session_id] = entry.at
            self.answer = requests.quote_of(entry) if is_recent else None
            self.fate = ""
        elif self.is_in_its_turn and entry.kind == Kind.TOOL:
            self.fate = UNANSWERED
        elif self.is_in_its_turn and entry.kind == Kind.NOTICE:
            self.fate = INTERRUPTED if entry.text.lstrip().startswith(INTERRUPTIONS) else self.fate
        self.last_at = entry.at

    def note_request(self, entry: Entry, is_recent: bool) -> None:
        """The tasks are the first of all, and the first since a person last made a fresh start."""
        if self.work_began and not self.work_began.precedes(entry):
            return
        quote = requests.quote_of(entry)
        if not self.tasks:
            quote.remarks.append("the task that began the work")
        elif self.tasks[-1].session < self.fresh_start <= entry.session_id:
            quote.remarks.append("the first request of a new conversation, perhaps other work")
        if quote.remarks:
            quote.is_task = True
            if not is_recent:
                quote.remarks.append("older than a snapshot, and perhaps long done")
            self.tasks.append(quote)
        elif is_recent:
            quote.question = self.question if len(entry.text) <= SHORT_REPLY else ""
            self.unread_requests += len(self.requests) == MOST_REQUESTS
            remember(self.requests, entry.pk, quote, MOST_REQUESTS)
        self.unattributed.append(quote)

    def note_call(self, id: str, subagent: str, command: str, edits: Any, failed: bool) -> None:
        """A subagent's edits are in the worktree too. The files that we ask for are no work."""
        if failed:
            remember(self.failed_calls, id, None, MOST_CALLS)
        if command and not subagent:
            remember(self.commands, command[: 10 * LONGEST_LINE], id, MOST_CALLS)
        for edit in reversed(edits or []):
            path = edit["path"]
            if self.agent.worktree:
                path = path.removeprefix(f"{self.agent.worktree}/")
            if path and ".fleet/" not in path:
                remember(self.edits, (id, path), (path, as_code(path)), MOST_CALLS)

    def attribute(self, among_latest: int | None) -> None:
        quotes = self.unattributed
        self.spent_sends |= requests.attribute(self.agent, quotes, self.spent_sends, among_latest)
        self.unattributed = []

    # Telling

    def is_written(self, heard: Quote, now: datetime) -> bool:
        """The file has it, or has gone on past the place where it would be."""
        answered = self.answered.get(heard.session)
        typed = self.typed.get(hash(squeeze(heard.text)))
        if answered and heard.at < answered <= now:  # a later date is from before a clock's step
            return True
        early = requests.DATED_EARLY_BY
        return typed is not None and heard.at - early <= typed <= now + early

    def unwritten(self) -> dict[int, Quote]:
        now = clock.now()
        latest = list(self.heard.items())[-MOST_HEARD:]
        return {pk: quote for pk, quote in latest if not self.is_written(quote, now)}

    def asked(self) -> list[Quote]:
        """Oldest first. Of a run of the same words from the same person, the last stands for all."""
        self.attribute(among_latest=len(self.unattributed) + MOST_HEARD)
        unwritten = [replace(quote) for quote in self.unwritten().values()]
        requests.attribute(self.agent, unwritten, self.spent_sends, 2 * MOST_HEARD)
        if unwritten and len(unwritten[0].text) <= SHORT_REPLY:
            unwritten[0].question = self.question
        asked = list(self.tasks)
        others = sorted([*self.requests.values(), *unwritten], key=place_of)
        for _, same in groupby(others, key=lambda quote: (quote.author, quote.text)):
            *earlier, last = same
            repeated = f"{len(earlier) + 1} times in a row"
            asked.append(last.with_remark(repeated) if earlier else last)
        return sorted(asked, key=place_of)

    def edited(self) -> dict[str, str]:
        """Each path, and how it is shown. The latest is first."""
        latest_first = reversed(self.edits.items())
        return dict(edit for (id, _), edit in latest_first if id not in self.failed_calls)

    def account(self) -> Account:
        """What commands printed is nobody's instruction, and stays out."""
        asked = self.asked()
        answer = self.answer
        if asked:
            if answer and place_of(answer) < place_of(asked[-1]):
                answer = answer.with_remark("from before the last request")
            if fate := self.fate if asked[-1].entry else UNANSWERED:
                asked[-1] = asked[-1].with_remark(fate)
        if self.plan is None:
            if self.plans is None:  # a change may name an item from before the snapshot
                planning = self.entries(self.work_began).filter(plan__isnull=False, subagent="")
                self.plans = [
                    entry.plan_items for entry in planning.filter(rewound=False).only("plan")
                ]
            self.plan = latest_plan(self.plans)
            if not any(task.id for task in self.plan):
                self.plans = [self.plan]
        last_runs = reversed(self.commands.items())
        return Account(
            is_rescue=True,
            follows_snapshot=self.snapshot is not None,
            asked=asked,
            unread_requests=self.unread_requests,
            plan=[f"[{one_line(t.status)}] {one_line(t.text, LONGEST_LINE)}" for t in self.plan],
            answer=answer,
            edited=list(self.edited().values()),
            failed=[as_code(command) for command, id in last_runs if id in self.failed_calls],
        )


def remember(latest: dict[Key, Value], key: Key, value: Value, most: int) -> None:
    """As the newest, in a dict that forgets its oldest."""
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]


def place_of(quote: Quote) -> tuple[int, float]:
    return quote.session, quote.entry or inf


def mentions(text: str, path: str) -> bool:
    """By its path, or by its bare name. A namesake in another folder does not count."""
    name = PurePosixPath(path).name
    if name not in text:  # far cheaper than to compile the pattern
        return False
    pattern = rf"(?:(?<![\w.-]){re.escape(path)}|(?<![\w./-]){re.escape(name)})(?![\w-]|\.\w)"
    return re.search(pattern, text) is not None


def closing_question(answer: str) -> str:
    """The end of an answer, if it asks something."""
    line = one_line(answer, len(answer)) if "?" in answer else ""
    ending = line[-LONGEST_LINE:]
    if "?" not in ending:
        return ""
    return ending if ending == line else f"…{ending}"


def as_code(text: str) -> str:
    line = one_line(text, LONGEST_LINE + 1)
    return f"`` {line} ``" if "`" in line else f"`{line}`"
