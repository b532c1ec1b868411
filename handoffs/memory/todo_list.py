"""An agent's own next steps."""

from django.db.models import QuerySet

from fleet.access import Caller
from fleet.models import Agent
from handoffs.memory.limits import checked, make_room
from handoffs.models import Todo


def todos(agent: Agent) -> QuerySet[Todo]:
    return agent.todos.exclude(status=Todo.Status.DONE)


def save_todo(agent: Agent, text: str, status: str, author: str) -> Todo:
    if known := todos(agent).filter(text=checked(text)).first():
        known.change(status=status)
        return known
    make_room(todos(agent), "open to-dos")
    return agent.todos.create(text=checked(text), status=status, author=author)


def set_status(caller: Caller, todo: Todo, status: str) -> None:
    caller.may_act_for(todo.agent)
    todo.change(status=status)
