"""The giver's memory, as it goes to the taker with the work.

Directives, gates and to-dos are copied, and the giver keeps its own. Open questions move, so that
each answer reaches the agent that needs it.
"""

from dataclasses import asdict, dataclass, field

from fleet.models import Agent, Send
from fleet.models.sends import OWN_PROMPT
from fleet.terminal.transcripts import masking
from handoffs import holdings
from handoffs.briefing import parcel, requests
from handoffs.briefing.accounts import Quote
from handoffs.memory import authors, gates, todo_list
from handoffs.memory import directives as orders
from handoffs.memory.limits import make_room
from handoffs.models import Directive, Gate, Question, Todo, Transfer


@dataclass
class Carried:
    """The ids of what a transfer made or moved, so that a cancel can undo just that."""

    directives: list[int] = field(default_factory=list)
    gates: list[int] = field(default_factory=list)
    todos: list[int] = field(default_factory=list)
    questions: list[int] = field(default_factory=list)
    sends: list[int] = field(default_factory=list)  # that waited for the giver, and are quoted


def check_room(giver: Agent, taker: Agent) -> None:
    in_force = orders.directives(taker)
    new_directives = orders.directives(giver).exclude(text__in=in_force.values("text"))
    make_room(in_force, "directives", adding=new_directives.count())
    open_todos = todo_list.todos(taker)
    new_todos = todo_list.todos(giver).exclude(text__in=open_todos.values("text"))
    make_room(open_todos, "open to-dos", adding=new_todos.count())


def carry(transfer: Transfer, giver: Agent) -> None:
    """Call it with both agents locked."""
    taker = transfer.taker
    check_room(giver, taker)
    carried = Carried()
    for directive in orders.directives(giver).prefetch_related("gates"):
        copy_directive(directive, taker, carried)
    gates.changed(taker)
    copy_todos(giver, taker, carried)
    questions = giver.questions.filter(is_open=True).order_by("pk")
    carried.questions = [question.pk for question in questions]
    questions.update(agent=taker)

    # People's prompts that are not typed yet were meant for whoever has the work.
    asked = list(transfer.asked)
    untyped = giver.sends.filter(state__in=Send.OPEN, step=Send.Step.WAITING).order_by("pk")
    earlier = untyped.filter(created_at__lte=transfer.created_at)
    for send in earlier.exclude(text__startswith=OWN_PROMPT):
        if send.suits_a_successor:
            quote = Quote(masking.fit_words(send.text), send.created_at)
            quote.author = requests.sender_of(send.author, send.text)
            asked.append(parcel.as_request(quote.with_remark("which it never got"), giver))
            carried.sends.append(send.pk)
    transfer.change(carried=asdict(carried), asked=asked)

    # A giver passes on all that it has, so work from two agents is one from here on.
    held = list(holdings.held_by(giver).values_list("work", flat=True))
    Transfer.objects.filter(work__in=held).update(work=transfer.work)


def copy_directive(directive: Directive, taker: Agent, carried: Carried) -> None:
    """One that the taker has already, as when work comes back, only gains the gates it lacks."""
    tag = Directive.Tag(directive.tag)
    same_text = orders.directives(taker).filter(text=directive.text)
    copy = next((each for each in same_text if not tag.is_stricter_than(each.tag)), None)
    if not copy:
        copy = taker.directives.create(
            text=directive.text,
            tag=tag,
            author=authors.name_of(directive.agent, directive.author),
            source_id=directive.source_id,
        )
        carried.directives.append(copy.pk)
    for gate in directive.gates.all():
        if not copy.gates.filter(pattern=gate.pattern, regex=gate.regex).exists():
            carried.gates.append(copy.gates.create(pattern=gate.pattern, regex=gate.regex).pk)


def copy_todos(giver: Agent, taker: Agent, carried: Carried) -> None:
    givers, takers = todo_list.todos(giver), todo_list.todos(taker)
    # When work comes back, the taker still lists as open what the giver has done meanwhile.
    finished = giver.todos.filter(status=Todo.Status.DONE).exclude(text__in=givers.values("text"))
    for done in finished.exclude(author=""):
        originals = takers.filter(text=done.text, created_at__lte=done.created_at)
        originals.update(status=Todo.Status.DONE)
    for todo in givers:
        if not takers.filter(text=todo.text).exists():
            author = authors.name_of(giver, todo.author)
            copy = taker.todos.create(text=todo.text, status=todo.status, author=author)
            carried.todos.append(copy.pk)


def give_back(transfer: Transfer) -> None:
    """The taker has never read of these."""
    carried = Carried(**transfer.carried)
    Gate.objects.filter(pk__in=carried.gates).delete()
    Directive.objects.filter(pk__in=carried.directives).delete()
    Todo.objects.filter(pk__in=carried.todos).delete()
    if transfer.giver:
        Question.objects.filter(pk__in=carried.questions).update(agent=transfer.giver)
    gates.changed(transfer.taker)
