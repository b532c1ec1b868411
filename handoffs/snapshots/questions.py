"""What agents ask the owner. A question is open until it is answered, dismissed or dropped."""

from django.db.models import Q, QuerySet

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs.models import Question, Snapshot

MOST_QUESTIONS = 100


def open_questions() -> QuerySet[Question]:
    """Those that need a person. Whatever counts or shows them starts here."""
    rows = Question.objects.filter(is_open=True, agent__retired_at=None)
    return rows.select_related("agent__binding").order_by("agent__name", "pk")


def replace_questions(agent: Agent, snapshot: Snapshot) -> None:
    """Open those that the agent's latest snapshot asks, and close those that it has dropped."""
    asked = list(dict.fromkeys(snapshot.document.questions))[:MOST_QUESTIONS]
    dropped = agent.questions.filter(is_open=True).exclude(text__in=asked)
    if snapshot.author:  # only the agent knows what it no longer needs to ask
        dropped = dropped.exclude(snapshot__author="")
    dropped.update(is_open=False)
    if not asked:
        return

    # An answer that no briefing has carried yet cannot be known to the agent.
    answer_is_on_its_way = Q(answer__isnull=False, answer__briefed_in=None)
    needs_no_asking = Q(is_open=True) | answer_is_on_its_way | ~Q(dismissed_by="")
    standing = agent.questions.filter(needs_no_asking, text__in=asked)
    known = set(standing.values_list("text", flat=True))
    Question.objects.bulk_create(
        Question(agent=agent, snapshot=snapshot, text=text) for text in asked if text not in known
    )


def dismiss(caller: Caller, question: Question) -> None:
    """It stays closed though later snapshots repeat it. The agent is told nothing."""
    if not question.change({"is_open": True}, is_open=False, dismissed_by=caller.name):
        raise Problem("already-answered", f"Question {question.pk} is no longer open.", 409)
    caller.audit("dismiss question", question.agent, f"question {question.pk}")
