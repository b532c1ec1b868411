from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet.access import Caller
from fleet.web.api import ANYONE, Page
from fleet.web.declaring import Folder, Host, Whose, command, operation, tool
from handoffs.memory.authors import author_of
from handoffs.models import Spool
from handoffs.snapshots import spools

Worktree = Annotated[Folder, "An agent's own is used, whatever it sends here"]


class SpoolOut(Schema):
    id: str = Field(alias="name")
    title: str = Field(alias="snapshot.big_picture")
    repo: str = Field(alias="snapshot.repository")
    captured: datetime = Field(alias="snapshot.saved_at")
    snapshot: int = Field(alias="snapshot_id")
    state: str


class ResumedSpool(Schema):
    id: str
    state: str
    drift: list[str]
    warnings: list[str]
    position: str
    text: str


@command(
    "spool create",
    says="Saved. In a fresh session: fleet spool resume {id}",
    without="draft worktree",
)
@tool(
    "create_spool",
    "Save a spool from a Markdown draft. If it is refused with a list, resolve all of it.",
    without="compacted worktree host",
)
@operation("POST /spools", ANYONE, SpoolOut, 201)
def create_spool(
    caller: Caller,
    draft: str,
    resolve: Annotated[list[str], "`default`, `1=repo`, `2=agent:REASON` and so on"] = [],
    compacted: Annotated[bool, "The context that wrote it had been compacted"] = False,
    agent: Whose = "",
    worktree: Worktree = "",
    host: Host = "",
) -> Spool:
    """409 `checkpoint` lists what must be resolved first."""
    place = spools.place_of(caller, agent, worktree, host)
    return spools.create(author_of(caller), place, draft.encode(), resolve, compacted)


@command(
    "spool list",
    columns="id state captured repo title",
    empty="No spools. Make one with `fleet spool create`.",
)
@tool("list_spools", without="all")
@operation("GET /spools", ANYONE, Page[SpoolOut])
def list_spools(
    caller: Caller, all: Annotated[bool, "Consumed and expired ones too"] = False
) -> QuerySet[Spool]:
    """List the spools that can be resumed."""
    return spools.listing(caller, all)


@command("spool resume [ID]", says="{text}", without="worktree")
@tool("resume_spool", says="{text}", without="worktree host")
@operation("POST /spools/{id}/resume", ANYONE, ResumedSpool)
def resume_spool(
    caller: Caller,
    id: str,
    keep: Annotated[bool, "Do not use it up"] = False,
    anyway: Annotated[bool, "Although it is another repository's"] = False,
    agent: Whose = "",
    worktree: Worktree = "",
    host: Host = "",
) -> dict[str, Any]:
    """Read a spool with what has changed since. This uses it up, unless you keep it."""
    return spools.resume(caller, spools.place_of(caller, agent, worktree, host), id, keep, anyway)
