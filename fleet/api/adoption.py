from ninja import Field, Query, Router

from fleet import adoption
from fleet.adoption import Search, Survey
from fleet.api.base import Name, PathText, Request
from fleet.errors import Problem
from fleet.inputs import Input

router = Router()


class SearchIn(Input):
    host: PathText = ""
    socket: PathText = Field("", description="Search only this tmux server")
    folder: PathText = Field("", description="The folder of the user's tmux sockets")
    current: PathText = Field("", description="The socket of the tmux in which the user sits")

    @property
    def search(self) -> Search:
        return Search(self.socket, self.folder, self.current)


class AdoptionIn(SearchIn):
    all: bool = False
    pane: Name = ""
    name: Name = ""


@router.get("/adoptions", response=Survey)
def find_agents(request: Request, where: Query[SearchIn]) -> Survey:
    """The runtimes that run in a host's tmux servers, adopted or not."""
    return adoption.survey(where.host, where.search)


@router.post("/adoptions", response=Survey)
def adopt_agents(request: Request, body: AdoptionIn) -> Survey:
    """Add, install and bind `all` of them, or the one in `pane`. Each may have a `refusal`."""
    if not body.all and not body.pane:
        raise Problem("invalid-request", "Say which to adopt, with --all or --pane.")
    return adoption.adopt(request.caller, body.host, body.search, body.pane, body.name)
