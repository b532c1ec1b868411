from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from fleet import agents, clock, moments, needs
from fleet.api.base import PEOPLE, Name, Page, Paged, Request, page_of
from fleet.inputs import Input
from fleet.needs import Need
from handoffs.status import activity
from handoffs.status.activity import Activity

router = Router()
MOST_SETTLED = 20


class StatusQuery(Input):
    since: str = Field(activity.DEFAULT_SINCE, description=f"Such as {moments.EXAMPLES}")
    tz: str = Field("UTC", description="The zone of `since`, such as Europe/Berlin or +01:00")
    agent: Name = ""


class NeedOut(Schema):
    kind: str = Field(description="An episode's kind, or else `worker` or `socket`")
    agents: list[str]
    since: datetime | None
    detail: str
    outlook: str = Field(description="What recovery does next, or why it does nothing")
    resets_at: datetime | None
    next_try_at: datetime | None
    url: str = Field(description="Where it is settled")

    @staticmethod
    def resolve_agents(need: Need) -> list[str]:
        return [agent.name for agent in need.agents]


class SettledStop(Schema):
    agent: str = Field(alias="agent.name")
    kind: str
    since: datetime
    resolved_at: datetime
    resolution: str


class FleetStatus(Page[Activity]):
    since: datetime
    needs: list[NeedOut] = Field(description="The most pressing first")
    doubt: str = Field(description="Why `needs` may lack something, if it may")
    settled: list[SettledStop] = Field(description=f"The latest {MOST_SETTLED} stops that are over")
    settled_count: int


@router.get("/status", auth=PEOPLE, response=FleetStatus)
def show_status(request: Request, query: Query[StatusQuery], paging: Paged) -> dict[str, Any]:
    """What needs a person, and then each agent's last words, idle time, commits and cost."""
    now = clock.now().astimezone(moments.zone_named(query.tz))
    since = moments.past_moment(query.since, now)
    shown = activity.in_teams()
    settled = needs.settled_since(since)
    agent = agents.find(query.agent) if query.agent else None
    if agent:
        shown = shown.filter(pk=agent.pk)
        settled = settled.filter(agent=agent)
    else:
        shown = shown.filter(retired_at=None)
    page = page_of(shown, paging)
    return {
        "since": since,
        "needs": needs.present(agent),
        "doubt": needs.doubt(),
        "settled": settled[:MOST_SETTLED],
        "settled_count": settled.count(),
        "items": [row.activity for row in activity.sheet_for(page["items"], since).rows],
        "next_page": page["next_page"],
    }
