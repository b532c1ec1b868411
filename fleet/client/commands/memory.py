"""How directives, gates and values are printed."""

from fleet.client.http import Json
from fleet.client.output import table
from fleet.client.parser import prints


@prints("directive list")
def directives(found: Json) -> str:
    for directive in found["items"]:
        directive["gate"] = [
            f"{gate['id']}: {gate['pattern']}{' (not in force)' if gate['not_in_force'] else ''}"
            for gate in directive["gates"]
        ]
    if not found["items"]:
        return "None. See `fleet directive add -h`."
    return table(found["items"], ("id", "tag", "gate", "text"))


@prints("gate add")
def gate_added(gate: Json) -> str:
    if gate["not_in_force"]:
        return f"Gate {gate['id']} is added, but is not yet in force. {gate['not_in_force']}"
    test = "match" if gate["regex"] else "contain"
    return f"Gate {gate['id']} denies commands that {test}: {gate['pattern']}"


@prints("state set")
def value_set(kept: Json) -> str:
    return f"{kept['key']} = {kept['value']}" if kept["value"] else f"{kept['key']} has no value."
