from typing import Annotated

from fleet import adoption
from fleet.access import Caller
from fleet.adoption import Search, Survey
from fleet.api.base import OPERATORS, Name, PathText
from fleet.api.operations import Hint, command, operation
from fleet.errors import Problem

Socket = Annotated[PathText, Hint.FILE, "Search only this tmux server"]
Sockets = Annotated[PathText, "The folder of the user's tmux sockets"]
Current = Annotated[PathText, "The socket of the tmux in which the user sits"]


@operation("GET /adoptions", OPERATORS, Survey)
def find_agents(
    host: PathText = "", socket: Socket = "", folder: Sockets = "", current: Current = ""
) -> Survey:
    """The runtimes that run in a host's tmux servers, adopted or not."""
    return adoption.survey(host, Search(socket, folder, current))


@command("adopt", without="host folder current")
@operation("POST /adoptions", OPERATORS, Survey)
def adopt_agents(
    caller: Caller,
    host: PathText = "",
    socket: Socket = "",
    folder: Sockets = "",
    current: Current = "",
    all: Annotated[bool, "Take on every agent that is found"] = False,
    pane: Annotated[Name, "Take on the agent in this pane, such as %3"] = "",
    name: Annotated[Name, "With a pane; by default its window's, session's or folder's"] = "",
) -> Survey:
    """Add, install and bind `all` of them, or the one in `pane`. Each may have a `refusal`."""
    if not all and not pane:
        raise Problem("invalid-request", "Say which to adopt, with --all or --pane.")
    return adoption.adopt(caller, host, Search(socket, folder, current), pane, name)
