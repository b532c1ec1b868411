"""Finding in an agent's entries what its successor should know.

Every account is made from the entries themselves, never from an earlier one, so none nests.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath

from django.db.models import QuerySet

from fleet import clock
from fleet.models import Agent, Session
from fleet.terminal.transcripts.entries import Kind, Task
from fleet.text import one_line
from handoffs.archive import snapshots
from handoffs.briefing import heard, requests
from handoffs.briefing.accounts import Account, Quote
from handoffs.models import Entry, ImportedSession, Snapshot
from handoffs.transcripts import log

FRESH_STARTS = ("start", "cleared")  # after these, a person may have begun other work
MOST_REQUESTS = 300
MOST_CALLS = 500
MOST_ENTRIES = 5_000  # that are searched for the agent's acts
LONGEST_LINE = 200
SHORT_REPLY = 40  # characters
MOST_QUESTIONS = 20
# How the runtimes note that a person stopped a turn
INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>", "Request cancelled")


def lived_sessions(agent: Agent) -> QuerySet[Session]:
    return agent.sessions.exclude(cause=ImportedSession.CAUSE).order_by("pk")


def for_rescue(
    agent: Agent,
    session: Session,
    until: datetime | None = None,
    work_began: datetime | None = None,
) -> Account:
    """Of a session that ended with no snapshot, or that may do so at any moment."""
    until = until or clock.now()
    stretch = Stretch(agent, session, last_snapshot_time(agent, until), until, work_began)
    account = stretch.what_was_asked(is_rescue=True)
    account.plan = stretch.plan()
    account.answer = stretch.last_answer()
    account.edited = [as_code(path) for path in stretch.edited_files()]
    account.failed = [as_code(command) for command in stretch.failed_commands()]
    if account.asked:
        last_request = account.asked[-1]
        last_request.remarks += stretch.fate_of(last_request)
        if account.answer and account.answer.at < last_request.at:
            account.answer.remarks.append("from before the last request")
    return account


def for_handoff(
    agent: Agent, session: Session, snapshot: Snapshot, until: datetime | None = None
) -> Account:
    """What the snapshot that ends this session may have left out."""
    since = last_snapshot_time(agent, session.created_at)
    stretch = Stretch(agent, session, since, until or clock.now())
    account = stretch.what_was_asked(is_rescue=False)
    written = bytes(snapshot.raw).decode("utf-8-sig")
    account.edited = [
        as_code(path) for path in stretch.edited_files() if not mentions(written, path)
    ]
    return account


def last_snapshot_time(agent: Agent, until: datetime) -> datetime | None:
    """Only the agent's own snapshot can have taken in what it was asked."""
    own = agent.snapshots.filter(author="", format__in=snapshots.CARRIED, saved_at__lte=until)
    kept = own.exclude(state=Snapshot.State.PURGED)
    return kept.order_by("saved_at").values_list("saved_at", flat=True).last()


def mentions(text: str, path: str) -> bool:
    """By its path, or by its bare name. A namesake in another folder does not count."""
    name = re.escape(PurePosixPath(path).name)
    pattern = rf"(?:(?<![\w.-]){re.escape(path)}|(?<![\w./-]){name})(?![\w-]|\.\w)"
    return re.search(pattern, text) is not None


def closing_question(answer: str) -> str:
    """The end of an answer, if it asks something."""
    line = one_line(answer, len(answer))
    ending = line[-LONGEST_LINE:]
    if "?" not in ending:
        return ""
    return ending if ending == line else f"…{ending}"


def as_code(text: str) -> str:
    line = one_line(text, LONGEST_LINE + 1)
    if len(line) > LONGEST_LINE:
        line = f"{line[:LONGEST_LINE]}…"
    return f"`` {line} ``" if "`" in line else f"`{line}`"


@dataclass
class Stretch:
    """The time from a snapshot, if there was one, to the end of a session."""

    agent: Agent
    session: Session
    since: datetime | None
    until: datetime
    work_began: datetime | None = None  # what came before was other work, and is left out

    @cached_property
    def sessions(self) -> QuerySet[Session]:
        return lived_sessions(self.agent).filter(pk__lte=self.session.pk)

    @cached_property
    def history(self) -> QuerySet[Entry]:
        """Also what came before the snapshot."""
        entries = self.agent.entries.filter(erased=Entry.Erased.NO, rewound=False)
        if self.work_began:
            entries = entries.filter(at__gt=self.work_began)
        return entries.filter(at__lt=self.until).exclude(session__cause=ImportedSession.CAUSE)

    @cached_property
    def entries(self) -> QuerySet[Entry]:
        return self.history.filter(at__gt=self.since) if self.since else self.history

    @cached_property
    def latest_entries(self) -> QuerySet[Entry]:
        """An agent that never writes a snapshot has a stretch that grows for ever."""
        times = self.agent.entries.filter(at__lt=self.until).reverse().values_list("at", flat=True)
        horizon = times[MOST_ENTRIES:].first()
        return self.entries.filter(at__gte=horizon) if horizon else self.entries

    def what_was_asked(self, is_rescue: bool) -> Account:
        tasks = self.tasks()
        others = requests.in_entries(self.entries).exclude(pk__in=[task.entry for task in tasks])
        latest = [requests.quote_of(entry) for entry in others.reverse()[:MOST_REQUESTS]]
        since = max(filter(None, [self.since, self.work_began]), default=None)
        asked = [*reversed(latest), *heard.unwritten(self.agent, since, self.session.pk)]
        requests.attribute(self.agent, [*tasks, *asked])
        for task in tasks:
            if self.since and task.at < self.since:
                task.remarks.append("older than a snapshot, and perhaps long done")
        asked = without_repeats(asked)
        self.add_questions(asked)
        return Account(
            is_rescue,
            follows_snapshot=self.since is not None,
            tasks=tasks,
            requests=asked,
            unread_requests=others[MOST_REQUESTS:].count() if len(latest) == MOST_REQUESTS else 0,
        )

    def tasks(self) -> list[Quote]:
        """The first request of all, and the first since a person last made a fresh start."""
        asked = requests.in_entries(self.history)
        first = asked.first()
        if not first:
            return []
        task = requests.quote_of(first)
        task.remarks.append("the task that began the work")

        fresh_start = self.sessions.filter(cause__in=FRESH_STARTS).last()
        if not fresh_start or fresh_start.pk <= first.session_id:
            return [task]
        first_since = asked.filter(at__gte=fresh_start.created_at).first()
        if not first_since or first_since == first:
            return [task]
        newer_task = requests.quote_of(first_since)
        newer_task.remarks.append("the first request of a new conversation, perhaps other work")
        return [task, newer_task]

    def add_questions(self, asked: list[Quote]) -> None:
        said = self.history.filter(subagent="", kind__in=(Kind.PROMPT, Kind.ANSWER))
        short = [quote for quote in asked if len(quote.text) <= SHORT_REPLY]
        for quote in short[-MOST_QUESTIONS:]:
            before = said.filter(at__lt=quote.at).last()
            if before and before.kind == Kind.ANSWER:
                quote.question = closing_question(before.text)

    def fate_of(self, last_request: Quote) -> list[str]:
        """A remark, if its turn did not end with an answer."""
        unanswered = ["not yet answered in full"]
        if last_request.entry is None:
            return unanswered
        following = self.entries.filter(subagent="", at__gte=last_request.at)
        if following.filter(kind=Kind.PROMPT).count() != 1:
            return []  # a later prompt of ours, or a snapshot, has followed it
        last_act = following.filter(kind__in=(Kind.PROMPT, Kind.ANSWER, Kind.TOOL)).last()
        assert last_act
        notices = following.filter(kind=Kind.NOTICE, at__gte=last_act.at)
        if any(notice.text.lstrip().startswith(INTERRUPTIONS) for notice in notices):
            return ["which a person interrupted, so ask before you go on with it"]
        return [] if last_act.kind == Kind.ANSWER else unanswered

    def plan(self) -> list[Task]:
        """One that was last touched before the snapshot is older than the snapshot's own."""
        if not self.entries.filter(plan__isnull=False, subagent="").exists():
            return []
        plan = log.plan_in(self.history)
        return [Task(one_line(task.text, LONGEST_LINE), one_line(task.status)) for task in plan]

    def last_answer(self) -> Quote | None:
        entry = self.entries.filter(subagent="", kind=Kind.ANSWER).last()
        return requests.quote_of(entry) if entry else None

    @cached_property
    def failed_calls(self) -> set[str]:
        failures = self.latest_entries.filter(kind=Kind.RESULT, failed=True).reverse()
        return set(failures.values_list("call_id", flat=True)[:MOST_CALLS])

    def edited_files(self) -> list[str]:
        """A subagent's edits are in the worktree too. The files that we ask for are no work."""
        calls = self.latest_entries.filter(edits__isnull=False).only("agent", "call_id", "edits")
        paths = [
            self.in_worktree(edit.path)
            for call in calls.reverse()[:MOST_CALLS]
            if call.call_id not in self.failed_calls
            for edit in call.file_edits
        ]
        return [path for path in dict.fromkeys(paths) if path and ".fleet/" not in path]

    def in_worktree(self, path: str) -> str:
        return path.removeprefix(f"{self.agent.worktree}/") if self.agent.worktree else path

    def failed_commands(self) -> list[str]:
        """Those whose last run failed. What they printed is nobody's instruction, and stays out."""
        calls = self.latest_entries.filter(kind=Kind.TOOL, subagent="").exclude(command="")
        last_runs: dict[str, str] = {}
        for command, call_id in calls.reverse().values_list("command", "call_id")[:MOST_CALLS]:
            last_runs.setdefault(command, call_id)
        return [command for command, call_id in last_runs.items() if call_id in self.failed_calls]


def without_repeats(quotes: list[Quote]) -> list[Quote]:
    """Of a run of the same words from the same person, the last stands for all."""
    kept = []
    for _, same in groupby(quotes, key=lambda quote: (quote.author, quote.text)):
        run = list(same)
        if len(run) > 1:
            run[-1].remarks.append(f"{len(run)} times in a row")
        kept.append(run[-1])
    return kept
