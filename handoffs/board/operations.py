from datetime import datetime
from typing import Annotated, Any

from django.db.models import Q
from ninja import Field, Schema

from fleet import agents, clock
from fleet.attention import doctor, needs
from fleet.attention.needs import Need
from fleet.attention.operations import CheckOut
from fleet.quota import showing
from fleet.quota.showing import AccountQuota
from fleet.text import moments
from fleet.web.api import PEOPLE, Page, Paging, page_of
from fleet.web.declaring import OnlyOf, operation
from handoffs import queue
from handoffs.board import activity
from handoffs.board.activity import Activity
from handoffs.board.stops import OpenQuestions, SettledStop, questions_of, settled_since
from handoffs.models import Task


class NeedOut(Schema):
    kind: str = Field(description="An episode's kind, or else `worker` or `socket`")
    agents: list[str]
    since: datetime | None
    detail: str
    outlook: str = Field(description="What recovery does next, or why it does nothing")
    resets_at: datetime | None
    next_try_at: datetime | None
    url: str = Field(description="Where it is settled")
    questions: OpenQuestions

    @staticmethod
    def resolve_agents(need: Need) -> list[str]:
        return [agent.name for agent in need.agents]

    @staticmethod
    def resolve_questions(need: Need) -> OpenQuestions:
        return questions_of(need)


class FleetStatus(Page[Activity]):
    since: datetime
    needs: list[NeedOut] = Field(description="The most pressing first")
    doubt: str = Field(description="Why `needs` may lack something, if it may")
    advice: list[CheckOut] = Field(description="Settings that leave agents unprotected at night")
    accounts: list[AccountQuota] = Field(description="Those that have an open window of quota")
    tasks_queued: int
    tasks_to_review: int = Field(description="Those that are finished, and not accepted")
    settled: list[SettledStop] = Field(description="The latest stops that are over")
    settled_earlier: int = Field(description="How many episodes that list leaves out")


@operation("GET /status", PEOPLE, FleetStatus)
def show_status(
    paging: Paging,
    since: Annotated[str, f"Such as {moments.EXAMPLES}"] = activity.DEFAULT_SINCE,
    tz: Annotated[str, "The zone of `since`, such as Europe/Berlin or +01:00"] = "UTC",
    agent: OnlyOf = "",
) -> dict[str, Any]:
    """What needs a person, and then each agent's last words, idle time, commits and cost."""
    start = moments.past_moment(since, clock.now().astimezone(moments.zone_named(tz)))
    whose = agents.find(agent) if agent else None
    chosen = Q(pk=whose.pk) if whose else Q(retired_at=None)
    page = page_of(activity.in_teams().filter(chosen), paging)
    settled = settled_since(start, whose)
    return {
        "since": start,
        "needs": needs.present(whose),
        "doubt": needs.doubt(),
        "advice": list(doctor.advice()),
        "accounts": showing.present(whose),
        "tasks_queued": (queue.open_to(whose) if whose else queue.queued()).count(),
        "tasks_to_review": (whose.tasks if whose else Task.objects)
        .filter(state=Task.State.FINISHED)
        .count(),
        "settled": settled.latest,
        "settled_earlier": settled.earlier,
        "items": [row.activity for row in activity.sheet_for(page["items"], start).rows],
        "next_page": page["next_page"],
    }
