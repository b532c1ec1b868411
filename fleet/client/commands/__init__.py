"""One module for each family of commands. Each imports what it needs only when it runs."""

from fleet.client.http import Api
from fleet.client.parser import Argument, agent_arg, arg
from fleet.errors import Problem

AGENT = agent_arg("--agent", default="", metavar="NAME", help="whose; an agent's own by default")
EXIT_NEEDS_SOMEONE = 3
EXIT_STILL_WAITING = 5


def seconds(text: str) -> float:
    """argparse names this function when it refuses a value."""
    value = float(text)
    if not value >= 0:
        raise ValueError(text)
    return value


def timeout_arg(default: int) -> Argument:
    told = f"the longest wait; {default} s by default"
    return arg("--timeout", type=seconds, default=default, metavar="S", help=told)


def refuse_unknown_agent(api: Api, name: str) -> None:
    """For a list that came back empty: a mistyped name must not read as "there is nothing"."""
    if not name:
        return
    try:
        api.get(f"/agents/{name}")
    except Problem as problem:
        if problem.code == "no-such-agent":  # not every caller may look
            raise
