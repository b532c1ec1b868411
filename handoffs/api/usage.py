from ninja import Field, Query, Router

from fleet import agents, clock, moments
from fleet.api.base import ANYONE, Name, Request
from fleet.inputs import Input
from handoffs.transcripts import usage
from handoffs.transcripts.usage import By, UsageReport

router = Router()


class UsageQuery(Input):
    by: By = By.AGENT
    since: str = Field("", description=f"Such as {moments.EXAMPLES}. All time, if it is left out.")
    tz: str = Field("UTC", description="Where days begin, such as Europe/Berlin or +01:00")
    agent: Name = ""


@router.get("/usage", auth=ANYONE, response=UsageReport)
def show_usage(request: Request, query: Query[UsageQuery]) -> UsageReport:
    """Tokens and estimated cost. An agent sees only its own."""
    agent = agents.find(query.agent) if query.agent else None
    replies = usage.visible_to(request.caller, agent)
    zone = moments.zone_named(query.tz)
    now = clock.now().astimezone(zone)
    since = moments.past_moment(query.since, now) if query.since else None
    return usage.report(replies, query.by, since, zone)
