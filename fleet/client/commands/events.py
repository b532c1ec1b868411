"""The log of changes."""

import json
import sys

from fleet.client import waiting
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, local_time, show
from fleet.client.parser import command, flag

LOOK_BACK = 50
MISSED = "The log no longer reaches that cursor, so it goes on from now."


@command(
    "events",
    flag("--follow", "keep printing them as they happen; with --json, one object on each line"),
)
def events(options: Options) -> None:
    """List the latest changes: of panes, sends, handoffs, attention and more."""
    api = Api()
    wanted = {"agent": options.agent, "kind": options.kind}
    now = api.get("/changes", **wanted)["cursor"]
    if options.follow:
        follow(options, api, now if options.after is None else options.after, wanted)
        return
    start = {"last": LOOK_BACK} if options.after is None else {"after": options.after}
    items = []
    while True:
        found = api.get("/changes", **start, **wanted)
        if found["missed"]:
            print(f"fleet: {MISSED}", file=sys.stderr)
        items += found["items"]
        if options.after is None or not found["has_more"]:
            break
        start = {"after": found["cursor"]}
    found["items"] = items
    lines = "\n".join(map(line_for, found["items"]))
    show(options, found, text=lines or "Nothing has changed.")


def follow(options: Options, api: Api, cursor: int, wanted: Json) -> None:
    previous = ""
    for event in waiting.follow(api, cursor, **wanted):
        if event.name == waiting.CHANGE:
            print(json.dumps(event.data) if options.json else line_for(event.data), flush=True)
        elif event.name == waiting.MISSED:
            print(f"fleet: {MISSED}", file=sys.stderr)
        elif event.name == waiting.LOST and previous != waiting.LOST:
            print(f"fleet: {cell(event.data['detail'])} Trying again.", file=sys.stderr)
        previous = event.name


def line_for(change: Json) -> str:
    what = f"{change['kind']} {change['record']} {change['state']}".strip()
    return f"{change['cursor']}  {local_time(change['at'])}  {cell(change['agent'] or '-')}  {what}"
