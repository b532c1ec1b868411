from typing import Annotated

from ninja import Field, Schema

from fleet.access import Caller
from fleet.web.api import ANYONE
from fleet.web.declaring import command, operation, tool
from handoffs import tasks
from handoffs.review import diffs
from handoffs.review.diffs import Diff

ViewName = Annotated[
    str, Field(max_length=64), "all; since, for after it was returned; or a commit's hash"
]


class FileOut(Schema):
    name: str
    old_name: str
    status: str = Field(description="added, changed, renamed or deleted")
    added: int
    removed: int
    left_out: str = Field(description="Why `diff` does not have it, such as binary")
    note: str


class DiffOut(Schema):
    diff: str = Field(description="Unified, with paths from the top of the repository")
    view: str
    views: list[str] = Field(description="Those that the task has")
    files: list[FileOut]
    is_masked: bool = Field(description="Whether a secret was taken out of it")
    notes: list[str] = Field(description="What else it leaves out, or may have too much of")

    @staticmethod
    def resolve_diff(diff: Diff) -> str:
        return diff.text

    @staticmethod
    def resolve_views(diff: Diff) -> list[str]:
        return [view.key for view in diff.views]


@command("task diff ID")
@tool(
    "show_task_diff",
    "As a lead: what a task of your team has changed, as a unified diff.",
    for_leads=True,
)
@operation("GET /tasks/{id}/diff", ANYONE, DiffOut)
def show_task_diff(caller: Caller, id: int, view: ViewName = "all") -> Diff:
    """Print what a task has changed since it began, with uncommitted and untracked files."""
    return diffs.of(tasks.find(caller, id), view)
