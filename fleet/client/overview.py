"""What `fleet --help` shows: a day's commands, and the others in groups."""

from typing import NamedTuple


class Group(NamedTuple):
    about: str
    commands: str


EVERY_DAY = {
    "status": "What needs you, and how each agent stands. So does `fleet` alone.",
    "next": "Go to the pane that most needs you",
    "answer": "Answer an agent's dialog or question",
    "send": "Type a prompt into an agent, when that is safe",
    "task": "Line up work, see its diff, accept it or send it back",
    "handoff": "Have an agent write down its work, and go on with a fresh context",
    "adopt": "Protect the agents that run in your tmux",
    "launch": "Start a new agent",
    "login": "Print a link to the board in your browser",
    "doctor": "Check everything, and say how to fix what is wrong",
}
GROUPS = {
    "agents": Group(
        "Manage, prompt and wait for agents, and move work between them",
        "agent attach ask asks wait sends dialog sleep wake revive transfer transfers",
    ),
    "night": Group(
        "What happens while you are away", "autopilot recovery attention alerts question"
    ),
    "memory": Group(
        "Rules, notes and knowledge that outlast a context",
        "directive gate todo state anchor propose note notes brief snapshot check spool "
        "adepts roster",
    ),
    "history": Group(
        "Search what was said and done, and see what it cost",
        "search recall blame replay sessions transcript transcripts usage price events audit",
    ),
    "install": Group(
        "Run the service, and connect it to your tools",
        "up service settings install uninstall tmux completion mcp setup serve worker screen",
    ),
    "admin": Group(
        "Users, tokens and backups", "user token whoami backup restore verify import export"
    ),
}


def first_screen() -> str:
    lines = ["usage: fleet [COMMAND] [--help] [--version]", "", "Every day:"]
    lines += [f"  {name:10}{does}" for name, does in EVERY_DAY.items()]
    lines += ["", "The rest, with `fleet help GROUP` or `fleet help all`:"]
    lines += [f"  {name:10}{group.about}" for name, group in GROUPS.items()]
    return "\n".join(lines) + "\n"
