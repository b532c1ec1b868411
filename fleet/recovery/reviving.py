"""Starting an agent whose process is gone: in its own pane and conversation, where they remain."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from fleet import agents, clock, sends
from fleet.agents import binding, launching, panes, recipes
from fleet.attention import recovery_prompts
from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Binding, Episode
from fleet.recovery import plan, restored, revival
from fleet.terminal import machine, processes, seats
from fleet.terminal.runtime import Event
from fleet.terminal.screen import IDLE, PaneState
from fleet.terminal.seats import Seat
from fleet.terminal.tmux import TmuxError

# A hook names the conversation, and it becomes a word of a command line.
CONVERSATION = re.compile(r"\w[\w-]{0,127}", re.ASCII)
WORTH_ANOTHER_TRY = (launching.LaunchFailed, restored.ConversationInUse, TmuxError)


class Outcome(NamedTuple):
    how: str
    prompt: str  # for one that was working


def down_episode(agent: Agent) -> Episode | None:
    return agent.episodes.filter(kind__in=Episode.DOWN, resolved_at=None).first()


def revive_job(agent_id: int, by: str) -> None:
    """For a person, who may also bring back an agent that was quit."""
    agent = agents.everyone().get(pk=agent_id)
    binding.refuse_if_running(agent)
    episode = down_episode(agent)
    if episode:
        episode.change(tried_at=clock.now(), tried_by=by)
    revive(agent_id, by)


def revive(agent_id: int, by: str = "") -> None:
    """It bears repeating: a process that an earlier call started is found, not started again."""
    with launching.only_launch_of(agent_id):
        agent = agents.everyone().get(pk=agent_id)
        episode = down_episode(agent)
        if not episode and not by:  # it was dismissed meanwhile
            return
        old = episode.binding if episode else agent.bindings.order_by("pk").last()
        if episode:
            plan.renew(episode)
        try:
            was_resumed = start_again(agent, old)
        except Problem as problem:
            if episode:
                note_failure(episode, problem)
            raise
        agent = agents.everyone().get(pk=agent_id)
        if old and was_resumed:
            carry_conversation(agent, old)
        if not has_come_up(agent):
            raise not_ready(agent, episode)
        finish(agent, episode, outcome_of(agent, old if was_resumed else None), by)


def outcome_of(agent: Agent, resumed: Binding | None) -> Outcome:
    if not resumed:
        return Outcome("in a new conversation, with its briefing", recovery_prompts.STARTED_AFRESH)
    if is_ours(agent, resumed):
        return Outcome("in its own conversation", recovery_prompts.RESUMED)
    how = "in its own conversation, by binding the process that was already there"
    unlike = ", ".join(recipes.differences(agent, resumed))
    if not unlike:
        return Outcome(how, recovery_prompts.RESUMED)
    assert agent.binding
    # It may lack a sandbox or a deny list, and nobody chose the mode that it shows.
    agent.binding.change(is_unlike=True, mode_at=None)
    mend = f"`fleet handoff request {agent} --action restart` starts it as it was"
    return Outcome(f"{how}. That differs in its {unlike}, so it is not told to go on. {mend}", "")


def is_ours(agent: Agent, old: Binding) -> bool:
    """Whether a revival started the process that it has now."""
    return bool(panes.tmux_of(old).tagged(f"{agent.name}:{tag_after(old)}"))


def has_come_up(agent: Agent) -> bool:
    """The evidence of a revival: its composer was seen, or it has taken a prompt."""
    new = agent.binding
    return new is not None and (new.state in IDLE or Event.PROMPT in new.heard)


def is_coming_up(agent: Agent, episode: Episode) -> bool:
    """Its new process has yet to show a composer. If it ends first, that is a new episode."""
    return agent.binding_id not in (None, episode.binding_id) and not has_come_up(agent)


def not_ready(agent: Agent, episode: Episode | None) -> Problem:
    """The episode stays open, and the revival is finished once the composer shows."""
    is_asking = agent.state == PaneState.DIALOG
    what = "waits at a dialog" if is_asking else "has not shown its composer"
    detail = f"It was started again, but {what}. See `fleet dialog show {agent}`."
    if episode:
        episode.change(detail=detail)
        tell_now(episode)
    return Problem("no-composer", detail, 409)


def start_again(agent: Agent, old: Binding | None) -> bool:
    """True if it is back in its conversation."""
    conversation = resumable(agent, old)
    if agent.binding and binding.is_running(agent):
        if conversation and agent.binding.conversation == conversation:
            return True
        process = panes.process_of(agent.binding).find()
        return bool(conversation and process and conversation in processes.argv(process))
    revival.check(agent)
    tag = tag_after(old)
    has_begun = old and panes.tmux_of(old).tagged(f"{agent.name}:{tag}")  # and its worker died
    if conversation and not has_begun and (pane_id := restored.pane_in(agent, conversation)):
        binding.take_back(agent, agent.socket_path, pane_id)
        launching.await_first_screen(agent, launching.REVIVAL_SECONDS)
        return True
    recipes.next_start(agent, conversation=conversation)  # a refusal leaves its pane untouched
    if old and not has_begun:
        take_back_pane(agent, old)
    if conversation:
        try:
            launch(agent, tag, conversation)
        except launching.LaunchFailed as failure:
            if not re.search(agent.terminal.no_such_conversation, failure.detail):
                raise
        else:
            return True
    launch(agents.everyone().get(pk=agent.pk), tag, "")
    return False


def resumable(agent: Agent, old: Binding | None) -> str:
    """Its conversation, if its runtime can go on with that where the agent now works."""
    runtime, recipe = agent.terminal, recipes.kept(agent)
    if not old or old.runtime != agent.runtime or not CONVERSATION.fullmatch(old.conversation):
        return ""
    if recipe and recipe.is_moved and not runtime.resumes_elsewhere:
        return ""
    return old.conversation if runtime.resume_arguments(old.conversation) else ""


def tag_after(old: Binding | None) -> str:
    return f"revival-{old.pk if old else 0}"


def take_back_pane(agent: Agent, old: Binding) -> None:
    """Only one in which nothing runs. Beside anything else, the agent gets a new window."""
    pane = panes.look(old).pane
    if not pane:
        return
    if not pane.flag("pane_dead") and machine.runtime_below(pane.pid, agent.terminal):
        mend = old.bind_command
        detail = f"Someone has started {agent.terminal.label} in its pane. To keep that one: {mend}"
        raise Problem("pane-in-use", detail, 409)
    seat = Seat(panes.tmux_of(old), old.pane)
    seat.keep()
    if not pane.flag("pane_dead") and seats.idle_shell(pane.pid):
        seat.wipe()


def launch(agent: Agent, tag: str, conversation: str) -> None:
    if agent.socket_path:
        with suppress(OSError):  # a reboot empties /tmp. If it cannot be made, tmux says so.
            Path(agent.socket_path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    launching.start(agent, agent.socket_path, tag, watch=True, conversation=conversation)


def note_failure(episode: Episode, problem: Problem) -> None:
    """A screen's words are kept apart from the detail, which goes out in alerts."""
    episode.change(failed_at=clock.now())
    if isinstance(problem, launching.LaunchFailed):
        episode.change(capture=problem.detail)
        why = "It ends as soon as it is started."
    else:
        why = problem.detail
    if isinstance(problem, WORTH_ANOTHER_TRY) and plan.has_revivals_left(episode.agent):
        episode.change(detail=why)
        plan.renew(episode)
    else:
        give_up(episode, why)


def give_up(episode: Episode, why: str) -> None:
    episode.change(is_hopeless=True, detail=why)
    plan.renew(episode)
    tell_now(episode)


def tell_now(episode: Episode) -> None:
    episode.change({"alert_due_at__isnull": False}, alert_due_at=clock.now())


def carry_conversation(agent: Agent, old: Binding) -> None:
    """A runtime may say nothing of a resumed conversation until its next prompt."""
    assert agent.binding
    agent.binding.change(
        {"conversation": ""}, conversation=old.conversation, transcript_path=old.transcript_path
    )
    if agent.session and not agent.session.prompts:  # it may have ended before it had its briefing
        agent.change(briefing_owed=True)


@transaction.atomic
def finish(agent: Agent, episode: Episode | None, outcome: Outcome, by: str) -> None:
    agent.lock()
    how, text = outcome
    by = by or (episode.tried_by if episode else "")
    AuditEntry.objects.create(who=by, what="revive", subject=agent.name, detail=how)
    who = "Recovery" if by == recovery_prompts.AUTHOR else by
    if not episode or not episode.resolve(f"{who} revived it {how}."):
        return
    tell_now(episode)
    if text and episode.was_working and not plan.why_not_prompted(agent):
        episode.change(send=sends.enqueue(agent, text, recovery_prompts.AUTHOR))
