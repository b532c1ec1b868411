from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.api import AGENTS, ANYONE, OPERATORS, PEOPLE, Effect, Listing, Page
from fleet.web.declaring import Whose, command, operation
from handoffs.memory import directives, gates, proposals, state, todo_list, verbatim
from handoffs.memory.authors import author_of
from handoffs.models import Directive, Gate, Proposal, Todo
from handoffs.snapshots.review_operations import Entry


class GateOut(Schema):
    id: int
    pattern: str
    regex: bool
    unlocked: bool
    not_in_force: str = Field(description="Why it would deny nothing now; empty if it holds")

    @staticmethod
    def resolve_not_in_force(gate: "Gate | GateOut") -> str:
        return gates.why_not_in_force(gate) if isinstance(gate, Gate) else gate.not_in_force


class DirectiveOut(Schema):
    id: int
    scope: Literal["agent", "repository", "fleet"]
    agent: str | None = Field(None, alias="agent.name")
    repository: str
    text: str
    created_at: datetime
    tag: str
    author: str
    gates: list[GateOut]


class DirectiveChanged(DirectiveOut, Effect):
    reach: int = Field(description="How many agents it is for at present")


class GateUnlocked(GateOut, Effect):
    pass


class GateRemoved(Schema):
    id: int


class ValueOut(Schema):
    key: str
    value: str


class ValueSet(ValueOut, Effect):
    pass


class TodoOut(Entry):
    status: str


class TodoChanged(TodoOut, Effect):
    pass


@command("directive list")
@operation("GET /directives", ANYONE, Page[DirectiveOut])
def list_directives(caller: Caller, agent: Whose = "") -> QuerySet[Directive]:
    """List the directives that bind an agent, or else those for repositories and the fleet."""
    if agent or caller.agent:
        return directives.in_force(agents.overseen_by(caller, agent)).prefetch_related("gates")
    return directives.shared().prefetch_related("gates")


@command("directive add TEXT")
@operation("POST /directives", ANYONE, DirectiveChanged, 201)
def add_directive(
    caller: Caller,
    text: str,
    tag: Literal["auto", "confirm", "hard"] = "auto",
    agent: Whose = "",
    repository: Annotated[
        str, Field(max_length=1000), "For all agents of this one: its folder, remote or name"
    ] = "",
    fleet: Annotated[bool, "For every agent"] = False,
) -> DirectiveChanged:
    """Record an order that every briefing repeats word for word."""
    named = [each for each in (agent, repository, fleet) if each]
    if len(named) > 1:
        raise Problem("bad-request", "Give only one of --agent, --repository and --fleet.")
    if not named and not caller.agent:
        detail = "Say whom it is for: --agent NAME, --repository DIR or --fleet."
        raise Problem("not-an-agent", detail, 403)
    if repository or fleet:
        before = set(directives.shared().values_list("pk", "tag"))
        directive = directives.add_shared(caller, repository, text, tag)
    else:
        owner = agents.acted_for(caller, agent)
        before = set(directives.in_force(owner).values_list("pk", "tag"))
        directive = directives.add_directive(owner, text, tag, author_of(caller))
    return DirectiveChanged.of(directive, (directive.pk, directive.tag) not in before)


@command("directive retire ID", says="Directive {id} is retired: {text}")
@operation("POST /directives/{id}/retire", ANYONE, DirectiveChanged)
def retire_directive(caller: Caller, id: int) -> DirectiveChanged:
    """Stop carrying a directive."""
    directive = get_object_or_404(Directive, pk=id)
    return DirectiveChanged.of(directive, directives.retire_directive(caller, directive))


@command("gate add DIRECTIVE PATTERN", renamed={"id": "directive"})
@operation("POST /directives/{id}/gates", OPERATORS, GateOut, 201)
def add_gate(
    caller: Caller, id: int, pattern: str, regex: Annotated[bool, "Not plain text"] = False
) -> Gate:
    """Enforce a hard directive: deny shell commands that contain the pattern."""
    gate = gates.promote(caller, get_object_or_404(Directive, pk=id), pattern, regex)
    gates.await_hosts(gate)
    return gate


@command("gate unlock ID", says="Gate {id} lets one command through.")
@operation("POST /gates/{id}/unlock", OPERATORS, GateUnlocked)
def unlock_gate(caller: Caller, id: int) -> GateUnlocked:
    """Let one matching command through."""
    gate = get_object_or_404(Gate, pk=id)
    return GateUnlocked.of(gate, gates.unlock(caller, gate))


@command("gate remove ID", says="Gate {id} is removed. Its directive stays.")
@operation("POST /gates/{id}/remove", OPERATORS, GateRemoved)
def remove_gate(caller: Caller, id: int) -> GateRemoved:
    """Stop enforcing. The directive stays."""
    gates.remove(caller, get_object_or_404(Gate, pk=id))
    return GateRemoved(id=id)


@command("state list", columns="key value", empty="None. Try `fleet state set KEY VALUE`.")
@operation("GET /state", ANYONE, Listing[ValueOut])
def show_state(caller: Caller, agent: Whose = "") -> Iterable[object]:
    """List the kept values."""
    return agents.overseen_by(caller, agent).values.values("key", "value")


@command("state set KEY VALUE")
@operation("POST /state", ANYONE, ValueSet)
def set_state(
    caller: Caller,
    key: Annotated[str, Field(min_length=1, max_length=128)],
    value: Annotated[str, "An empty one removes the key"] = "",
    agent: Whose = "",
) -> ValueSet:
    """Keep a value for later briefings."""
    changed = state.set_value(agents.acted_for(caller, agent), key, value, author_of(caller))
    return ValueSet(key=key, value=value and verbatim(value), changed=changed)


@command("todo list", columns="id status text", empty="None. Try `fleet todo add TEXT`.")
@operation("GET /todos", ANYONE, Page[TodoOut])
def list_todos(caller: Caller, agent: Whose = "") -> QuerySet[Todo]:
    """List the open to-dos."""
    return todo_list.todos(agents.overseen_by(caller, agent))


@command("todo add TEXT", says="To-do {id} is open: {text}", without="status")
@operation("POST /todos", ANYONE, TodoChanged, 201)
def add_todo(
    caller: Caller, text: str, status: Todo.Status = Todo.Status.PENDING, agent: Whose = ""
) -> TodoChanged:
    """Add a to-do."""
    owner = agents.acted_for(caller, agent)
    before = set(todo_list.todos(owner).values_list("pk", "status"))
    todo = todo_list.save_todo(owner, text, status, author_of(caller))
    return TodoChanged.of(todo, (todo.pk, todo.status) not in before)


@command("todo set ID STATUS", says="To-do {id} is {status}.")
@operation("POST /todos/{id}", ANYONE, TodoChanged)
def set_todo_status(
    caller: Caller, id: int, status: Todo.Status = Todo.Status.PENDING
) -> TodoChanged:
    """Change a to-do's status."""
    todo = get_object_or_404(Todo, pk=id)
    changed = todo.status != status
    todo_list.set_status(caller, todo, status)
    return TodoChanged.of(todo, changed)


@operation("GET /proposals", PEOPLE, Page[Entry])
def list_proposals() -> QuerySet[Proposal]:
    return proposals.open_proposals()


@command("propose TEXT", fields="id text")
@operation("POST /proposals", AGENTS, Entry, 201)
def add_proposal(caller: Caller, text: str) -> Proposal:
    """As an agent: propose a lasting rule for the project's instructions file."""
    return proposals.propose(caller.as_agent(), text)
