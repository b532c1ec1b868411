"""Taking the tries that recovery has planned. It types only through the ordinary send."""

import threading
from contextlib import suppress

from django.db import transaction

from fleet import attention, clock, dispatch, sends
from fleet.agents import binding
from fleet.attention import limit_notices, recovery_policy, recovery_prompts
from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Episode, Send
from fleet.recovery import plan, reviving
from fleet.terminal.screen import PaneState
from handoffs.transfers import relief

AT_ONCE = 3  # tries for one runtime on one host...
WITHIN_SECONDS = 5  # ...in this time
QUIET_SECONDS = 15  # for which a pane is idle after a prompt, before that turn counts as over

taking_turns = threading.Lock()


def attend(agent: Agent) -> bool:
    episode = agent.episodes.filter(kind__in=Episode.RECOVERABLE, resolved_at=None).first()
    if not episode:
        return False
    if episode.kind in Episode.DOWN:
        return attend_to_process(agent, episode)
    return attend_to_stop(agent, episode)


def attend_to_stop(agent: Agent, episode: Episode) -> bool:
    if agent.binding_id != episode.binding_id:
        attention.end_stop(episode, "Its process was replaced.")
        return True
    is_relieved = False
    if plan.was_prompted_since(episode):
        # No hook reports the end of a turn that a person interrupts.
        assert agent.prompted_at
        idle_at = agent.binding.idle_at if agent.binding else None
        if idle_at and max(idle_at, agent.prompted_at) < clock.ago(QUIET_SECONDS):
            attention.end_stop(episode, "A later turn ended without the error.")
            return True
    elif episode.kind == Episode.Kind.LIMIT:
        policy = recovery_policy.policy_of(agent)
        if policy.is_auto and (policy.fallback or policy.fallback_runtime):
            is_relieved = relief.relieve(episode)
    if not is_due(agent, episode) or is_relieved:
        make_way_for_sends(agent, episode)
        return False
    if plan.notice_at(episode):
        return limit_notices.close(agent, "recovery's prompt is due")
    if agent.state != PaneState.READY:  # someone is at the pane, or it is at work
        return False
    with taking_turns:
        return has_its_turn(agent) and prompt(agent, episode)


def make_way_for_sends(agent: Agent, episode: Episode) -> None:
    """Where recovery will not prompt, a notice would hold them for ever."""
    if episode.next_try_at or agent.state == PaneState.BUSY or not plan.notice_at(episode):
        return
    if plan.over_at(episode) <= clock.now() and agent.sends.filter(state__in=Send.OPEN).exists():
        limit_notices.close(agent, "a send waits")


def is_due(agent: Agent, episode: Episode) -> bool:
    due_at = plan.renew(episode).at
    if not due_at:
        return False
    wait = (due_at - clock.now()).total_seconds()
    if wait > 0:
        dispatch.look_again(agent, wait)
    return wait <= 0


def has_its_turn(agent: Agent) -> bool:
    """Twenty agents that share an account, or two cores, go on a few at a time."""
    neighbours = Episode.objects.filter(agent__host=agent.host, agent__runtime=agent.runtime)
    if neighbours.filter(tried_at__gt=clock.ago(WITHIN_SECONDS)).count() < AT_ONCE:
        return True
    dispatch.look_again(agent, 1)
    return False


def claim_try(episode: Episode) -> bool:
    as_planned = {"resolved_at": None, "tries": episode.tries, "next_try_at__isnull": False}
    return episode.change(
        as_planned, tries=episode.tries + 1, tried_at=clock.now(), tried_by=recovery_prompts.AUTHOR
    )


@transaction.atomic
def prompt(agent: Agent, episode: Episode) -> bool:
    agent.lock()
    if not claim_try(episode):
        return True
    is_limit = episode.kind == Episode.Kind.LIMIT
    text = recovery_prompts.AFTER_A_LIMIT if is_limit else recovery_prompts.AFTER_AN_ERROR
    send = sends.enqueue(agent, text, recovery_prompts.AUTHOR)
    episode.change(send=send)
    detail = f"try {episode.tries} after the {episode.kind}, send {send.pk}"
    AuditEntry.objects.create(
        who=recovery_prompts.AUTHOR, what="recover", subject=agent.name, detail=detail
    )
    return True


def attend_to_process(agent: Agent, episode: Episode) -> bool:
    if agent.asleep:
        return episode.resolve("It was put to sleep.")
    if not plan.is_being_tried(episode):  # else a worker died in the middle of a try
        if binding.is_running(agent):
            return episode.resolve("Someone started it again.")
        if not is_due(agent, episode):
            return False
        if not plan.has_revivals_left(agent):
            reviving.give_up(episode, "It has been revived too often in the last hour.")
            return False
        with taking_turns:
            if not has_its_turn(agent) or not claim_try(episode):
                return False
    elif reviving.is_coming_up(agent, episode):
        return False
    with suppress(Problem):  # the episode has the reason
        reviving.revive(agent.pk)
    return True
