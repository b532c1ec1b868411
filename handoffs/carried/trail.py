"""What an agent did and where its last turn stopped, folded from its entries in bounded memory."""

import re
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Protocol, TypeVar

from fleet.terminal.pasting import SIGNATURE
from fleet.terminal.transcripts.entries import Edit, Kind, PlanItem
from fleet.text import one_line
from handoffs.carried import names
from handoffs.carried.names import Sort
from handoffs.carried.words import ENDS_A_CONTEXT, Spoken, is_said, shortened
from handoffs.carried.working_set import WorkingSet

ANSWER_BYTES = 2_000
LONGEST_LINE = 200
LONGEST_QUESTION = 300
MOST_CLOSING_LINES = 24
MOST_OPEN_CALLS = 12
MOST_EDITS = 20  # of one call
MOST_EDITS_SINCE = 3  # the last answer
MOST_FAILED = 5
MOST_PLAN_ITEMS = 40
FAILURE_LASTS = 30  # tool calls
SEARCHED = 16_000  # characters of a text, for names
# How the runtimes note that a person stopped a turn
INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>", "Request cancelled")
GIT = re.compile(r"\b(?:git|gh|jj) ")
MARKS = "?？؟\u037e՞፧"  # with the Arabic, Greek, Armenian and Ethiopic ones
QUESTION_MARK = re.compile(rf"\?[*_)\"”]{{0,3}}(?:\s|$)|[{MARKS[1:]}]|[α-ωά-ώ];$")
# It needs an answer, and says so without a mark. "Let me know if" only offers more.
NEEDS_AN_ANSWER = re.compile(
    r"(?i)\bI(?: am|['’]m) (?:\w+ )?(?:blocked|stuck)\b|^\W{0,4}blocked\W{0,2}:"
    r"|\b(?:let me know|tell me) (?:which|what|whether|how you|where|when|your)\b"
    r"|\bplease (?:confirm|choose|pick|clarify|advise|decide|specify|provide|approve)\b"
    r"|\b(?:I need|(?:waiting (?:for|on)|awaiting)) (?:you to|your)\b"
    r"|\bI (?:cannot|can['’]t) (?:proceed|continue|go on)\b"
)
LIST_ITEM = re.compile(r"\s*(?:[-*•] |\*{0,2}\w{1,2}[.)])")
ADDRESSED = re.compile(r"(?i)\b(?:you|your|me|which|blocked|please|shall|should (?:I|we))\b")

TAKERS_PROMPT = re.compile(rf"\s*{re.escape(SIGNATURE)} Transfer (\d{{1,15}}) hands you ")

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
        self.calls_since_answer: int = stored.get("calls_since_answer", 0)
        self.edits_since_answer: list[str] = stored.get("edits_since_answer", [])
        # Lists are stored, since a database need not keep the order of a JSON object.
        self.plan = {id: PlanItem(text, status) for id, text, status in stored.get("plan", [])}
        self.failures: dict[str, int] = dict(stored.get("failures", []))  # with the call's number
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
            "calls_since_answer": self.calls_since_answer,
            "edits_since_answer": self.edits_since_answer,
            "plan": [[id, item.text, item.status] for id, item in self.plan.items()],
            "failures": [list(failure) for failure in self.failures.items()],
            "open_calls": [[id, *call] for id, call in self.open_calls.items()],
        }

    @property
    def is_interrupted(self) -> bool:
        return self.turn == Turn.INTERRUPTED

    @property
    def failed(self) -> list[str]:
        """The commands that failed lately, the latest first. An old failure would pass for a present one."""
        since = self.working_set.calls - FAILURE_LASTS
        return [command for command, call in reversed(self.failures.items()) if call > since]

    def take_in(self, entry: Step) -> None:
        if entry.kind == Kind.TOOL:
            self.note_call(entry)
        elif entry.kind == Kind.RESULT:
            self.note_result(entry)
        if entry.subagent:  # its edits are in the worktree too, but its words are to the agent
            return
        if entry.plan is not None:
            self.note_plan(entry.plan)
        if is_said(entry) and not ENDS_A_CONTEXT.match(entry.text):
            self.note_names(entry.text)
            self.turn, self.is_our_turn = Turn.UNANSWERED, False
            self.question, self.is_answer_stale = "", True
        elif entry.kind == Kind.PROMPT and TAKERS_PROMPT.match(entry.text):  # other work begins
            self.turn, self.is_our_turn, self.question, self.answer = Turn.UNANSWERED, False, "", ""
            self.answered_at = None
        elif entry.kind == Kind.PROMPT:
            self.is_our_turn = True
        elif entry.kind == Kind.ANSWER:
            self.note_answer(entry)
        elif is_interruption(entry) and not self.is_our_turn:
            self.turn, self.question = Turn.INTERRUPTED, ""

    def note_answer(self, entry: Step) -> None:
        """What it tells us, as that its snapshot is saved, settles nothing with a person."""
        self.note_names(entry.text)
        if self.is_our_turn and (self.question or self.is_interrupted):
            return
        self.answer, self.answered_at = shortened(entry.text.strip(), ANSWER_BYTES), entry.at
        self.question, self.is_answer_stale = closing_question(entry.text), False
        self.calls_since_answer, self.edits_since_answer = 0, []
        leads_into_a_call = self.answer.endswith((":", "："))
        self.turn = Turn.UNANSWERED if leads_into_a_call else Turn.ANSWERED

    def note_call(self, entry: Step) -> None:
        working_set = self.working_set
        edited = (names.as_path(edit.path, self.folder) for edit in entry.edits[:MOST_EDITS])
        paths = [path for path in dict.fromkeys(edited) if path]
        if not entry.subagent:
            working_set.calls += 1
            self.calls_since_answer += 1
            edited_since = dict.fromkeys([*self.edits_since_answer, *paths])
            self.edits_since_answer = list(edited_since)[-MOST_EDITS_SINCE:]
            if paths or not self.is_our_turn:
                self.turn, self.question, self.is_our_turn = Turn.UNANSWERED, "", False
        if entry.edits:
            working_set.note([(Sort.FILE, path) for path in paths], is_exact=True)
            for path in paths:
                working_set.count_change(path, 1)
        elif entry.plan is None:
            self.note_names(entry.text)
        command = "" if entry.subagent else entry.command[:SEARCHED]
        if command:
            working_set.note(names.tests_in(command) + names.branches_in(command))
        if command or paths:
            call = (one_line(command[: 4 * LONGEST_LINE], LONGEST_LINE), paths)
            remember(self.open_calls, entry.call_id, call, MOST_OPEN_CALLS)

    def note_result(self, entry: Step) -> None:
        """A call stays open after a result that is good, since a runtime may report its failure later."""
        command, paths = self.open_calls.get(entry.call_id, ("", []))
        if entry.failed:
            self.open_calls.pop(entry.call_id, None)
            for path in paths:
                self.working_set.count_change(path, -1)
            if command and ".fleet/" not in command:
                remember(self.failures, command, self.working_set.calls, MOST_FAILED)
        elif command and self.failures:
            tests = names.tests_in(command)
            for failed in list(self.failures):
                if failed == command or (tests and tests == names.tests_in(failed)):
                    del self.failures[failed]
        if paths or entry.subagent:
            return
        text = entry.text[:SEARCHED]
        found = names.files_and_links_in(text, self.folder, names.WITH_A_SLASH)
        is_from_git = bool(GIT.search(command))
        # But for one that git prints alone, as of a new pull request, a link is a stranger's choice.
        if not is_from_git or len(text) > LONGEST_LINE:
            found = [name for name in found if name[0] != Sort.LINK]
        if is_from_git:
            found += names.commits_in(text) + names.branches_in(text)
        self.working_set.note(found, 1 / (1 + len(found)))

    def note_names(self, text: str) -> None:
        """The names in one text share one use, so a long listing outranks nothing."""
        text = text[:SEARCHED]
        found = names.files_and_links_in(text, self.folder)
        if "commit" in text.lower() or GIT.search(text):
            found += names.commits_in(text)
        self.working_set.note(found, 1 / max(1, len(found)))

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
    """The question on which an answer ends, with the choices that go with it, if there is one.

    Code may follow it, and one more paragraph if the question is plainly put to the reader.
    """
    ending = answer[-SEARCHED:]
    prose = "\n".join(ending.split("```")[::-2][::-1])
    lines = [line for line in prose.splitlines() if line.strip()][-MOST_CLOSING_LINES:]
    paragraphs = 0  # after the question
    for start in reversed(range(len(lines))):
        line = lines[start]
        if asks(line) and (not paragraphs or ADDRESSED.search(line)):
            break
        paragraphs += not (LIST_ITEM.match(line) or line.startswith("  "))
        if paragraphs > 1 or line.startswith("#"):
            return ""
    else:
        return ""
    while start > 0 and LIST_ITEM.match(lines[start]):
        start -= 1
    question = one_line(" ".join(lines[start:]), SEARCHED)
    if len(question) <= LONGEST_QUESTION:
        return question
    asked = max(map(question.rfind, MARKS)) + 1 or len(question)
    if asked <= LONGEST_QUESTION:
        return one_line(question, LONGEST_QUESTION)
    return f"…{question[asked + 1 - LONGEST_QUESTION : asked]}"


def asks(line: str) -> bool:
    """A mark in code, in a heading or early in a long paragraph asks the reader nothing."""
    prose = "".join(line.split("`")[::2])[-LONGEST_LINE:]
    found = QUESTION_MARK.search(prose) or NEEDS_AN_ANSWER.search("".join(prose.split('"')[::2]))
    return bool(found) and not line.startswith(("#", "|", ">"))


def remember(latest: dict[str, Value], key: str, value: Value, most: int) -> None:
    """As the newest, in a dict that forgets its oldest."""
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
