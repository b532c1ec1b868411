from typing import Annotated, Any, Literal

from django.db.models import Case, Q, When
from ninja import Field

from fleet import agents
from fleet.access import Caller
from fleet.web.api import ANYONE, OPERATORS_AND_LEADS, PEOPLE, Page, Paging, page_of
from fleet.web.declaring import AgentName, OnlyOf, Text, command, operation, tool
from handoffs import queue, tasks
from handoffs.models import Task
from handoffs.queue import outlook
from handoffs.tasks.operations import TaskOut

StateName = Literal["queued", "working", "waiting", "finished", "accepted", "dropped"]
IS_QUEUED = "Task {id} is {state}. {outlook}"
Repository = Annotated[str, Field(max_length=1000), "For any of its agents: its folder or remote"]


class QueuedTask(TaskOut):
    outlook: str = Field(description="Its place in the queue, and what its agents are doing")

    @staticmethod
    def resolve_outlook(task: Task) -> str:
        return outlook.of_task(task)


@command(
    "task list",
    columns="id agent state title:70",
    empty="No tasks. One begins with `fleet task add`, or with a first request to an agent.",
    limit=50,
)
@tool(
    "list_tasks",
    "As a lead: the tasks of your team, with those that are queued first.",
    limit=50,
    for_leads=True,
)
@operation("GET /tasks", ANYONE, Page[TaskOut])
def list_tasks(
    caller: Caller, paging: Paging, agent: OnlyOf = "", state: StateName | None = None
) -> dict[str, Any]:
    """List tasks, the newest first. Those that are queued come before them, in their order."""
    rows = tasks.visible_to(caller).filter(state=state) if state else tasks.visible_to(caller)
    if agent:
        whose = agents.find(agent)
        rows = rows.filter(Q(queued_for=whose) | Q(agent=whose, queued_for=None))
    is_queued = Q(state=Task.State.QUEUED)
    # No index has this order, so only those that can be on the page are sorted.
    newest = rows.exclude(is_queued).order_by("-pk").values("pk")[: paging.page * paging.limit + 1]
    rows = rows.filter(is_queued | Q(pk__in=newest))
    waiting_place = Case(When(is_queued, then="position"))
    return page_of(rows.order_by(waiting_place.asc(nulls_last=True), "-pk"), paging)


@command("task add TEXT", says=IS_QUEUED)
@tool("add_task", "As a lead: queue a task for one agent of your team, or for any.", says=IS_QUEUED)
@operation("POST /tasks", OPERATORS_AND_LEADS, QueuedTask, 201, atomic=True)
def add_task(
    caller: Caller,
    text: Text,
    agent: Annotated[AgentName, "For this agent alone"] = "",
    repository: Repository = "",
    check: Annotated[str, "A command that the agent must see pass after its last edit"] = "",
    next: Annotated[bool, "At the head of the queue"] = False,
) -> Task:
    """Queue a task. An agent gets it once its own is finished."""
    return queue.add(caller, text, agents.find(agent) if agent else None, repository, check, next)


@command("task move ID PLACE", says=IS_QUEUED)
@tool("move_task", says=IS_QUEUED)
@operation("POST /tasks/{id}/move", OPERATORS_AND_LEADS, QueuedTask)
def move_task(caller: Caller, id: int, place: Annotated[int, Field(ge=1), "1 is next"]) -> Task:
    """Give a queued task another place among those of its repository."""
    task = tasks.find(caller, id)
    queue.move(caller, task, place)
    return task


@command("task drop ID", says="Task {id} is dropped.")
@tool("drop_task", says="Task {id} is dropped.")
@operation("POST /tasks/{id}/drop", OPERATORS_AND_LEADS, TaskOut)
def drop_task(caller: Caller, id: int) -> Task:
    """Give a task up. No turn is interrupted, and no file is changed."""
    task = tasks.find(caller, id)
    queue.drop(caller, task)
    return task


@command("task accept ID", says="Task {id} is accepted. Nothing was merged or pushed.")
@operation("POST /tasks/{id}/accept", PEOPLE, TaskOut)
def accept_task(caller: Caller, id: int) -> Task:
    """Take a finished task off the list for review."""
    task = tasks.find(caller, id)
    queue.accept(caller, task)
    return task


@command("task return ID TEXT", says="Task {id} goes back to {agent}. {outlook}")
@operation("POST /tasks/{id}/return", OPERATORS_AND_LEADS, QueuedTask, atomic=True)
def return_task(caller: Caller, id: int, text: Text) -> Task:
    """Send a finished task back to its agent, which takes it up next."""
    task = tasks.find(caller, id)
    queue.send_back(caller, task, text)
    return task
