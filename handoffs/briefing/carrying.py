"""The giver's tasks and memory, as they go to the taker.

Tasks, their words and open questions move. Directives, gates, to-dos and values are copied, and
the giver keeps its own.
"""

from dataclasses import asdict, dataclass, field

from django.db.models import Q

from fleet import clock
from fleet.models import Agent, Send
from fleet.models.sends import OWN_PROMPT
from fleet.terminal.transcripts import masking
from handoffs import holdings, tasks
from handoffs.briefing import trails
from handoffs.carried.words import TRANSFER
from handoffs.limits import make_room
from handoffs.memory import authors, gates, todo_list
from handoffs.memory import directives as orders
from handoffs.models import Directive, Gate, Question, StateValue, Task, Todo, Transfer, Word


@dataclass
class Carried:
    """The ids of what a transfer made or moved, so that a cancel can undo just that."""

    directives: list[int] = field(default_factory=list)
    gates: list[int] = field(default_factory=list)
    todos: list[int] = field(default_factory=list)
    questions: list[int] = field(default_factory=list)
    sends: list[int] = field(default_factory=list)  # that waited for the giver, and are quoted
    tasks: list[int] = field(default_factory=list)
    givers_task: int | None = None  # the one that it was at
    its_state: list[str] = field(default_factory=list)  # as `tasks.move` takes it
    takers_task: int | None = None
    queued: list[int] = field(default_factory=list)  # that waited for the giver by name
    new_tasks: list[int] = field(default_factory=list)
    words: list[int] = field(default_factory=list)
    new_words: list[int] = field(default_factory=list)
    lifted: list[int] = field(default_factory=list)  # the taker's directives, when work comes back
    values: list[int] = field(default_factory=list)
    # The taker's own rows that work which came back has changed, as they were
    outdated_values: list[tuple[int, str, str, str]] = field(default_factory=list)
    closed_todos: list[tuple[int, str]] = field(default_factory=list)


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
    # A giver passes on all that it has, so work from two agents is one from here on.
    held = list(holdings.held_by(giver).values_list("work", flat=True))
    Transfer.objects.filter(work__in=held).update(work=transfer.work)
    left_it = Transfer.objects.handed().filter(work=transfer.work, giver=taker).brief().last()

    if left_it:
        lift_directives(left_it, carried)
    for directive in orders.directives(giver).prefetch_related("gates"):
        copy_directive(directive, giver, taker, carried)
    gates.changed(taker)
    copy_todos(giver, taker, carried)
    copy_values(giver, taker, carried, is_coming_back=left_it is not None)
    questions = giver.questions.filter(is_open=True).order_by("pk")
    carried.questions = [question.pk for question in questions]
    questions.update(agent=taker)
    task = move_tasks(giver, taker, carried)

    # People's prompts that are not typed yet were meant for whoever has the work.
    untyped = giver.sends.filter(state__in=Send.OPEN, step=Send.Step.WAITING).order_by("pk")
    earlier = untyped.filter(created_at__lte=transfer.created_at)
    for send in earlier.exclude(text__startswith=OWN_PROMPT):
        if send.suits_a_successor:
            text = masking.fit_words(send.text)
            task = after_words(taker, task, text, carried)
            said = {"text": text, "author": send.author, "created_at": send.created_at}
            word = taker.words.create(task=task, agent=giver, send=send, **said)
            carried.new_words.append(word.pk)
            carried.sends.append(send.pk)
    if transfer.note and not (task and task.is_open):  # one that waits must first be read
        task = after_words(taker, task, transfer.note, carried)
    add_note(transfer, task, carried)
    own = Task.objects.filter(pk=carried.takers_task or 0, state__in=Task.OPEN).first()
    if own and not (task and task.is_open):
        tasks.make_current(own, taker)
    transfer.change(carried=asdict(carried), task=task)


def after_words(taker: Agent, task: Task | None, text: str, carried: Carried) -> Task | None:
    following = tasks.after_words(taker, task, text, clock.now())
    if following and following != task:
        carried.new_tasks.append(following.pk)
    return following


def carry_spool(transfer: Transfer) -> None:
    """Its sender gives nothing up, so it is a task of the taker's own."""
    taker, carried = transfer.taker, Carried()
    task = tasks.current(taker)
    carried.takers_task = task.pk if task else None
    if not task or task.state != Task.State.WORKING:
        task = tasks.begin(taker, f"Take up {transfer.source}")
        carried.new_tasks = [task.pk]
    add_note(transfer, task, carried)
    transfer.change(carried=asdict(carried), task=task)


def move_tasks(giver: Agent, taker: Agent, carried: Carried) -> Task | None:
    """Returns the one that the giver was at. Those that it had closed before stay its own."""
    task, interrupted = tasks.current(giver), tasks.current(taker)
    moving = giver.tasks.filter(Q(state__in=Task.OPEN) | Q(is_current=True))
    carried.tasks = list(moving.values_list("pk", flat=True))
    carried.words = list(giver.words.values_list("pk", flat=True))
    carried.takers_task = interrupted.pk if interrupted else None
    moving.update(agent=taker, is_current=False)
    if not taker.is_manual and taker.repository == giver.repository:
        # One that was sent back stays, since its changes lie in the giver's worktree.
        unbegun = giver.queued_tasks.filter(state=Task.State.QUEUED, begun_at=None)
        unbegun = unbegun.filter(Q(lead=None) | Q(lead__name=taker.coordinator))
        carried.queued = list(unbegun.values_list("pk", flat=True))
        unbegun.update(queued_for=taker)
    giver.words.update(carrier=taker, is_offered=False, awaits_entry=False)
    if task:
        carried.givers_task, carried.its_state = task.pk, [task.state, task.question, task.summary]
        tasks.make_current(task, taker)
    return task


def add_note(transfer: Transfer, task: Task | None, carried: Carried) -> None:
    if transfer.note:
        said = {"text": transfer.note, "author": transfer.requested_by, "occasion": TRANSFER}
        word = transfer.taker.words.create(task=task, agent=transfer.taker, **said)
        carried.new_words.append(word.pk)


def lift_directives(left_it: Transfer, carried: Carried) -> None:
    """When work comes back, its first holder still has the orders that were retired meanwhile."""
    assert left_it.giver
    trail = list(Transfer.objects.handed().filter(work=left_it.work, pk__gte=left_it.pk).brief())
    copies = [pk for each in trail for pk in Carried(**each.carried).directives]
    retired = Directive.objects.filter(pk__in=copies).exclude(retired_at=None).values("text")
    had_then = orders.directives(left_it.giver).filter(created_at__lte=left_it.handed_at)
    carried.lifted = list(had_then.filter(text__in=retired).values_list("pk", flat=True))
    for pk in carried.lifted:
        detail = f"directive {pk}, whose copy was retired while the work was away"
        authors.audit(left_it.giver, "fleet", "retire directive", detail)
    Directive.objects.filter(pk__in=carried.lifted).update(retired_at=clock.now())


def copy_values(giver: Agent, taker: Agent, carried: Carried, is_coming_back: bool) -> None:
    """The taker's own value, such as its port, stays. One that it had for this work is outdated."""
    takers = {each.key: each for each in taker.values.all()}
    for each in giver.values.all():
        own, author = takers.get(each.key), authors.name_of(giver, each.author)
        if not own:
            copy = taker.values.create(key=each.key, value=each.value, author=author)
            carried.values.append(copy.pk)
        elif is_coming_back and own.created_at < each.created_at and own.value != each.value:
            carried.outdated_values.append(
                (own.pk, own.value, own.author, own.created_at.isoformat())
            )
            own.change(value=each.value, author=author, created_at=each.created_at)


def copy_directive(directive: Directive, giver: Agent, taker: Agent, carried: Carried) -> None:
    """One that the taker has already, as when work comes back, only gains the gates it lacks."""
    tag = Directive.Tag(directive.tag)
    same_text = orders.directives(taker).filter(text=directive.text)
    copy = next((each for each in same_text if not tag.is_stricter_than(each.tag)), None)
    if not copy:
        copy = taker.directives.create(
            text=directive.text,
            tag=tag,
            author=authors.name_of(giver, directive.author),
            source_id=directive.source_id,
            word_id=directive.word_id,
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
        carried.closed_todos += originals.values_list("pk", "status")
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
    StateValue.objects.filter(pk__in=carried.values).delete()
    Word.objects.filter(pk__in=carried.new_words).delete()
    Directive.objects.filter(pk__in=carried.lifted).update(retired_at=None)
    for pk, value, author, created_at in carried.outdated_values:
        StateValue.objects.filter(pk=pk).update(value=value, author=author, created_at=created_at)
    for pk, status in carried.closed_todos:
        Todo.objects.filter(pk=pk).update(status=status)
    giver, taker = transfer.giver_of_work, transfer.taker
    said_to_the_taker = taker.words.exclude(pk__in=carried.words)
    said_to_the_taker.filter(task__in=[*carried.tasks, *carried.new_tasks]).update(
        task=carried.takers_task
    )
    Task.objects.filter(pk__in=carried.new_tasks).delete()
    if giver:
        Question.objects.filter(pk__in=carried.questions).update(agent=giver)
        Word.objects.filter(pk__in=carried.words).update(carrier=giver)
        Task.objects.filter(pk__in=carried.tasks).update(agent=giver, is_current=False)
        taker.queued_tasks.filter(pk__in=carried.queued).update(queued_for=giver)
        trails.forget(giver)
        for task in Task.objects.filter(pk=carried.givers_task or 0):
            tasks.make_current(task, giver)
            state, question, summary = carried.its_state
            tasks.move(task, Task.State(state), question, summary)
    for task in Task.objects.filter(pk=carried.takers_task or 0):
        tasks.make_current(task, taker)
    gates.changed(transfer.taker)
