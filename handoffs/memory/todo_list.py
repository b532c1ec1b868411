"""An agent's own next steps."""

from django.db.models import QuerySet

from fleet.access import Caller
from fleet.models import Agent
from handoffs.limits import make_room, one_writer
from handoffs.memory import authors, verbatim
from handoffs.models import Todo


def todos(agent: Agent) -> QuerySet[Todo]:
    return agent.todos.exclude(status=Todo.Status.DONE)


def save_todo(agent: Agent, text: str, status: str, author: str) -> Todo:
    """An open to-do with the same text takes the status, and is not added again."""
    text = verbatim(text)
    with one_writer(agent):
        known = todos(agent).filter(text=text).first()
        if known:
            move(known, status, author)
            return known
        if status != Todo.Status.DONE:
            make_room(todos(agent), "open to-dos")
        return agent.todos.create(text=text, status=status, author=author)


def set_status(caller: Caller, todo: Todo, status: str) -> None:
    caller.may_act_for(todo.agent)
    with one_writer(todo.agent):
        todo.refresh_from_db()
        if todo.status == Todo.Status.DONE and status != Todo.Status.DONE:
            make_room(todos(todo.agent), "open to-dos")
        move(todo, status, authors.author_of(caller))


def move(todo: Todo, status: str, author: str) -> None:
    """The audit log shows it when someone other than its author moves a to-do."""
    if todo.author != author and todo.status != status:
        owner = authors.name_of(todo.agent, todo.author)
        detail = f"to-do {todo.pk} of {owner}, from {todo.status} to {status}: {todo.text}"
        authors.audit(todo.agent, author, "move to-do", detail)
    todo.change(status=status)
