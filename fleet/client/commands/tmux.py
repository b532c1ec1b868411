"""Being at home in tmux: the status segment and keys, and going to an agent's pane."""

import os
import shlex

from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, show, show_notes
from fleet.client.parser import agent_arg, arg, command, flag
from fleet.errors import Problem
from fleet.home import host_name

MESSAGE_MILLISECONDS = 4000


@command(
    "tmux install",
    arg("--next-key", metavar="KEY", help="after the prefix; N by default"),
    arg("--status-key", metavar="KEY", help="after the prefix; S by default"),
    flag("--print", "leave your tmux.conf alone, and print the line for it"),
)
def install(options: Options) -> None:
    """Show in tmux's status line how many need you, with keys for the next one and the status."""
    from fleet.client import identity
    from fleet.install import tmux

    identity.require_a_person()
    keys = options.next_key or tmux.NEXT_KEY, options.status_key or tmux.STATUS_KEY
    show_notes(options, tmux.install(*keys, edit=not options.print))


@command("tmux uninstall")
def uninstall(options: Options) -> None:
    """Take the status segment and the keys out of your settings, and of the running tmux."""
    from fleet.client import identity
    from fleet.install import tmux

    identity.require_a_person()
    show_notes(options, tmux.uninstall(), "Nothing changed. Nothing of ours is in tmux.")


@command("attach", agent_arg("name"))
def attach(options: Options) -> None:
    """Open an agent's pane in this terminal."""
    agent = Api().get(f"/agents/{options.name}")
    if not has_a_pane(agent):
        raise Problem("no-pane", f"{options.name} has no pane: it is {agent['state']}.")
    if agent["host"] != host_name():
        raise Problem("other-host", f"{options.name} runs on {agent['host']}. Attach from there.")
    open_pane(agent)


@command("next", arg("--client", default="", help="the tmux client that is moved, as by our key"))
def next_pane(options: Options) -> None:
    """Go to the pane that most needs a person. From that one, go on to the next."""
    if options.client:
        move_client(options.client)
        return
    agent, said = most_pressing()
    show(options, {"agent": agent and agent["name"], "detail": said}, text=said)
    if agent and not options.json:
        open_pane(agent)


def most_pressing() -> tuple[Json | None, str]:
    """The agent, if one has a pane on this host, and what to say."""
    from fleet.client import here

    api = Api()
    found = api.get("/status", limit=1)
    if not found["needs"]:
        return None, found["doubt"] or "Nothing needs you."
    local = [each for each in api.every("/agents") if each["host"] == host_name()]
    reachable = {each["name"]: each for each in local if has_a_pane(each)}
    details: dict[str, str] = {}
    for need in found["needs"]:
        for name in filter(reachable.get, need["agents"]):
            details.setdefault(name, cell(need["detail"]))
    names = list(details)
    if not names:
        return None, f"No pane to go to. {cell(found['needs'][0]['detail'])} See `fleet status`."
    place = next((at for at, name in enumerate(names) if here.has_this_pane(reachable[name])), -1)
    name = names[(place + 1) % len(names)]
    return reachable[name], f"{name}: {details[name]}"


def has_a_pane(agent: Json) -> bool:
    return bool(agent["pane"]) and agent["state"] != "gone"


def attaching(agent: Json, verb: str = "attach-session") -> list[str]:
    return ["tmux", "-u", "-S", agent["socket"], verb, "-t", agent["pane"]]


def is_in_this_server(agent: Json) -> bool:
    from fleet.client import here
    from fleet.terminal import surroundings

    return here.same_socket(agent["socket"], surroundings.own_socket())


def open_pane(agent: Json) -> None:
    words = attaching(agent, "switch-client") if is_in_this_server(agent) else attaching(agent)
    os.environ.pop("TMUX", None)
    print(end="", flush=True)
    os.execvp("tmux", words)


def move_client(client: str) -> None:
    """A key has no terminal, so what there is to say goes to that client's status line."""
    from fleet.terminal import surroundings
    from fleet.terminal.tmux import Tmux, literal, quote

    server = Tmux(surroundings.own_socket())
    panes = server.run("list-clients -F '#{client_name} #{pane_id}'").splitlines()
    os.environ["TMUX_PANE"] = dict(line.rsplit(" ", 1) for line in panes).get(client, "")
    try:
        agent, said = most_pressing()
    except Problem as problem:
        agent, said = None, problem.detail
    if agent and not is_in_this_server(agent):  # this terminal leaves one server for the other
        elsewhere = quote(f"exec {shlex.join(attaching(agent))}")
        server.run(f"detach-client -t {quote(client)} -E {elsewhere}")
        return
    if agent:
        server.run(f"switch-client -c {quote(client)} -t {quote(agent['pane'])}")
    message = quote(literal(said).replace("%", "%%"))
    server.run(f"display-message -c {quote(client)} -d {MESSAGE_MILLISECONDS} -- {message}")
