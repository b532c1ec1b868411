"""Typing a prompt, and settling the sends and dialogs that need a person."""

from fleet.client.calling import call, report, words_for
from fleet.client.commands import refuse_unknown_agent, timeout_arg
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, local_time, show
from fleet.client.parser import command, flag, prints
from fleet.client.waiting import Wait

EXITS = {"delivered": 0, "held": 3, "unconfirmed": 4, "queued": 5, "sending": 5}
STUCK = ("held", "unconfirmed")


def plain_screen(capture: str) -> str:
    from fleet.terminal.screen import Screen

    return "\n".join(Screen(capture).filled())


@command(
    "send",
    flag("--wait", "exit 0 delivered, 3 held, 4 unconfirmed, 5 still waiting, 1 otherwise"),
    timeout_arg(60),
)
def send(options: Options) -> int:
    wait = Wait(Api(), options.timeout)
    found = call(options, wait.api)
    if options.wait:
        found = wait.for_send(found)
    report(options, found)
    return EXITS.get(found["state"], 1) if options.wait else 0


@command("sends list", flag("--all", "the latest of any state, not only the stuck ones"))
def sends_list(options: Options) -> None:
    """List the sends that need a person."""
    found = call(options, stuck=not options.all)
    if not found["items"]:
        refuse_unknown_agent(Api(), options.agent)
    report(options, found, "Nothing has been sent." if options.all and not found["items"] else None)


@command("sends show")
def sends_show(options: Options) -> None:
    """Show a send's receipt and, if it is stuck, the screen."""
    api = Api()
    found = call(options, api)
    lines = [words_for(options, found), "history:", *map(history_line, found["steps"])]
    if found["state"] in STUCK:
        pane = api.get(f"/agents/{found['agent']}/screen")
        found |= {"screen": pane["screen"], "capture": pane["capture"]}
        lines += [f"screen: {found['screen']}", plain_screen(found["capture"])]
    show(options, found, text="\n".join(lines))


def history_line(step: Json) -> str:
    line = f"  {local_time(step['created_at'])}  {step['what']:11}  {cell(step['detail'])}".rstrip()
    return f"{line} (by {step['by']})" if step["by"] else line


@prints("dialog show")
def dialog(found: Json) -> str:
    lines = [
        f"state: {found['state']}",
        f"screen: {found['screen']}",
        plain_screen(found["capture"]),
    ]
    for position, option in enumerate(found["options"], start=1):
        lines.append(f"option {position}: {option['label']}")
    return "\n".join(lines)
