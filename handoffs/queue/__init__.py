"""Lining up tasks, and what a person does with one: move, drop, answer, accept or return it."""

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Min, Q, QuerySet

from fleet import agents, clock, dispatch, sends
from fleet.access import Caller, lead_prompts, teams
from fleet.errors import Problem
from fleet.models import Agent, PurgedSecret, Role, Send
from fleet.terminal import pasting, runtimes
from handoffs import tasks
from handoffs.carried.words import title_of
from handoffs.memory import directives, notes
from handoffs.models import Task
from handoffs.queue import prompts

State = Task.State
MOST_QUEUED = 500
LONGEST_CHECK = 500


def queued() -> QuerySet[Task]:
    return Task.objects.filter(state=State.QUEUED).order_by("position", "pk")


def open_to(agent: Agent) -> QuerySet[Task]:
    """Those that it may take, the next first. A lead takes only what was queued for it by name."""
    its_own = Q(queued_for=agent)
    if agent.is_lead or not agent.repository:
        return queued().filter(its_own)
    of_its_team = Q(lead=None) | Q(lead__name=agent.coordinator)
    return queued().filter(its_own | Q(of_its_team, queued_for=None, repository=agent.repository))


def possible_takers() -> QuerySet[Agent]:
    return agents.everyone().filter(retired_at=None).exclude(runtime=runtimes.MANUAL)


def takers_of(task: Task) -> QuerySet[Agent]:
    if task.queued_for_id:
        return possible_takers().filter(pk=task.queued_for_id)
    anyone = possible_takers().filter(repository=task.repository, is_lead=False)
    return anyone.filter(coordinator=task.lead.name) if task.lead else anyone


@transaction.atomic
def add(
    caller: Caller,
    text: str,
    agent: Agent | None = None,
    repository: str = "",
    check: str = "",
    is_next: bool = False,
) -> Task:
    if agent and repository:
        raise Problem("bad-request", "Name an agent or a repository, but not both.")
    if queued().count() >= MOST_QUEUED:
        raise Problem("too-many", f"At most {MOST_QUEUED} tasks wait. Drop some first.", 409)
    task = Task(is_current=False, check_command=checked_command(check), begun_at=None)
    if agent:
        task.queued_for, task.repository = promptable(caller, agent), agent.repository
    else:
        task.repository = directives.repository_meant(repository or only_repository(caller))
    line_up(caller, task, text, is_next)
    caller.audit("add task", agent or task.repository, str(task))
    return task


def checked_command(check: str) -> str:
    check = check.strip()
    if len(check) > LONGEST_CHECK or not check.isprintable():
        raise Problem("bad-text", f"A check is one line of at most {LONGEST_CHECK} characters.")
    if PurgedSecret.masker().words(check) != check:
        raise Problem("bad-text", "That check holds a secret. Have it read a variable instead.")
    return check


def promptable(caller: Caller, agent: Agent) -> Agent:
    caller.may_direct(agents.in_service(agent))
    if agent.is_manual:
        raise Problem("manual-agent", f"{agent} runs outside tmux, so we cannot prompt it.")
    return agent


def only_repository(caller: Caller) -> str:
    among = teams.team_of(caller.agent) if caller.agent else Agent.objects.all()
    known = set(among.filter(retired_at=None).values_list("repository", flat=True)) - {""}
    if len(known) != 1:
        raise Problem("bad-request", "Say whom it is for: an agent, or a repository.")
    return known.pop()


def line_up(caller: Caller, task: Task, text: str, is_next: bool) -> None:
    """Save it as queued, with the words that its agent is to be told."""
    if len(text.encode(errors="replace")) > settings.FLEET_SEND_BYTES:
        limit = f"{settings.FLEET_SEND_BYTES} bytes (FLEET_SEND_BYTES)"
        raise Problem("send-too-large", f"A task is at most {limit}. Point to a file.", 413)
    text = PurgedSecret.masker().words(pasting.plain(text).lstrip("\n"))
    ends = queued().aggregate(first=Min("position", default=0), last=Max("position", default=0))
    task.position = ends["first"] - 1 if is_next else ends["last"] + 1
    task.title = task.title or title_of(text)
    task.request = lead_prompts.signed(caller.agent, text) if caller.agent else text
    task.requested_by, task.requested_at, task.lead = caller.name, clock.now(), caller.agent
    task.state, task.changed_at, task.is_in_run = State.QUEUED, clock.now(), True
    task.save()

    takers = list(takers_of(task))
    if caller.agent and not takers:
        raise Problem("forbidden", f"No agent of your team works in {task.repository}.", 403)
    refusals = [prompts.refusal_of(task, taker) for taker in takers]
    if refusals and all(refusals):
        assert refusals[0]
        raise refusals[0]
    for taker in takers:
        dispatch.nudge(taker)


def locked(caller: Caller, task: Task, *states: State) -> Task:
    """Its agent first, as everywhere. It may have been taken meanwhile, and then we ask again."""
    if task.agent:
        task.agent.lock()
    holder = task.agent_id
    task.refresh_from_db(from_queryset=Task.objects.select_for_update(no_key=True))
    if task.agent_id != holder:
        raise Problem("task-moved", f"{task.agent} has just taken {task}. Look again.", 409)
    if caller.agent and (whose := task.queued_for or task.agent):
        caller.may_direct(whose)
    elif caller.agent and task.lead != caller.agent:
        raise Problem("forbidden", f"{task.requested_by} queued {task}.", 403)
    if task.state not in states:
        raise Problem("task-moved", f"Task {task.pk} is {task.state}.", 409)
    return task


@transaction.atomic
def move(caller: Caller, task: Task, place: int) -> None:
    """Among those of its repository, counted from 1. A lead reorders only what it could drop."""
    beside = queued().filter(repository=task.repository)
    if caller.agent:
        beside = beside.filter(Q(lead=caller.agent) | Q(queued_for__in=teams.team_of(caller.agent)))
    if task.agent:  # before any task, as when that agent takes one
        task.agent.lock()
    order = list(beside.select_for_update(no_key=True).only("position"))
    locked(caller, task, State.QUEUED)
    first = order[0].position
    positions = [max(each.position, first + number) for number, each in enumerate(order)]
    order.remove(task)
    order.insert(max(place, 1) - 1, task)
    for each, position in zip(order, positions, strict=True):
        each.position = position
    Task.objects.bulk_update(order, ["position"])


def place_of(task: Task) -> int:
    ahead = Q(position__lt=task.position) | Q(position=task.position, pk__lt=task.pk)
    return queued().filter(ahead, repository=task.repository).count() + 1


@transaction.atomic
def drop(caller: Caller, task: Task) -> None:
    """We interrupt no turn. An agent that has begun it is told with its next prompt."""
    locked(caller, task, State.QUEUED, State.WORKING, State.WAITING, State.FINISHED)
    if caller.agent and task.state == State.FINISHED:
        raise Problem("forbidden", f"Only a person takes {task} off the list for review.", 403)
    agent, was_open = task.agent, task.is_open
    said = f"{caller.name} dropped it."
    is_unread = tasks.withdraw_prompt(task, said)
    tasks.move(task, State.DROPPED, summary=said)
    if agent and was_open:
        if not is_unread:
            text = f"{caller.name} dropped your {task}, “{task.title}”. Do no more work on it."
            agent.notes.create(author="fleet", text=text, for_prompt=True)
        tasks.take_up_interrupted(agent)
        dispatch.nudge(agent)
    caller.audit("drop task", agent or task.queued_for or task.repository, str(task))


@transaction.atomic
def finish(caller: Caller, task: Task) -> None:
    """For one that waits on an offer which nobody wants, as in "Shall I also...?"."""
    agent = locked(caller, task, State.WORKING, State.WAITING).holder
    tasks.withdraw_prompt(task, f"{caller.name} marked the task as finished.")
    tasks.move(task, State.FINISHED)
    tasks.take_up_interrupted(agent)
    dispatch.nudge(agent)
    caller.audit("finish task", agent, str(task))


@transaction.atomic
def accept(caller: Caller, task: Task) -> None:
    """It records a person's word, and merges nothing."""
    locked(caller, task, State.FINISHED)
    task.change(state=State.ACCEPTED, accepted_by=caller.name, changed_at=clock.now())
    caller.audit("accept task", task.holder, str(task))


@transaction.atomic
def send_back(caller: Caller, task: Task, text: str) -> None:
    """To the head of its agent's queue, since its changes lie in that worktree."""
    locked(caller, task, State.FINISHED, State.ACCEPTED)
    if caller.agent and task.state == State.ACCEPTED:
        raise Problem("forbidden", f"{task.accepted_by} has accepted {task}.", 403)
    agent = promptable(caller, task.holder)
    task.queued_for, task.repository = agent, agent.repository
    task.is_current, task.accepted_by, task.send = False, "", None
    line_up(caller, task, text, is_next=True)
    caller.audit("return task", agent, str(task))


def answer(caller: Caller, task: Task, text: str) -> Send | None:
    """It is typed. Where it cannot be, it waits as a note for the agent's next prompt or briefing."""
    with transaction.atomic():
        locked(caller, task, State.WAITING)
        agent = task.holder
        if caller.role != Role.COORDINATOR and agent.has_live_pane:
            return sends.submit(caller, agent, text)
        notes.add_note(caller, agent, text, for_briefing=True)
        return None


def answer_on_its_way(task: Task) -> Send | None:
    later = task.holder.sends.filter(state__in=Send.OPEN, created_at__gte=task.changed_at)
    return later.exclude(text__startswith=pasting.OWN_PROMPT).first()
