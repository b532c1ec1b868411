"""Making leads, and giving them their teams."""

from fleet.client.calling import call, report
from fleet.client.http import Json
from fleet.client.output import Options
from fleet.client.parser import command, flag, prints


@command("agent lead", flag("--off", "take it away"))
def agent_lead(options: Options) -> None:
    place = call(options, lead=not options.off)
    name = place["name"]
    if not place["lead"]:
        said = f"{name} is no lead. Whatever it had queued for its team is cancelled."
    elif not place["team"]:
        said = f"{name} is a lead with no team yet. Add to it: fleet agent coordinator AGENT {name}"
    else:
        said = f"{name} leads {', '.join(place['team'])}."
    report(options, place, said)


@prints("agent coordinator")
def who_leads_it(place: Json) -> str:
    name = place["name"]
    if place["directed_by"]:
        return f"{name} is in the team of {place['directed_by']}."
    if place["coordinator"]:
        return f"The coordinator of {name} is {place['coordinator']}, which is no lead."
    return f"{name} has no coordinator."
