"""What an agent's hooks report, and what they are told in return."""

from datetime import datetime
from typing import Any

from django.db.models import F

from fleet import clock, dispatch, extensions, sends
from fleet.models import Agent, Session
from fleet.models.sends import OWN_PROMPT
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event


def receive(agent: Agent, event: HookEvent) -> Reply:
    if not from_its_own_pane(agent, event):
        return Reply()
    if event.part == 1 and event.event != Event.STATUS:
        record(agent, event)
    replies = [reply for handler in extensions.event_handlers if (reply := handler(agent, event))]
    pane_may_be_free = event.event in (Event.START, Event.TURN_END, Event.COMPACTED)
    if event.part == 1 and pane_may_be_free and not agent.is_manual:
        dispatch.nudge(agent)
    return Reply(
        context="\n\n".join(reply.context for reply in replies if reply.context),
        deny=" ".join(reply.deny for reply in replies if reply.deny),
    )


def from_its_own_pane(agent: Agent, event: HookEvent) -> bool:
    """A runtime that the agent started inherits its token, but is not the agent."""
    if agent.is_manual or not event.process:
        return True
    if agent.binding and agent.binding.process_key == event.process:
        return True
    if event.event in (Event.START, Event.PROMPT) and event.part == 1 and event.socket:
        claim = {"socket_path": event.socket, "pane_id": event.pane, "claimed": event.process}
        dispatch.start_job("bind", agent.host, event.socket, 10, agent_id=agent.pk, **claim)
    # Gates hold for whatever runs under the agent's token.
    return not agent.has_live_pane or event.event == Event.TOOL


def record(agent: Agent, event: HookEvent) -> None:
    now: datetime = clock.now()
    changes: dict[str, Any] = {"event_at": now}
    if agent.binding and not agent.binding.hooked:
        agent.binding.change(hooked=True)
    if event.event == Event.PROMPT:
        changes["prompted_at"] = now
        session = agent.session  # loaded first, so that handlers see the count before this prompt
        Session.objects.filter(pk=session.pk if session else 0).update(
            prompts=F("prompts") + 1,
            own_prompts=F("own_prompts") + int(event.prompt.startswith(OWN_PROMPT)),
        )
    elif event.event == Event.TOOL and not event.housekeeping:
        changes["worked_at"] = now
    elif event.event == Event.TURN_END:
        changes["turn_ended_at"] = now
        if event.background is not None:
            changes["background"] = [each.model_dump() for each in event.background]
    agent.change(**changes)
    if event.event == Event.PROMPT:
        sends.confirm(agent, event.prompt, "The prompt hook reported the text.")
    elif event.event == Event.COMPACTED and event.source != "auto" and not agent.is_manual:
        sends.confirm(agent, agent.terminal.commands["compact"], "The compaction hook fired.")
    elif event.event == Event.START and event.source == "clear" and not agent.is_manual:
        sends.confirm(agent, agent.terminal.commands["clear"], "A new conversation started.")
