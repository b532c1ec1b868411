from datetime import datetime
from typing import Annotated

from django.urls import reverse
from ninja import Field, Schema

from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.api import ANYONE
from fleet.web.declaring import operation, tool
from handoffs import tasks
from handoffs.review import blame, spans
from handoffs.transcripts import log

Short = Annotated[str, Field(max_length=4096)]
FROM_GIT = "commit repository top file former_file line above below is_repeated committed_at"


class BlameOut(Schema):
    agent: str | None = Field(
        default=None, description="Null if it is not known, as is all but `detail`"
    )
    task: int | None = None
    session: int | None = None
    entry: int | None = Field(default=None, description="The tool call")
    asked: str | None = Field(default=None, description="What a person had last asked")
    at: datetime | None = None
    path: str | None = Field(
        default=None, description="Of the page that shows the call in its turn"
    )
    detail: str = Field(default="", description="Why it is not known")


@tool("blame", without=FROM_GIT)
@operation("GET /blame", ANYONE, BlameOut)
def show_blame(
    caller: Caller,
    commit: Annotated[Short, "A hash, in place of all the rest"] = "",
    repository: Short = "",
    top: Annotated[Short, "The folder of the checkout"] = "",
    file: Annotated[Short, "From that folder"] = "",
    former_file: Annotated[Short, "Its name when the line was committed"] = "",
    line: Annotated[Short, "The line's text"] = "",
    above: Annotated[Short, "A few lines before it"] = "",
    below: Annotated[Short, "A few lines after it"] = "",
    is_repeated: Annotated[bool, "The file has that line more than once"] = False,
    committed_at: datetime | None = None,
) -> BlameOut:
    """Who wrote a line or made a commit, among the transcripts that you may read."""
    if commit and not log.HASH.fullmatch(commit):
        raise Problem("bad-request", "A commit's hash has 7 to 64 hexadecimal digits.")
    if committed_at and not (committed_at.tzinfo and 1 < committed_at.year < 9999):
        raise Problem("bad-request", "Give `committed_at` with its time zone.")
    visible = log.visible_to(caller)
    names = {file, former_file} - {""}
    sought = blame.Sought(repository, top, names, line, above, below, is_repeated, committed_at)
    try:
        entry = log.call_that_made(commit, visible) if commit else blame.writer_of(sought, visible)
    except blame.Unknown as unknown:
        return BlameOut(detail=str(unknown))
    if not entry:
        return BlameOut(detail="No command that we know of made that commit.")
    task = spans.task_of(entry)
    task = tasks.visible_to(caller).filter(pk=task.pk).first() if task else None
    return BlameOut(
        agent=entry.agent.name,
        task=task.pk if task else None,
        session=entry.session_id,
        entry=entry.pk,
        asked=blame.request_before(entry, task, visible),
        at=entry.at,
        path=reverse("entry", args=[entry.pk]),
    )
