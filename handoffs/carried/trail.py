"""What an agent did and where its last turn stopped, folded from its entries in bounded memory."""

import re
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Protocol, TypeVar

from fleet.terminal.transcripts.entries import Edit, Kind, PlanItem
from fleet.text import one_line
from handoffs.carried import names
from handoffs.carried.names import Sort
from handoffs.carried.words import Spoken, is_said, shortened
from handoffs.carried.working_set import WorkingSet

ANSWER_BYTES = 2_000
LONGEST_LINE = 200
LONGEST_QUESTION = 300
MOST_OPEN_CALLS = 20
MOST_EDITS = 20  # of one call
MOST_FAILED = 5
MOST_PLAN_ITEMS = 40
SEARCHED = 4_000  # characters of a text, for names
# How the runtimes note that a person stopped a turn
INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>", "Request cancelled")
# What one use of a name is worth. Those in a tool's output share theirs.
CHANGED, CALLED, SPOKEN, PRINTED = 1.0, 1.0, 1.0, 1.0
GIT = re.compile(r"\b(?:git|gh|jj) ")
QUESTION_MARK = re.compile(r"[?？][*_)\"”]{0,3}(?:\s|$)|？")
LIST_ITEM = re.compile(r"\s*(?:[-*•]|\*{0,2}\w{1,2}[.)]|\*\*)")

Value = TypeVar("Value")


class Step(Spoken, Protocol):
    """An entry, with what it says of a call or a result."""

    @property
    def call_id(self) -> str: ...
    @property
    def command(self) -> str: ...
    @property
    def edits(self) -> Sequence[Edit]: ...
    @property
    def plan(self) -> Sequence[PlanItem] | None: ...
    @property
    def failed(self) -> bool: ...


class Turn(StrEnum):
    """How far the turn of the last request got."""

    NONE = ""
    UNANSWERED = "unanswered"
    INTERRUPTED = "interrupted"
    ANSWERED = "answered"


class Trail:
    """Give it each entry once, in order, with its secrets masked. Leave out those that were rewound."""

    def __init__(self, folder: str, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.folder = folder.rstrip("/")
        self.working_set = WorkingSet(stored.get("working_set"))
        self.turn = Turn(stored.get("turn", ""))
        self.is_our_turn: bool = stored.get("is_our_turn", False)  # no person began it
        self.question: str = stored.get("question", "")
        self.answer: str = stored.get("answer", "")
        self.answered_at = datetime.fromisoformat(stored["answered_at"]) if self.answer else None
        self.is_answer_stale: bool = stored.get("is_answer_stale", False)  # someone spoke since
        # Lists are stored, since a database need not keep the order of a JSON object.
        self.plan = {id: PlanItem(text, status) for id, text, status in stored.get("plan", [])}
        self.failed: dict[str, None] = dict.fromkeys(stored.get("failed", []))
        self.open_calls: dict[str, tuple[str, list[str]]] = {
            id: (command, paths) for id, command, paths in stored.get("open_calls", [])
        }

    def stored(self) -> dict[str, Any]:
        return {
            "working_set": self.working_set.stored(),
            "turn": self.turn.value,
            "is_our_turn": self.is_our_turn,
            "question": self.question,
            "answer": self.answer,
            "answered_at": self.answered_at and self.answered_at.isoformat(),
            "is_answer_stale": self.is_answer_stale,
            "plan": [[id, item.text, item.status] for id, item in self.plan.items()],
            "failed": list(self.failed),
            "open_calls": [[id, *call] for id, call in self.open_calls.items()],
        }

    @property
    def is_unanswered(self) -> bool:
        return self.turn == Turn.UNANSWERED

    @property
    def is_interrupted(self) -> bool:
        return self.turn == Turn.INTERRUPTED

    def take_in(self, entry: Step) -> None:
        if entry.kind == Kind.TOOL:
            self.note_call(entry)
        elif entry.kind == Kind.RESULT:
            self.note_result(entry)
        if entry.subagent:  # its edits are in the worktree too, but its words are to the agent
            return
        if entry.plan is not None:
            self.note_plan(entry.plan)
        if is_said(entry):
            self.note_names(entry.text, SPOKEN)
            self.turn, self.is_our_turn = Turn.UNANSWERED, False
            self.question, self.is_answer_stale = "", True
        elif entry.kind == Kind.PROMPT:
            self.is_our_turn = True
        elif entry.kind == Kind.ANSWER:
            self.note_answer(entry)
        elif is_interruption(entry) and not self.is_our_turn:
            self.turn, self.question = Turn.INTERRUPTED, ""

    def note_answer(self, entry: Step) -> None:
        """What it tells us, as that its snapshot is saved, settles nothing with a person."""
        self.note_names(entry.text, SPOKEN)
        if self.is_our_turn and (self.question or self.is_interrupted):
            return
        self.answer, self.answered_at = shortened(entry.text.strip(), ANSWER_BYTES), entry.at
        self.question, self.is_answer_stale = closing_question(entry.text), False
        self.turn = Turn.ANSWERED

    def note_call(self, entry: Step) -> None:
        working_set = self.working_set
        paths = [names.within(self.folder, edit.path) for edit in entry.edits[:MOST_EDITS]]
        paths = [one_line(path, LONGEST_LINE) for path in dict.fromkeys(paths) if path]
        paths = list(filter(names.is_work, paths))
        if not entry.subagent:
            working_set.calls += 1
            if paths or not self.is_our_turn:
                self.turn, self.question, self.is_our_turn = Turn.UNANSWERED, "", False
        if entry.edits:
            working_set.note([(Sort.FILE, path) for path in paths], CHANGED)
            for path in paths:
                working_set.count_change(path, 1)
        elif entry.plan is None:
            self.note_names(entry.text, CALLED)
        command = "" if entry.subagent else entry.command[:SEARCHED]
        if command:
            working_set.note([*names.tests_in(command), *names.branches_in(command)], CALLED)
        if command or paths:
            call = (one_line(command, LONGEST_LINE), paths)
            remember(self.open_calls, entry.call_id, call, MOST_OPEN_CALLS)

    def note_result(self, entry: Step) -> None:
        command, paths = self.open_calls.get(entry.call_id, ("", []))
        self.failed.pop(command, None)
        if entry.failed:
            self.open_calls.pop(entry.call_id, None)
            for path in paths:
                self.working_set.count_change(path, -1)
            if command and ".fleet/" not in command:
                remember(self.failed, command, None, MOST_FAILED)
        if paths or entry.subagent:
            return
        text = entry.text[:SEARCHED]
        is_from_git = bool(GIT.search(command))
        found = list(names.names_in(text, self.folder, is_from_git))
        if is_from_git:
            found += names.branches_in(text)
        else:  # a link in a page or a file is a stranger's choice
            found = [name for name in found if name[0] != Sort.LINK]
        self.working_set.note(found, PRINTED / (1 + len(found)))

    def note_names(self, text: str, weight: float) -> None:
        text = text[:SEARCHED]
        with_commits = "commit" in text.lower() or bool(GIT.search(text))
        self.working_set.note(names.names_in(text, self.folder, with_commits), weight)

    def note_plan(self, items: Sequence[PlanItem]) -> None:
        """An item with an id changes that one. Otherwise the items are the whole plan."""
        if not any(item.id for item in items):
            self.plan = {}
        for number, item in enumerate(items):
            id = item.id or f"item {number}"
            before = self.plan.get(id, item)
            text = one_line((item.text or before.text)[:SEARCHED], LONGEST_LINE)
            status = one_line(item.status or before.status, 20)
            if status in ("deleted", "proposed") or not text:
                self.plan.pop(id, None)
                continue
            self.plan[id] = PlanItem(text, status)
            if len(self.plan) > MOST_PLAN_ITEMS:
                done = (id for id, item in self.plan.items() if item.status == "completed")
                del self.plan[next(done, id)]


def is_interruption(entry: Step) -> bool:
    return entry.kind == Kind.NOTICE and entry.text.lstrip().startswith(INTERRUPTIONS)


def closing_question(answer: str) -> str:
    """The question on which an answer ends, with the choices that follow it, if there is one."""
    lines = [line for line in answer[-SEARCHED:].splitlines() if line.strip()]
    start = len(lines) - 1
    while start > 0 and not asks(lines[start]) and LIST_ITEM.match(lines[start]):
        start -= 1
    if start < 0 or not asks(lines[start]):
        return ""
    ending = one_line(" ".join(lines[start:]), SEARCHED)
    if len(ending) <= LONGEST_QUESTION:
        return ending
    if start < len(lines) - 1:
        return one_line(ending, LONGEST_QUESTION)
    return f"…{ending[1 - LONGEST_QUESTION :]}"


def asks(line: str) -> bool:
    """A mark in code, or in the middle of a long paragraph, asks the reader nothing."""
    prose = "".join(line.split("`")[::2])
    return not line.startswith(("#", "|", ">")) and bool(
        QUESTION_MARK.search(prose[-LONGEST_LINE:])
    )


def remember(latest: dict[str, Value], key: str, value: Value, most: int) -> None:
    """As the newest, in a dict that forgets its oldest."""
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
