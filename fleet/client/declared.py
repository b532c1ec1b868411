"""The commands and tools that operations declare, and the requests that they make.

`scripts/write_reference.py` writes `operations.json` from the declarations, which
`fleet/web/declaring.py` explains.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

from fleet.client.http import Api, Json

CATALOGUE = Path(__file__).with_name("operations.json")
TYPES: dict[str, type] = {"int": int, "float": float, "bool": bool, "str": str}


class Input(NamedTuple):
    name: str
    place: str  # path, query or body
    called: str = ""  # by this command or tool. With no name, its default is sent.
    type: str = "str"
    is_list: bool = False
    choices: list[str] | None = None
    default: Any = None
    required: bool = False
    position: str = ""  # as a usage has it, such as `[WORDS...]`
    hint: str = ""
    help: str = ""


class Declared(NamedTuple):
    name: str
    method: str
    path: str
    inputs: list[Input]
    help: str = ""
    has_pages: bool = False  # and all of them are wanted
    for_leads: bool = False  # a tool that other agents are not offered
    says: str = ""
    fields: str = ""
    columns: str = ""
    empty: str = ""

    def request(self, api: Api, given: Json, document: bytes | None = None, /, **more: Any) -> Json:
        """`given` goes by this door's names for the inputs, and `more` by the operation's."""
        places: dict[str, Json] = {"path": {}, "query": {}, "body": {}}
        for each in self.inputs:
            value = more.get(each.name, given.get(each.called))
            places[each.place][each.name] = each.default if value is None else value
        path = self.path.format_map(places["path"])
        if self.method == "POST":
            return api.post(
                path, places["body"] if document is None else document, **places["query"]
            )
        if self.has_pages:
            return {"items": api.all_of(path, **places["query"])}
        return api.get(path, **places["query"])


def load(kind: str) -> dict[str, Declared]:
    """The `commands` or the `tools`, by name."""
    return {
        each["name"]: Declared(**each | {"inputs": [Input(**given) for given in each["inputs"]]})
        for each in json.loads(CATALOGUE.read_bytes())[kind]
    }
