"""What an agent's hooks report, and what they are told in return."""

from datetime import datetime

from django.db.models import F

from fleet import dispatch, extensions, jobs, sends
from fleet.attention import stops
from fleet.models import Agent, Binding, PurgedSecret, Session
from fleet.models.sends import OWN_PROMPT
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event

MAY_FREE_THE_PANE = (Event.START, Event.TURN_END, Event.COMPACTED)
TOOL_EVENTS = (Event.TOOL, Event.TOOL_DONE)


def receive(agent: Agent, event: HookEvent) -> Reply:
    if event.event == Event.PERMISSION or not from_its_own_pane(agent, event):
        return Reply()
    if event.subagent and event.event not in TOOL_EVENTS:  # its turns are not the agent's
        return Reply()
    if is_from_another_process(agent, event):
        event = event.model_copy(update={"subagent": True, "session_id": "", "transcript_path": ""})
    if event.event == Event.END:
        note_farewell(agent, event)
        return Reply()
    if event.prompt:  # as the text of a send is, with which it is compared
        event = event.model_copy(update={"prompt": PurgedSecret.masker().words(event.prompt)})
    if event.is_news:
        record(agent, event)
    replies = [handler(agent, event) for handler in extensions.event_handlers]
    if event.is_news and event.event in MAY_FREE_THE_PANE and not agent.is_manual:
        dispatch.nudge(agent)
    return joined([reply for reply in replies if reply])


def is_from_another_process(agent: Agent, event: HookEvent) -> bool:
    if not event.process or not agent.binding or not agent.has_live_pane:
        return False
    return event.process != agent.binding.process_key


def joined(replies: list[Reply]) -> Reply:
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
        claim = jobs.Bind(agent.pk, event.socket, event.pane, claimed=event.process)
        claim.start(agent.host, event.socket)
    # Gates hold for whatever runs under the agent's token.
    return not agent.has_live_pane or event.event == Event.TOOL


def record(agent: Agent, event: HookEvent) -> None:
    if event.event == Event.PROMPT:
        agent.change(followed_at=end_of_last_turn(agent, event))
        count_prompt(agent, event.prompt)
    if agent.binding:
        note_evidence(agent.binding, event)
    if event.event == Event.STATUS:
        return
    note_conversation(agent, event)
    note_activity(agent, event)
    confirm_send(agent, event)
    stops.note(agent, event)


def end_of_last_turn(agent: Agent, prompt: HookEvent) -> datetime | None:
    """One that a person interrupted reports no end. It lasted until this prompt at the latest."""
    began = agent.binding.heard.get(Event.PROMPT) if agent.binding else None
    if not began:
        return agent.turn_ended_at
    has_ended = agent.turn_ended_at and agent.turn_ended_at >= datetime.fromisoformat(began)
    return agent.turn_ended_at if has_ended else prompt.at


def note_evidence(binding: Binding, event: HookEvent) -> None:
    """A status line is no hook: it runs where hooks are turned off, too."""
    heard = binding.heard | {event.event: event.at.isoformat()}
    binding.change(heard=heard, hooked=binding.hooked or event.event != Event.STATUS)
    has_read_settings = binding.unprotected in Binding.MENDED_BY_A_RESTART
    if has_read_settings or (binding.hooked and binding.unprotected in Binding.MENDED_IN_PLACE):
        binding.change(unprotected="")
    if binding.farewell and event.event in (Event.START, Event.PROMPT):
        binding.change(farewell="")


def note_farewell(agent: Agent, event: HookEvent) -> None:
    """A conversation that was left long ago may end at any time, and says nothing of this one."""
    binding = agent.binding
    if not binding or not event.farewell or event.subagent:
        return
    if binding.conversation in ("", event.session_id):
        binding.change(farewell=event.farewell)


def note_conversation(agent: Agent, event: HookEvent) -> None:
    if event.subagent or not event.session_id:
        return
    rows: list[Binding | Session | None] = [agent.binding]
    if event.event != Event.START:  # that one names the conversation of a session yet to begin
        rows.append(agent.session)
    for row in filter(None, rows):
        if (row.conversation, row.transcript_path) != (event.session_id, event.transcript_path):
            row.change(conversation=event.session_id, transcript_path=event.transcript_path)


def count_prompt(agent: Agent, prompt: str) -> None:
    """Only the row changes, so that handlers see in `agent.session` the count before this one."""
    if not agent.session:
        return
    counts = {"prompts": F("prompts") + 1}
    if prompt.startswith(OWN_PROMPT):
        counts["own_prompts"] = F("own_prompts") + 1
    Session.objects.filter(pk=agent.session.pk).update(**counts)


def note_activity(agent: Agent, event: HookEvent) -> None:
    now = event.at
    if event.event == Event.PROMPT:
        agent.change(event_at=now, prompted_at=now)
    elif event.event == Event.TOOL and not event.housekeeping:
        agent.change(event_at=now, worked_at=now)
    elif event.event == Event.TURN_END and event.background is not None:
        background = [
            {"kind": task.kind, "label": PurgedSecret.masker().output(task.label)}
            for task in event.background
        ]
        agent.change(event_at=now, turn_ended_at=now, background=background)
    elif event.event == Event.TURN_END:
        agent.change(event_at=now, turn_ended_at=now)
    else:
        agent.change(event_at=now)


def confirm_send(agent: Agent, event: HookEvent) -> None:
    if agent.is_manual:
        return
    if event.event == Event.PROMPT:
        sends.confirm(agent, event.prompt, "The prompt hook reported the text.")
    elif event.event == Event.COMPACTED and event.source != "auto":
        sends.confirm(agent, agent.terminal.commands["compact"], "The compaction hook fired.")
    elif event.event == Event.START and event.source == "clear":
        sends.confirm(agent, agent.terminal.commands["clear"], "A new conversation started.")
