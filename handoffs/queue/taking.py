"""The owner's steps: an agent that is free takes the next task, and one that has stopped is asked."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q

from fleet import clock, dispatch, sends
from fleet.access import lead_prompts, revocation
from fleet.errors import Problem
from fleet.models import Agent, Episode, Role, Send
from fleet.terminal.screen import PaneState
from fleet.text import one_line
from handoffs import holdings, queue, tasks
from handoffs.carried.trail import closing_question
from handoffs.carried.words import QUEUE, REVIEW
from handoffs.domains import upkeep
from handoffs.models import Ask, Handoff, Task, Transfer
from handoffs.models.workflows import lock_agents
from handoffs.queue import prompts
from handoffs.snapshots import outbox
from handoffs.tasks import recording
from handoffs.transcripts import following
from handoffs.transfers import relief

State = Task.State
AUTHOR = "fleet"
SETTLED = timedelta(seconds=3)  # by then a limit or a dialog that ended the turn has shown
MAY_BE_AT_THE_PANE = timedelta(minutes=1)
MAY_AWAIT_BACKGROUND = timedelta(minutes=10)
LOOK_AGAIN_SECONDS = 30  # at an obstacle whose end wakes nobody
LONGEST_LAST_WORDS = 600
UNLIKE = "was started again with other powers, and has not been prompted since"


def attend(agent: Agent) -> bool:
    """True if anything moved."""
    task = tasks.current(agent)
    if task and task.state == State.WORKING:
        return follow_prompt(task, agent) or ask_if_stopped(task, agent)
    if (task and task.is_open) or not queue.open_to(agent).exists():
        return False
    if why_not_free(agent):
        dispatch.look_again(agent, LOOK_AGAIN_SECONDS)
        return False
    outbox.collect_from(agent)  # word of its last task, which would else be taken for the next's
    if upkeep.ask_by_prompt(agent, task):
        return True
    return any(take(each, agent) for each in queue.open_to(agent))


def is_due_a_prompt(agent: Agent) -> bool:
    """So that whoever waits for it does not take the gap between two tasks for the end."""
    return has_work_waiting(agent) and not why_not_free(agent)


def has_work_waiting(agent: Agent) -> bool:
    """A task to take, or one to be asked about."""
    task = tasks.current(agent)
    if task and task.is_open:
        return task.state == State.WORKING and is_awaited(task, agent)
    return any(not prompts.refusal_of(each, agent) for each in queue.open_to(agent))


def is_awaited(task: Task, agent: Agent) -> bool:
    """Someone who never queues a task is never asked about one."""
    return bool(task.requested_by) or queue.open_to(agent).exists()


def why_not_free(agent: Agent) -> str:
    """Of an agent with no open task. It completes "The agent"."""
    if agent.is_as_restored:
        return "has not been prompted since the restore"
    if agent.state != PaneState.READY or agent.open_turn():
        return (
            "is in a turn"
            if agent.state in (PaneState.READY, PaneState.BUSY)
            else f"is not ready ({agent.state})"
        )
    if agent.worktree_lost_at:
        return "has lost its worktree"
    if agent.binding and agent.binding.awaits_a_person:
        return UNLIKE
    if relief.is_limited(agent):
        return "is stopped by a limit or an error"
    if agent.episodes.filter(kind__in=Episode.RECOVERABLE, resolved_at=None).exists():
        return "is being recovered"
    if Handoff.live(agent) or Transfer.objects.live().involving(agent).exists():
        return "is in a handoff or a transfer"
    if agent.sends.filter(state__in=Send.OPEN).exists():
        return "has a send to take first"
    if Ask.objects.filter(agent=agent, state=Ask.State.OPEN).exists():
        return "owes its lead an answer"
    if other := at_work_beside(agent):
        return f"has left its worktree to {other}"
    return ""


def taking_turns_with(agent: Agent) -> list[Agent]:
    """Those of its worktree, once we have started one there, or moved work between two of them."""
    there = Agent.objects.filter(host=agent.host, worktree=agent.worktree, retired_at=None)
    is_our_doing = Q(starts_taker=True) | Q(giver__in=there, spool=None, handed_at__isnull=False)
    if agent.worktree and Transfer.objects.filter(is_our_doing, taker__in=there).exists():
        return list(there.exclude(pk=agent.pk))
    return []


def at_work_beside(agent: Agent) -> Agent | None:
    """It keeps the agent from a new task, and not from one that it has."""
    others = taking_turns_with(agent)
    open_tasks = Task.objects.filter(state__in=Task.OPEN)
    if not others or open_tasks.filter(agent=agent).exists():
        return None
    task = open_tasks.filter(agent__in=others).first()
    return task.agent if task else None


def take(task: Task, agent: Agent) -> bool:
    """One transaction gives it its holder and its prompt, so that it is begun once."""
    if prompts.refusal_of(task, agent):
        return False
    assert task.requested_at
    if why := revocation.why_revoked(task.requested_by, task.requested_at, [agent], Role.OPERATOR):
        dropped = {"state": State.DROPPED, "summary": why, "changed_at": clock.now()}
        if task.change({"state": State.QUEUED}, **dropped):
            revocation.audit("task", task.pk, agent, why)
        return False
    try:
        with transaction.atomic():
            lock_agents(agent, *taking_turns_with(agent))
            return hand_to(agent, task)
    except Problem as refusal:
        if refusal.code != "rate-limited":
            raise
    dispatch.look_again(agent, LOOK_AGAIN_SECONDS)
    return False


def hand_to(agent: Agent, task: Task) -> bool:
    last = tasks.current(agent)
    if (last and last.is_open) or at_work_beside(agent):
        return False
    text, now = prompts.beginning(task, agent), clock.now()
    said = {"text": task.request, "author": task.requested_by}
    occasion = REVIEW if task.begun_at else QUEUE
    as_read = {"state": State.QUEUED, "queued_for": task.queued_for, "request": task.request}
    taken = {"agent": agent, "queued_for": None, "request": "", "begun_at": task.begun_at or now}
    if not task.change(as_read, state=State.WORKING, **taken):
        return False
    if task.lead:
        lead_prompts.count(task.lead, agent)
    tasks.make_current(task, agent)
    tasks.move(task, State.WORKING)
    task.words.update(carrier=agent, is_offered=False)
    task.words.create(agent=agent, carrier=agent, session=agent.session, occasion=occasion, **said)
    task.change(send=sends.enqueue(agent, text, AUTHOR))
    if given := holdings.stood_down_by(agent):
        note = f"Your earlier work is with {holdings.present_holder(given)}."
        agent.notes.create(author=AUTHOR, text=note, for_prompt=True)
        given.change(giver_told_at=now)
    return True


@transaction.atomic
def follow_prompt(task: Task, agent: Agent) -> bool:
    """A person decides what follows a prompt that did not arrive, since it may have been read."""
    send = task.send
    if not send or send.is_open or send.state == Send.State.DELIVERED:
        return False
    if agent.prompted_at and agent.prompted_at > send.changed_at:
        return False
    said = f"Our prompt for it, send {send.pk}, is {send.state}. {send.detail} What should it do?"
    return wait_for_a_person(task, said)


def ask_if_stopped(task: Task, agent: Agent) -> bool:
    ended = agent.turn_ended_at
    if not ended or not is_awaited(task, agent):
        return False
    has_had_prompt = not task.send or ended > (task.send.entered_at or task.send.changed_at)
    if not has_had_prompt or why_not_free(agent):
        return False
    wait = (ended + patience_with(agent) - clock.now()).total_seconds()
    if wait > 0:
        dispatch.look_again(agent, wait)
        return False

    outbox.collect_from(agent)
    following.catch_up(agent)
    last_words = recording.last_answer(agent.entries.all())
    if question := closing_question(last_words):  # some runtimes' hooks do not have the answer
        return wait_for_a_person(task, question)
    if task.was_asked:
        said = "It stopped twice without saying whether the task is done."
        if last_words:
            said += f" Its last words: {one_line(last_words, LONGEST_LAST_WORDS)}"
        return wait_for_a_person(task, said)
    with transaction.atomic():
        agent.lock()
        if task.change(as_it_was_read(task), was_asked=True):
            task.change(send=sends.enqueue(agent, prompts.is_it_done(task, agent), AUTHOR))
    return True


def patience_with(agent: Agent) -> timedelta:
    if agent.background:
        return MAY_AWAIT_BACKGROUND
    turn = agent.turns.order_by("pk").last()
    is_unattended = turn and turn.send_id and turn.ending == turn.Ending.ANSWERED
    return SETTLED if is_unattended else MAY_BE_AT_THE_PANE


def as_it_was_read(task: Task) -> dict[str, object]:
    return {"state": State.WORKING, "changed_at": task.changed_at, "agent": task.agent_id}


def wait_for_a_person(task: Task, question: str) -> bool:
    waiting = {"state": State.WAITING, "question": question, "changed_at": clock.now()}
    task.change(as_it_was_read(task), was_asked=False, send=None, **waiting)
    return True
