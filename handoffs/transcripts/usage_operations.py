from typing import Annotated

from fleet import agents, clock
from fleet.access import Caller
from fleet.text import moments
from fleet.web.api import ANYONE
from fleet.web.declaring import OnlyOf, command, operation
from handoffs.transcripts import usage
from handoffs.transcripts.usage import By, UsageReport


@command("usage", without="tz")
@operation("GET /usage", ANYONE, UsageReport)
def show_usage(
    caller: Caller,
    by: By = By.AGENT,
    since: Annotated[str, f"Such as {moments.EXAMPLES}; else all time"] = "",
    tz: Annotated[str, "Where days begin, such as Europe/Berlin or +01:00"] = "UTC",
    agent: OnlyOf = "",
) -> UsageReport:
    """Show tokens and their estimated cost, from transcripts. An agent sees only its own."""
    replies = usage.visible_to(caller, agents.find(agent) if agent else None)
    zone = moments.zone_named(tz)
    start = moments.past_moment(since, clock.now().astimezone(zone)) if since else None
    return usage.report(replies, by, start, zone)
