"""How directives, gates and values are printed."""

from fleet.client.calling import call, report, repository_in
from fleet.client.http import Json
from fleet.client.output import Options, table
from fleet.client.parser import command, prints


@prints("directive list")
def directives(found: Json) -> str:
    for directive in found["items"]:
        directive["gate"] = [
            f"{gate['id']}: {gate['pattern']}{' (not in force)' if gate['not_in_force'] else ''}"
            for gate in directive["gates"]
        ]
        directive["for"] = whom(directive)
    if not found["items"]:
        return "None. See `fleet directive add -h`."
    return table(found["items"], ("id", "for", "tag", "gate", "text"))


@command("directive add")
def add_directive(options: Options) -> None:
    found = call(options, repository=repository_in(options.repository))
    where = "" if found["agent"] else f" for {whom(found)} (agents now: {found['reach']})"
    order = f"[{found['tag']}] {found['text']}"
    report(options, found, f"Directive {found['id']} is in force{where}: {order}")


def whom(directive: Json) -> str:
    return str(directive["agent"] or directive["repository"] or "the fleet")


@prints("gate add")
def gate_added(gate: Json) -> str:
    if gate["not_in_force"]:
        return f"Gate {gate['id']} is added, but is not yet in force. {gate['not_in_force']}"
    test = "match" if gate["regex"] else "contain"
    return f"Gate {gate['id']} denies commands that {test}: {gate['pattern']}"


@prints("state set")
def value_set(kept: Json) -> str:
    return f"{kept['key']} = {kept['value']}" if kept["value"] else f"{kept['key']} has no value."
