"""The commands that other programs run: an agent's MCP client, and a shell."""

from contextlib import suppress

from fleet.client.http import Api
from fleet.client.output import Options
from fleet.client.parser import AGENT_NAMES, arg, build, command
from fleet.errors import Problem

NAMES_WITHIN_SECONDS = 2


def need_mcp_extra() -> None:
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise Problem("extra-missing", "Install Fleet Handoffs with its extra: '.[mcp]'")


@command(
    "mcp",
    arg(
        "--agents-of",
        default="",
        metavar="DIR",
        complete="directory",
        help="use this FLEET_HOME, and refuse every call that would be made as a person",
    ),
)
def mcp(options: Options) -> None:
    """Serve the Model Context Protocol on standard input and output."""
    need_mcp_extra()
    from fleet.client.mcp import serve

    serve(options.agents_of)


@command("completion", arg("shell", choices=["bash", "zsh", "tcsh", "agents"]))
def completion(options: Options) -> None:
    """Print a completion script for your shell.

    The script runs `fleet completion agents` for the agents' names.
    """
    if options.shell == "agents":
        with suppress(Problem, OSError):  # it would land in the line that someone is typing
            for agent in Api(timeout=NAMES_WITHIN_SECONDS).every("/agents"):
                print(agent["name"])
        return
    import shtab

    names = shtab.cmd("fleet completion agents")
    preambles = names["preamble"]
    preamble = preambles.get(options.shell, "") if isinstance(preambles, dict) else preambles
    offers = {AGENT_NAMES: names[options.shell]}
    print(shtab.complete(build(), options.shell, preamble=preamble, choice_functions=offers))
