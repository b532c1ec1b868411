"""Typing a prompt, and settling the sends and dialogs that need a person."""

import time
from contextlib import suppress

from fleet.client.commands import AGENT, refuse_unknown_agent
from fleet.client.http import Api, Json
from fleet.client.output import (
    cell,
    field_lines,
    local_time,
    read_input,
    shortened,
    show,
    table,
)
from fleet.client.parser import Options, agent_arg, arg, command, flag
from fleet.errors import Problem

EXITS = {"delivered": 0, "held": 3, "unconfirmed": 4, "queued": 5, "sending": 5}
UNDER_WAY = ("queued", "sending")
STUCK = ("held", "unconfirmed")
SUMMARY = ("id", "state", "reason", "typed", "detail")
SCREEN = arg(
    "--screen", required=True, help="as `fleet sends show` or `fleet dialog show` printed it"
)
ID = arg("id", type=int)


def plain_screen(capture: str) -> str:
    from fleet.terminal.screen import Screen

    return "\n".join(Screen(capture).filled())


@command(
    "send",
    agent_arg("name"),
    arg("text", help="or - for standard input"),
    flag("--wait", "exit 0 delivered, 3 held, 4 unconfirmed, 5 still waiting, 1 otherwise"),
    arg("--timeout", type=float, default=60, metavar="S"),
    flag("--force", "allow a slash command or a ! command"),
    arg("--expires-in", type=int, metavar="S", help="give up on an agent that stays busy"),
)
def send(options: Options) -> int:
    """Type a prompt into an agent's pane, when that is safe."""
    from fleet.markup.lines import decode

    text = decode(read_input("-"), "The text") if options.text == "-" else options.text
    body = {
        "agent": options.name,
        "text": text,
        "force": options.force,
        "expires_in": options.expires_in,
    }
    api = Api()
    deadline = time.monotonic() + options.timeout
    found = api.post("/sends", body)
    if options.wait:
        found = wait_for_outcome(api, found, deadline)
    show(options, found, *SUMMARY)
    return EXITS.get(found["state"], 1) if options.wait else 0


def wait_for_outcome(api: Api, send: Json, deadline: float) -> Json:
    while send["state"] in UNDER_WAY and time.monotonic() < deadline:
        time.sleep(0.1)
        with suppress(Problem):  # the send outlives a restart of the server
            send = api.get(f"/sends/{send['id']}")
    return send


@command("sends list", AGENT, flag("--all", "the latest of any state, not only the stuck ones"))
def sends_list(options: Options) -> None:
    """List the sends that need a person."""
    api = Api()
    found = api.get("/sends", agent=options.agent, stuck=not options.all)["items"]
    if found:
        rows = [send | {"text": shortened(send["text"], 50)} for send in found]
        said = table(rows, ("id", "agent", "state", "reason", "typed", "created_at", "text"))
    else:
        refuse_unknown_agent(api, options.agent)
        said = "Nothing has been sent." if options.all else "No send needs you."
    show(options, {"items": found}, text=said)


@command("sends show", ID)
def sends_show(options: Options) -> None:
    """Show a send's receipt and, if it is stuck, the screen."""
    api = Api()
    found = api.get(f"/sends/{options.id}")
    lines = field_lines(found, "agent", "author", "created_at", "text", *SUMMARY)
    lines += ["history:", *map(history_line, found["steps"])]
    if found["state"] in STUCK:
        pane = api.get(f"/agents/{found['agent']}/screen")
        found |= {"screen": pane["screen"], "capture": pane["capture"]}
        lines += [f"screen: {found['screen']}", plain_screen(found["capture"])]
    show(options, found, text="\n".join(lines))


def history_line(step: Json) -> str:
    line = f"  {local_time(step['created_at'])}  {step['what']:11}  {cell(step['detail'])}".rstrip()
    return f"{line} (by {step['by']})" if step["by"] else line


def act(options: Options, action: str) -> None:
    body = {"screen": getattr(options, "screen", "")}
    show(options, Api().post(f"/sends/{options.id}/{action}", body), *SUMMARY)


@command("sends release", ID, SCREEN)
def release(options: Options) -> None:
    """Press Enter, if the composer holds exactly our text."""
    act(options, "release")


@command("sends clear", ID, SCREEN)
def clear(options: Options) -> None:
    """Delete our text from the composer, and cancel the send."""
    act(options, "clear")


@command("sends cancel", ID)
def cancel(options: Options) -> None:
    """Cancel a send, and press nothing."""
    act(options, "cancel")


@command("sends confirm", ID)
def confirm(options: Options) -> None:
    """Mark a typed send as delivered, because you saw it arrive."""
    act(options, "confirm")


@command("dialog show", agent_arg("name"))
def dialog_show(options: Options) -> None:
    """Show an agent's screen."""
    found = Api().get(f"/agents/{options.name}/screen")
    head = f"state: {found['state']}\nscreen: {found['screen']}"
    lines = [head, plain_screen(found["capture"])]
    for position, option in enumerate(found.get("options", []), start=1):
        lines.append(f"option {position}: {option['label']}")
    show(options, found, text="\n".join(lines))


@command(
    "dialog pick", arg("name"), arg("option", type=int, help="as `dialog show` counts"), SCREEN
)
def dialog_pick(options: Options) -> None:
    """Choose an option of the dialog that you saw."""
    body = {"option": options.option, "screen": options.screen}
    show(options, Api().post(f"/agents/{options.name}/pick", body), "state", "screen")


@command(
    "dialog answer",
    agent_arg("name"),
    arg("key", help="Enter, Escape, Up, Down, y, n or a digit"),
    SCREEN,
)
def dialog_answer(options: Options) -> None:
    """Press one key in the dialog that you saw."""
    body = {"key": options.key, "screen": options.screen}
    show(options, Api().post(f"/agents/{options.name}/answer", body), "state", "screen")
