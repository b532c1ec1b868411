"""One module for each family of commands. Each imports what it needs only when it runs."""

from fleet.client.parser import Argument, agent_arg, arg

AGENT = agent_arg("--agent", default="", metavar="NAME", help="whose; an agent's own by default")
HOST = arg("--host", default="", help="the host whose worker is meant; this one by default")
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
