"""What coordinators add: a review, open questions, and a comparison of two snapshots."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet

from fleet.access import Caller
from fleet.models import Agent, Session
from handoffs.formats.document import Document
from handoffs.models import Question, Snapshot

MOST_QUESTIONS = 100
MOST_DIFF_LINES = 2000


def mark_reviewed(caller: Caller, session: Session, reviewed: bool) -> None:
    session.change(reviewed_by=caller.name if reviewed else "")


def replace_questions(agent: Agent, snapshot: Snapshot) -> None:
    """A question stays open while the latest snapshot asks it and nobody has answered."""
    asked = list(dict.fromkeys(snapshot.document.questions))[:MOST_QUESTIONS]
    agent.questions.filter(is_open=True).exclude(text__in=asked).update(is_open=False)
    # An answer that no briefing has carried yet cannot be known to the agent.
    answer_is_on_its_way = Q(answer__isnull=False, answer__briefed_in=None)
    standing = agent.questions.filter(Q(is_open=True) | answer_is_on_its_way, text__in=asked)
    known = set(standing.values_list("text", flat=True))
    Question.objects.bulk_create(
        Question(agent=agent, snapshot=snapshot, text=text) for text in asked if text not in known
    )


def open_questions() -> QuerySet[Question]:
    rows = Question.objects.filter(is_open=True, agent__retired_at=None)
    return rows.select_related("agent").order_by("agent__name", "pk")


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
    topics = {}
    for number, part in sorted(document.parts.items()):
        own_title = structure.sections[number - 1].title.split(" — ")[0]
        topics[shared.get(number, own_title)] = part.text
    return topics or {"Text": document.text}


def compare(older: Snapshot, newer: Snapshot) -> Iterator[Comparison]:
    before = by_topic(older.document)
    after = by_topic(newer.document)
    for title in after | before:
        old = before.get(title, "").splitlines()
        new = after.get(title, "").splitlines()
        yield Comparison(title, changed=old != new, lines=marked_lines(old, new))


def marked_lines(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    if len(old) + len(new) > MOST_DIFF_LINES:  # matching is quadratic
        return marked("removed", old) + marked("added", new)
    lines = []
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    for step, old_start, old_end, new_start, new_end in steps:
        if step == "equal":
            lines += marked("same", old[old_start:old_end])
        else:
            lines += marked("removed", old[old_start:old_end])
            lines += marked("added", new[new_start:new_end])
    return lines


def marked(mark: str, lines: list[str]) -> list[tuple[str, str]]:
    return [(mark, line) for line in lines]
