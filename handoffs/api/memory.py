from typing import Any, Literal, Self

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from fleet import agents
from fleet.api.base import (
    AGENTS,
    ANYONE,
    OPERATORS,
    PEOPLE,
    Listing,
    Name,
    Page,
    Paged,
    Request,
    page_of,
)
from fleet.inputs import Input
from handoffs.api.review import Entry, Text
from handoffs.archive.snapshots import author_of
from handoffs.memory import gates, orders, proposals, state, todo_list
from handoffs.models import Directive, Gate, Proposal, Todo

router = Router(auth=ANYONE)


class DirectiveIn(Text):
    agent: Name = ""
    tag: Literal["auto", "confirm", "hard"] = "confirm"


class GateIn(Input):
    pattern: str
    regex: bool = False


class GateOut(Schema):
    id: int
    pattern: str
    regex: bool
    unlocked: bool
    not_in_force: str = Field(description="Why it would deny nothing now; empty if it holds")

    @staticmethod
    def resolve_not_in_force(gate: "Gate | GateOut") -> str:
        return gates.why_not_in_force(gate) if isinstance(gate, Gate) else gate.not_in_force


class DirectiveOut(Entry):
    tag: str
    author: str
    gates: list[GateOut]


class Effect(Schema):
    changed: bool = Field(True, description="False if it was so already")

    @classmethod
    def of(cls, row: object, changed: bool) -> Self:
        return cls.from_orm(row).model_copy(update={"changed": changed})


class DirectiveRetired(DirectiveOut, Effect):
    pass


class GateUnlocked(GateOut, Effect):
    pass


class GateRemoved(Schema):
    id: int


class ValueIn(Input):
    agent: Name = ""
    key: str = Field(min_length=1, max_length=128)
    value: str = Field("", description="Empty removes the key")


class ValueOut(Schema):
    key: str
    value: str


class TodoStatus(Input):
    status: Todo.Status = Todo.Status.PENDING


class TodoIn(Text, TodoStatus):
    agent: Name = ""


class TodoOut(Entry):
    status: str


class TodoMoved(TodoOut, Effect):
    pass


@router.get("/directives", response=Page[DirectiveOut])
def list_directives(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    rows = orders.directives(agents.overseen_by(request.caller, agent))
    return page_of(rows.prefetch_related("gates"), paging)


@router.post("/directives", response={201: DirectiveOut})
def add_directive(request: Request, body: DirectiveIn) -> Status[Directive]:
    agent = agents.acted_for(request.caller, body.agent)
    directive = orders.add_directive(agent, body.text, body.tag, author_of(request.caller))
    return Status(201, directive)


@router.post("/directives/{int:id}/retire", response=DirectiveRetired)
def retire_directive(request: Request, id: int) -> DirectiveRetired:
    directive = get_object_or_404(Directive, pk=id)
    changed = orders.retire_directive(request.caller, directive)
    return DirectiveRetired.of(directive, changed)


@router.post("/directives/{int:id}/gates", auth=OPERATORS, response={201: GateOut})
def add_gate(request: Request, id: int, body: GateIn) -> Status[Gate]:
    directive = get_object_or_404(Directive, pk=id)
    gate = gates.promote(request.caller, directive, body.pattern, body.regex)
    gates.await_host(gate)
    return Status(201, gate)


@router.post("/gates/{int:id}/unlock", auth=OPERATORS, response=GateUnlocked)
def unlock_gate(request: Request, id: int) -> GateUnlocked:
    gate = get_object_or_404(Gate, pk=id)
    changed = gates.unlock(request.caller, gate)
    return GateUnlocked.of(gate, changed)


@router.post("/gates/{int:id}/remove", auth=OPERATORS, response=GateRemoved)
def remove_gate(request: Request, id: int) -> dict[str, int]:
    gates.remove(request.caller, get_object_or_404(Gate, pk=id))
    return {"id": id}


@router.get("/state", response=Listing[ValueOut])
def show_state(request: Request, agent: str = "") -> dict[str, Any]:
    owner = agents.overseen_by(request.caller, agent)
    return {"items": list(owner.values.values("key", "value"))}


@router.post("/state", response=ValueOut)
def set_state(request: Request, body: ValueIn) -> dict[str, str]:
    agent = agents.acted_for(request.caller, body.agent)
    state.set_value(agent, body.key, body.value, author_of(request.caller))
    return {"key": body.key, "value": body.value}


@router.get("/todos", response=Page[TodoOut])
def list_todos(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    owner = agents.overseen_by(request.caller, agent)
    return page_of(todo_list.todos(owner), paging)


@router.post("/todos", response={201: TodoOut})
def add_todo(request: Request, body: TodoIn) -> Status[Todo]:
    agent = agents.acted_for(request.caller, body.agent)
    todo = todo_list.save_todo(agent, body.text, body.status, author_of(request.caller))
    return Status(201, todo)


@router.post("/todos/{int:id}", response=TodoMoved)
def set_todo_status(request: Request, id: int, body: TodoStatus) -> TodoMoved:
    todo = get_object_or_404(Todo, pk=id)
    changed = todo.status != body.status
    todo_list.set_status(request.caller, todo, body.status)
    return TodoMoved.of(todo, changed)


@router.get("/proposals", auth=PEOPLE, response=Page[Entry])
def list_proposals(request: Request, paging: Paged) -> dict[str, Any]:
    return page_of(proposals.open_proposals(), paging)


@router.post("/proposals", auth=AGENTS, response={201: Entry})
def add_proposal(request: Request, body: Text) -> Status[Proposal]:
    return Status(201, proposals.propose(request.caller.as_agent(), body.text))
