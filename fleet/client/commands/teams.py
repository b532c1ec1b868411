"""Making leads, and giving them their teams."""

from fleet.client.http import Api, Json
from fleet.client.output import show
from fleet.client.parser import Options, agent_arg, command, flag


@command("agent lead", agent_arg("name"), flag("--off", "take it away"))
def agent_lead(options: Options) -> None:
    """Let an agent direct the agents whose coordinator it is."""
    place = Api().post(f"/agents/{options.name}/lead", {"lead": not options.off})
    show(options, place, text=whom_it_leads(place))


def whom_it_leads(place: Json) -> str:
    name = place["name"]
    if not place["lead"]:
        return f"{name} is no lead. Whatever it had queued for its team is cancelled."
    if not place["team"]:
        return f"{name} is a lead with no team yet. Add to it: fleet agent coordinator AGENT {name}"
    return f"{name} leads {', '.join(place['team'])}."


@command(
    "agent coordinator",
    agent_arg("name"),
    agent_arg("coordinator", help='an agent or a person; "" for none'),
)
def agent_coordinator(options: Options) -> None:
    """Name an agent's coordinator. If that is a lead, the agent joins its team."""
    place = Api().post(f"/agents/{options.name}/coordinator", {"coordinator": options.coordinator})
    show(options, place, text=who_leads_it(place))


def who_leads_it(place: Json) -> str:
    name = place["name"]
    if place["directed_by"]:
        return f"{name} is in the team of {place['directed_by']}."
    if place["coordinator"]:
        return f"The coordinator of {name} is {place['coordinator']}, which is no lead."
    return f"{name} has no coordinator."
