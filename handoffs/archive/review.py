"""What coordinators add: notes, answers, and a comparison of two snapshots."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Session
from handoffs.formats.document import Document
from handoffs.memory.limits import checked
from handoffs.models import Note, Question, Snapshot

MOST_QUESTIONS = 100
MOST_DIFF_LINES = 2000


def add_note(
    caller: Caller, agent: Agent, text: str, for_briefing: bool, session: Session | None = None
) -> Note:
    return agent.notes.create(
        session=session or agent.session,
        author=caller.name,
        text=checked(text),
        for_briefing=for_briefing,
    )


def mark_reviewed(caller: Caller, session: Session, reviewed: bool) -> None:
    session.change(reviewed_by=caller.name if reviewed else "")


def replace_questions(agent: Agent, snapshot: Snapshot) -> None:
    """A question stays open while the latest snapshot asks it and nobody has answered."""
    asked = list(dict.fromkeys(snapshot.document.questions))[:MOST_QUESTIONS]
    agent.questions.filter(is_open=True).exclude(text__in=asked).update(is_open=False)
    if not asked:
        return
    # An answer that no briefing has carried yet cannot be known to the agent.
    known = agent.questions.filter(text__in=asked).exclude(is_open=False, answer=None)
    known = known.filter(answer__briefed_in=None)
    new = [text for text in asked if text not in {question.text for question in known}]
    Question.objects.bulk_create(Question(agent=agent, snapshot=snapshot, text=t) for t in new)


def open_questions() -> QuerySet[Question]:
    rows = Question.objects.filter(is_open=True, agent__retired_at=None)
    return rows.select_related("agent").order_by("agent__name", "pk")


@transaction.atomic
def answer(caller: Caller, question: Question, text: str) -> None:
    note = add_note(caller, question.agent, text, for_briefing=True)
    if not question.change({"answer": None}, answer=note, is_open=False):
        raise Problem("already-answered", "Someone answered first. Add a note instead.", 409)


class Comparison(NamedTuple):
    title: str
    changed: bool
    lines: list[tuple[str, str]]  # "same", "added" or "removed", and the line


def by_topic(document: Document) -> dict[str, str]:
    """Sections under names that the standard and the extended form share, where they do."""
    structure = document.structure
    shared = {
        structure.big_picture: "Big picture",
        structure.questions: "Questions",
        structure.resume_plan: "Resume plan",
    }
    return {
        shared.get(number) or structure.sections[number - 1].title.split(" — ")[0]: part.text
        for number, part in sorted(document.parts.items())
    } or {"Text": document.text}


def compare(older: Snapshot, newer: Snapshot) -> Iterator[Comparison]:
    before, after = by_topic(older.document), by_topic(newer.document)
    for title in after | before:
        old, new = before.get(title, "").splitlines(), after.get(title, "").splitlines()
        steps = [("replace", 0, len(old), 0, len(new))]
        if len(old) + len(new) <= MOST_DIFF_LINES:  # matching is quadratic
            steps = list(difflib.SequenceMatcher(None, old, new).get_opcodes())
        lines: list[tuple[str, str]] = []
        for kind, old_start, old_end, new_start, new_end in steps:
            same = kind == "equal"
            lines += [("same" if same else "removed", line) for line in old[old_start:old_end]]
            lines += [] if same else [("added", line) for line in new[new_start:new_end]]
        yield Comparison(title, old != new, lines)
