"""The questions behind a need. An episode quotes none, since its words leave in alerts."""

from django.utils.text import Truncator
from pydantic import BaseModel, Field

from fleet.attention.needs import Need
from fleet.models import Episode
from fleet.text import tree
from handoffs.models import Question

LISTED = 4
LONGEST = 200


class Asked(BaseModel):
    agent: str
    text: str = Field(description=f"Without Markdown, and cut after {LONGEST} characters")


class OpenQuestions(BaseModel):
    oldest: list[Asked] = []
    more: int = 0


def questions_of(need: Need) -> OpenQuestions:
    if need.kind != Episode.Kind.QUESTION:
        return OpenQuestions()
    questions = Question.objects.filter(agent__in=need.agents, is_open=True).order_by("pk")
    oldest = [
        Asked(agent=agent, text=Truncator(tree.plain(text[: 3 * LONGEST])).chars(LONGEST))
        for agent, text in questions.values_list("agent__name", "text")[:LISTED]
    ]
    return OpenQuestions(oldest=oldest, more=max(questions.count() - LISTED, 0))
