"""How a task begins and where it stands. Each rule runs with the task's agent locked."""

import re
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet

from fleet import clock
from fleet.access import Caller, teams
from fleet.errors import Problem
from fleet.models import Agent, PurgedSecret, Send
from fleet.prepared import prepared
from handoffs.carried.standing import Standing
from handoffs.carried.trail import closing_question
from handoffs.carried.words import is_request, persons_part, title_of
from handoffs.limits import checked
from handoffs.models import Snapshot, Task

State = Task.State
REPLACED = "A person began another task."
NEW_TASK = re.compile(r"(?i)\W{0,5}(new|next|another) task ?[:.–—-]")
THANKS = re.compile(  # an "ok" by itself may be a go-ahead
    r"(?i)(ok\w{0,2}\b)?(\W{0,5}(thanks?|thx|ty|you|great|perfect|nice|cool|good|job|work|lgtm|"
    r"cheers|bye)\b){1,5}\W{0,5}"
)


@prepared
def current_rows(agent_id: int) -> QuerySet[Task]:
    return Task.objects.filter(agent=agent_id, is_current=True)


def current(agent: Agent) -> Task | None:
    """The one that it is at. After that is closed, it stays until another begins."""
    fetched: list[Task] | None = getattr(agent, "current_tasks", None)
    found = current_rows(agent.pk) if fetched is None else fetched
    return next(iter(found), None)


def with_current(agents: QuerySet[Agent]) -> QuerySet[Agent]:
    tasks = Task.objects.filter(is_current=True)
    return agents.prefetch_related(Prefetch("tasks", tasks, to_attr="current_tasks"))


def current_of(agents: Iterable[Agent]) -> dict[int, Task]:
    found = Task.objects.filter(agent__in=agents, is_current=True)
    return {task.agent_id: task for task in found if task.agent_id}


def declared_standing(task: Task | None) -> Standing | None:
    """None while it is working, since then the transcript can say more."""
    if task and task.state == State.WAITING:
        return Standing.waiting(task.question)
    if task and task.state in (State.FINISHED, State.ACCEPTED):
        return Standing.finished(task.summary)
    return Standing.dropped(task.summary) if task and task.state == State.DROPPED else None


def visible_to(caller: Caller) -> QuerySet[Task]:
    """Newest first. An agent sees its own, its team's, and those whose words it carries."""
    rows = Task.objects.select_related("agent", "queued_for").order_by("-pk")
    if not caller.agent:
        return rows
    carried = caller.agent.words.values("task")
    team = teams.with_team(caller.agent)
    of_its_team = Q(agent__in=team) | Q(queued_for__in=team) | Q(lead=caller.agent)
    return rows.filter(of_its_team | Q(pk__in=carried))


def find(caller: Caller, pk: int) -> Task:
    task = visible_to(caller).filter(pk=pk).first()
    if not task:
        raise Problem("not-found", f"There is no task {pk}. See `fleet task list`.", 404)
    return task


def begin(agent: Agent, title: str, at: datetime | None = None) -> Task:
    at = at or clock.now()
    agent.tasks.filter(is_current=True).update(is_current=False)
    task = agent.tasks.create(title=title, created_at=at, changed_at=at, begun_at=at)
    task.assignments.create(agent=agent, created_at=at)
    return task


def move(
    task: Task, state: State, question: str = "", summary: str = "", at: datetime | None = None
) -> None:
    at = at or clock.now()
    task.change(state=state, question=question, summary=summary, changed_at=at, was_asked=False)


def withdraw_prompt(task: Task, why: str) -> bool:
    """True if the prompt that was to begin it is never read."""
    send = Send.objects.select_for_update().filter(pk=task.send_id or 0).first()
    if not send or not send.is_open or send.entered_at:
        return False
    return send.withdraw("task", why) and not task.was_asked


def awaits_its_prompt(task: Task) -> bool:
    send = None if task.was_asked else task.send
    return send is not None and send.is_open and not send.entered_at


def is_unknown_to(agent: Agent, task: Task) -> bool:
    """Its prompt is yet to come, and no briefing has had it. So word of an end is of another."""
    send = task.send
    if not send or send.agent_id != agent.pk or not awaits_its_prompt(task):
        return False
    return not agent.session or agent.session.created_at <= send.created_at


def after_words(agent: Agent, task: Task | None, text: str, at: datetime) -> Task | None:
    """The task to which a person's words belong. They may begin it, answer it, or reopen it."""
    if task and at < task.changed_at <= clock.now():  # they are read late, and it has moved since
        return task
    text = persons_part(text)
    if task and task.state == State.FINISHED and THANKS.fullmatch(text):
        return task
    if task and task.is_open and NEW_TASK.match(text):
        move(task, State.DROPPED, summary=REPLACED, at=at)
    if not (task and task.is_open) and is_request(text):
        return begin(agent, title_of(text), at)
    if task and task.state in (State.WAITING, State.FINISHED):
        move(task, State.WORKING, at=at)
    return task


def after_unkept_prompt(task: Task | None) -> None:
    """We do not know what was said, so in doubt there is work again."""
    if task and task.state in (State.WAITING, State.FINISHED):
        move(task, State.WORKING)


def after_notes(agent: Agent) -> None:
    """It has been given some. If they were no answer it will ask again, and wait again."""
    task = current(agent)
    if task and task.state == State.WAITING:
        move(task, State.WORKING)


def take_back(task: Task) -> None:
    """The request that began it was rewound, or was not a person's after all."""
    others = task.holder.tasks.exclude(state=State.QUEUED).filter(pk__lt=task.pk)
    earlier = others.order_by("begun_at", "pk").last()
    was_replaced = earlier is not None and earlier.summary == REPLACED
    if not task.is_current or not (was_replaced or not task.words.exclude(entry__rewound=True)):
        return
    task.words.update(task=earlier)
    task.delete()
    if earlier:
        make_current(earlier, earlier.holder)
    if earlier and was_replaced:
        move(earlier, State.WORKING, at=task.created_at)


def after_turn(task: Task | None, answer: str, at: datetime) -> None:
    """One that ends on a question waits until a person speaks. No prompt of ours is an answer."""
    if not task or task.state != State.WORKING:
        return
    if (question := closing_question(answer)) and not awaits_its_prompt(task):
        move(task, State.WAITING, question=question, at=at)


@transaction.atomic
def ask(agent: Agent, question: str, at: datetime | None = None) -> Task:
    question = kept(question)
    if not question:
        raise Problem("bad-text", "Say what you need to know.")
    task = locked_task(agent)
    if task.state in Task.SETTLED:
        task = begin(agent, "")
    move(task, State.WAITING, question=question, at=at)
    return task


@transaction.atomic
def finish(agent: Agent, summary: str, at: datetime | None = None) -> Task:
    summary = kept(summary)
    task = locked_task(agent)
    if task.state not in Task.SETTLED and not is_unknown_to(agent, task):
        withdraw_prompt(task, "The task was finished first.")
        move(task, State.FINISHED, summary=summary or task.summary, at=at)
        take_up_interrupted(agent)
    return task


def take_up_interrupted(agent: Agent) -> None:
    """A transfer can bring an agent a task while it is at another."""
    still_open = agent.tasks.filter(state__in=Task.OPEN)
    if not still_open.filter(is_current=True).exists() and (interrupted := still_open.last()):
        make_current(interrupted, agent)


def after_snapshot(agent: Agent, snapshot: Snapshot) -> None:
    """Its plan says whether work is left. A question that waits outranks that."""
    if snapshot.author:
        return
    if snapshot.says_finished:
        task = locked_task(agent)
        snapshot.change(task=task)
        # What it calls finished may be another task, after which it has not taken this one up.
        since = max(task.changed_at, agent.worked_at or task.changed_at)
        of_another = agent.tasks.filter(state=State.FINISHED, changed_at__gt=since).exists()
        if task.state == State.WORKING and not of_another and not awaits_its_prompt(task):
            finish(agent, "")
    elif snapshot.task and snapshot.task.state != State.WORKING:
        go_on_unheard(agent, snapshot.task, snapshot)


def go_on_unheard(agent: Agent, task: Task, snapshot: Snapshot) -> None:
    """Where we hear no prompts, only a later snapshot shows that a person has spoken."""
    agent.lock()
    if task.words.filter(note=None).exists():
        return
    if not task.is_open:
        snapshot.change(task=begin(agent, ""))
    elif task.snapshots.filter(created_at__gt=task.changed_at).count() > 1:  # one carried the wait
        move(task, State.WORKING)


def take_staged(agent: Agent, text: str) -> None:
    """For an agent whose sandbox keeps it from the server."""
    said = re.match(r"(?is)[\s*#`>-]*(done|ask)\b[*`]*\s*:?[*`]*(.*)", text)
    if not said:
        raise Problem("bad-text", "Begin it with `done: SUMMARY` or `ask: QUESTION`.")
    # It may be collected late. Prompts that still wait in the mailbox came after it.
    at = agent.event_at
    (finish if said[1].lower() == "done" else ask)(agent, said[2], at)


def locked_task(agent: Agent) -> Task:
    """We hear no request to a manual agent, nor any while transcripts are off."""
    agent.lock()
    return current(agent) or begin(agent, "")


def make_current(task: Task, agent: Agent) -> None:
    agent.tasks.filter(is_current=True).update(is_current=False)
    task.change(agent=agent, is_current=True)
    task.assignments.create(agent=agent)


def drop_all(agent: Agent, why: str) -> None:
    its = Q(agent=agent, state__in=Task.OPEN) | Q(queued_for=agent, state=State.QUEUED)
    for task in Task.objects.filter(its):
        move(task, State.DROPPED, summary=why)


def kept(text: str) -> str:
    """Checked and masked. It may be empty."""
    return PurgedSecret.masker().words(checked(text)) if text.strip() else ""
