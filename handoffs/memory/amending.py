"""What an agent closes, lifts and rewords by lines in a document, and how it is told of them."""

from collections.abc import Iterator

from django.db import transaction

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.text import one_line
from handoffs.formats import parts
from handoffs.formats.amendments import amendments
from handoffs.formats.document import Document
from handoffs.memory import directives, todo_list, verbatim
from handoffs.models import Directive, Todo

NAME_ROWS = ("todo-done", "directive-lift")
REWORD = ("todo-reword", "directive-reword")
MOST_CHANGES = 600
LENGTHS = (300, 120, 60)  # of each text in a list: the longest at which all of them fit

INTRODUCTION = (
    "The following stay open by themselves, so do not copy them. To close or change one, add a "
    "line of its own to the snapshot, as shown, with its number for ID."
)
TODOS = (
    "Open to-dos. Finished or dropped: <!-- todo-done: ID ID -->. "
    "Changed: <!-- todo-reword: ID new words -->."
)
DIRECTIVES = (
    "Directives. Lifted by your user: <!-- directive-lift: ID ID -->. "
    "Changed by your user: <!-- directive-reword: ID new words -->. If one that only a person "
    "lifts has been overruled, ask for that among your questions."
)
QUESTIONS = (
    "Open questions. If one needs no answer any more, write `Settled: question ID` and why, "
    "in the snapshot's section for questions."
)


def open_items(agent: Agent, room: int) -> str:
    """For the request for a snapshot, in at most `room` bytes. It says what it leaves out."""
    asked = agent.questions.filter(is_open=True).order_by("pk")
    lists = {
        TODOS: [(str(todo.pk), todo.text) for todo in todo_list.todos(agent)],
        DIRECTIVES: [(label(each), each.text) for each in directives.in_force(agent)],
        QUESTIONS: [(str(question.pk), question.text) for question in asked],
    }
    most = max(map(len, lists.values()))
    if not most:
        return ""
    sizes = [(most, length) for length in LENGTHS]
    sizes += [(most >> halved, LENGTHS[-1]) for halved in range(1, most.bit_length() + 1)]
    for count, length in sizes:
        blocks = [listed(head, items, count, length) for head, items in lists.items() if items]
        text = parts.joined(INTRODUCTION, *blocks)
        if parts.size(text) <= room:
            return text
    return ""


def label(directive: Directive) -> str:
    return f"{directive.pk}" if directive.is_its_agents else f"{directive.pk} (only a person lifts)"


def listed(head: str, items: list[tuple[str, str]], count: int, length: int) -> str:
    lines = [f"- {name}: {one_line(text[: 2 * length], length)}" for name, text in items[:count]]
    if len(items) > count:
        lines.append(f"- {len(items) - count} more are left out. Your briefing has their numbers.")
    return "\n".join([head, *lines])


def changes(document: Document) -> list[tuple[str, int, str]]:
    """Each as its verb, the number of its row, and any new words."""
    found: list[tuple[str, int, str]] = []
    for line in amendments(document):
        if line.verb in NAME_ROWS:
            found += [(line.verb, number, "") for number in line.numbers]
        elif line.verb in REWORD and line.number_and_text:
            found.append((line.verb, *line.number_and_text))
    return list(dict.fromkeys(found))[:MOST_CHANGES]


def apply(agent: Agent, document: Document) -> list[str]:
    """With the agent's own rights, whoever hands the document in. Returns what was refused."""
    refused = []
    for verb, number, text in changes(document):
        try:
            with transaction.atomic():
                change(agent, row_for(agent, verb, number), text)
        except Problem as problem:
            refused.append(f"`{verb}: {number}` changes nothing. {problem.detail}")
    return refused


def foreseen_refusals(agent: Agent, document: Document) -> Iterator[str]:
    """As `apply` would say, while the agent can still mend its lines."""
    for verb, number, _ in changes(document):
        try:
            row_for(agent, verb, number)
        except Problem as problem:
            yield f"`{verb}: {number}` changes nothing. {problem.detail}"


def row_for(agent: Agent, verb: str, number: int) -> Todo | Directive:
    """The row that a line names, if the agent may change it so."""
    row: Todo | Directive | None
    if verb.startswith("todo"):
        row = agent.todos.filter(pk=number).first()
        if row and row.author and verb in REWORD:
            raise Problem("forbidden", f"Its words are {row.author}'s, so they stay.", 403)
    else:
        row = directives.that_bind(agent).filter(pk=number).first()
        if row and not row.is_its_agents and not row.retired_at:
            raise Problem("forbidden", "Only a person lifts or rewords that one.", 403)
    if not row:
        raise Problem("not-found", "You have none with that number.", 404)
    return row


def change(agent: Agent, row: Todo | Directive, new_words: str) -> None:
    """A second time it does nothing, since a snapshot that is written again repeats its lines."""
    caller = Caller(agent.name, Role.AGENT, agent)
    if isinstance(row, Directive):
        if not row.retired_at and directives.retire_directive(caller, row) and new_words:
            directives.add_directive(agent, new_words, row.tag, author="")
    elif new_words:
        row.change(text=verbatim(new_words))
    else:
        todo_list.set_status(caller, row, Todo.Status.DONE)
