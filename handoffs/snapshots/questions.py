"""What agents ask the owner. A question is open until it is answered, dismissed or settled."""

import re

from django.db.models import Q, QuerySet

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs.models import Question, Snapshot

MOST_QUESTIONS = 100
SETTLED_ON_A_PAGE = 20
MARKS = re.compile(r"[*`]")
OWN_ID = re.compile(r"(?i)^\W{0,3}(?:still open\W{1,3})?(?:question #?\d{1,9}\W{1,4})?")


def open_questions() -> QuerySet[Question]:
    """Those that need a person. Whatever counts or shows them starts here."""
    rows = Question.objects.filter(is_open=True, agent__retired_at=None)
    return rows.select_related("agent__binding").order_by("agent__name", "pk")


def settled_questions() -> QuerySet[Question]:
    """The latest to be asked first."""
    by_someone = Q(answer__isnull=False) | ~Q(dismissed_by="")
    return Question.objects.filter(by_someone, agent__retired_at=None).order_by("-pk")


def settled_page_of(question: Question) -> int:
    return settled_questions().filter(pk__gt=question.pk).count() // SETTLED_ON_A_PAGE + 1


def take_from(agent: Agent, snapshot: Snapshot) -> None:
    """Close those that it settles by their ids, and open its new ones. Silence closes nothing."""
    if settled := snapshot.document.settled_questions:
        closing = agent.questions.filter(is_open=True, pk__in=settled)
        closing.update(is_open=False, dismissed_by=snapshot.author or agent.name)
    asked = {gist_of(text): text for text in snapshot.document.questions[:MOST_QUESTIONS]}
    if not asked:
        return

    # An answer that no briefing has carried yet cannot be known to the agent.
    answer_is_on_its_way = Q(answer__isnull=False, answer__briefed_in=None)
    dismissed_by_a_person = ~Q(dismissed_by__in=["", agent.name])
    standing = agent.questions.filter(
        Q(is_open=True) | answer_is_on_its_way | dismissed_by_a_person
    )
    repeated = set(map(gist_of, standing.values_list("text", flat=True)))
    Question.objects.bulk_create(
        Question(agent=agent, snapshot=snapshot, text=text)
        for gist, text in asked.items()
        if gist not in repeated
    )


def gist_of(text: str) -> str:
    """What stays when an agent repeats a question with its id, or with other Markdown."""
    return " ".join(OWN_ID.sub("", MARKS.sub("", text)).casefold().split())


def dismiss(caller: Caller, question: Question) -> None:
    """It stays closed though later snapshots repeat it. The agent is told nothing."""
    if not question.change({"is_open": True}, is_open=False, dismissed_by=caller.name):
        raise Problem("already-answered", f"Question {question.pk} is no longer open.", 409)
    caller.audit("dismiss question", question.agent, f"question {question.pk}")
