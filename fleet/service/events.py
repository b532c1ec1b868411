"""What one event of an agent's hooks changes. It touches only the database, in one transaction."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import transaction

from fleet import dispatch, jobs, sends
from fleet.agents import turns
from fleet.errors import Problem
from fleet.hooks.reports import HookEvent, HostEvent
from fleet.models import Agent, Binding, Revision, Send, Turn
from fleet.models.sends import OWN_PROMPT
from fleet.quota import recording as quota
from fleet.recovery import stops
from fleet.service import replies
from fleet.service.replies import Answer
from fleet.service.state import AgentState
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts import masking
from handoffs import tasks
from handoffs.briefing import composing
from handoffs.briefing.composing import Briefing
from handoffs.cycle import contexts, hooks, readings
from handoffs.jobs import CollectOutbox, PrepareBriefing, Preview
from handoffs.models import Handoff
from handoffs.tasks import recording
from handoffs.teams import answering
from handoffs.transcripts import naming, pauses

HOOK_PATIENCE = 0.6 * settings.FLEET_HOOK_MILLISECONDS / 1000  # for the worker, in the web process
MAY_FREE_THE_PANE = (Event.START, Event.TURN_END, Event.COMPACTED)
TOOL_EVENTS = (Event.TOOL, Event.TOOL_DONE)
LOOK_AFTER_A_PROMPT = 2  # seconds. A turn can fail between two looks at its pane, with no hook.


def receive(agent: Agent, event: HookEvent) -> Answer:
    """For an event that comes over HTTP. Those of the mailbox come through `fleet.worker.inbox`.

    What that does on the host is asked for here as jobs, outside the transaction.
    """
    remark = ""
    is_own = not agent.is_manual and not event.subagent and event.is_news
    is_briefed = is_own and hooks.wants_briefing(agent, event)
    if is_briefed and not (briefing := Briefing(agent)).is_empty() and not briefing.just_probed:
        composing.refresh(agent, HOOK_PATIENCE)
    if is_own and event.event == Event.TOOL_DONE and event.housekeeping and Handoff.live(agent):
        with suppress(Problem):
            remark = Preview(agent.pk).ask_at_pane_of(agent, wait=HOOK_PATIENCE)

    with transaction.atomic():
        agent.lock()
        state = AgentState(agent.pk)
        if agent.is_manual:  # it has no binding, and no worker changes its row
            state.agent = agent
        answer = apply(state, event)
        if is_briefed and answer.context and agent.worktree:  # for the session that has begun
            PrepareBriefing(agent.pk).start(agent.host)
        if is_own and event.event == Event.TURN_END and event.staged:
            CollectOutbox(agent.pk).start(agent.host)
    answer.add(remark)
    return answer


def apply(state: AgentState, event: HookEvent) -> Answer:
    """The caller has locked the agent, and `state` is current."""
    agent = state.agent
    if event.event == Event.PERMISSION or not is_from_its_pane(agent, event):
        return Answer()
    if event.subagent and event.event not in TOOL_EVENTS:  # its turns are not the agent's
        return Answer()
    if (
        agent.has_live_pane
        and agent.binding
        and event.process not in ("", agent.binding.process_key)
    ):
        of_its_own = {"session_id": "", "transcript_path": "", "quota": []}
        event = event.model_copy(update={"subagent": True, **of_its_own})
    if event.event == Event.END:
        note_farewell(agent.binding, event)
        return Answer()
    if event.prompt:  # as the text of a send is, with which it is compared
        event = event.model_copy(update={"prompt": state.masker.words(event.prompt)})

    if not state.is_the_owners and not agent.is_manual:
        Revision.note(agent)
    send = record(state, event) if event.is_news else None
    answer = replies.answer(state, event)
    if event.is_news and event.event == Event.PROMPT:
        record_words(state, event, send)  # only now, or a briefing would repeat its own prompt
        count_prompt(agent, event.prompt)  # last, since the first of a session is told apart
        dispatch.look_again(agent, LOOK_AFTER_A_PROMPT)
    if event.is_news and event.event in MAY_FREE_THE_PANE and not agent.is_manual:
        dispatch.nudge(agent)
    return answer


def record(state: AgentState, event: HookEvent) -> Send | None:
    """Returns the send that the event has confirmed, if any."""
    agent, send = state.agent, None
    if event.event != Event.STATUS:
        agent.change(**activity_in(state, event))
    if agent.binding:
        agent.binding.change(**evidence_in(agent.binding, event))
    if event.event != Event.STATUS:
        note_conversation(agent, event)
        send = confirmed_send(state, event)
        if not event.subagent:
            follow_turn(state, event, send)
        if not event.subagent and not agent.is_manual:
            stops.note(agent, event, state.stop)
        if not agent.is_manual and agent.terminal.transcript_reader:
            naming.note_file(agent, event, state.transcripts)

    if event.event in (Event.START, Event.COMPACTED) and not agent.is_manual:
        contexts.note_new_context(agent, event, state.handoff)
        state.forget("handoff")
    if event.usage_key and not event.subagent:  # a subagent's figures are of its own context
        state.reading = readings.record(agent, event, state.reading)
    if isinstance(event, HostEvent) and (news := state.quota_news(event.quota)):
        quota.record(agent, news, state.quota_shares)
        state.forget("quota_shares", "unsaved_windows")
    if (event.read or event.edited) and state.visits:
        state.visits.record(agent, state.task, event)
    if event.event in (Event.PROMPT, Event.TURN_END) and state.asks and state.turn:
        answering.on_event(agent, event, state.turn, state.masker)
    return send


def record_words(state: AgentState, event: HookEvent, send: Send | None) -> None:
    agent = state.agent
    prompt = event.prompt if agent.is_manual else agent.terminal.as_typed(event.prompt).strip("\n")
    is_the_runtimes = not agent.is_manual and agent.terminal.is_own_prompt(prompt)
    if is_the_runtimes or not recording.is_a_persons(prompt):
        return
    is_followed = not agent.is_manual and agent.terminal.transcript_reader
    if is_followed and agent.session_id and is_kept(state, event):
        state.task = recording.from_hook(agent, state.task, prompt, event.at, send)
    else:
        tasks.after_unkept_prompt(state.task)


def is_kept(state: AgentState, event: HookEvent) -> bool:
    """A prompt and a turn's last words are pieces of a transcript, and go by the same rules."""
    return not any(pauses.covers(each, event.at) for each in state.pauses)


def is_from_its_pane(agent: Agent, event: HookEvent) -> bool:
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


def activity_in(state: AgentState, event: HookEvent) -> dict[str, Any]:
    """The agent's columns that the event changes."""
    agent, at = state.agent, event.at
    changes: dict[str, Any] = {"event_at": at}
    if event.event == Event.PROMPT:
        # A turn that a person interrupted reports no end. It lasted until now at the latest.
        began = agent.binding.heard_at(Event.PROMPT) if agent.binding else None
        ended = agent.reported_end
        was_interrupted = began and (not ended or ended < began)
        changes |= {"prompted_at": at, "followed_at": at if was_interrupted else ended}
    elif event.event == Event.TOOL and not event.housekeeping:
        if not (event.read_only and state.handoff):  # which leaves its snapshot fresh
            changes["worked_at"] = at
    elif event.event == Event.TURN_END:
        changes["turn_ended_at"] = at
        if event.background is not None:
            changes["background"] = [
                {"kind": task.kind, "label": state.masker.output(task.label)}
                for task in event.background
            ]
    return changes


def evidence_in(binding: Binding, event: HookEvent) -> dict[str, Any]:
    """The binding's columns that the event changes."""
    changes: dict[str, Any] = {"heard": binding.heard | {event.event: event.at.isoformat()}}
    if event.letter:
        changes["last_event"] = event.letter
    is_a_hook = event.event != Event.STATUS  # a status line runs where hooks are turned off, too
    if is_a_hook and not binding.hooked:
        changes["hooked"] = True
    has_read_settings = binding.unprotected in Binding.MENDED_BY_A_RESTART
    if has_read_settings or (is_a_hook and binding.unprotected in Binding.MENDED_IN_PLACE):
        changes["unprotected"] = ""
    if binding.farewell and event.event in (Event.START, Event.PROMPT):
        changes["farewell"] = ""
    return changes


def note_farewell(binding: Binding | None, event: HookEvent) -> None:
    """A conversation that was left long ago may end at any time, and says nothing of this one."""
    if binding and event.farewell and binding.conversation in ("", event.session_id):
        binding.change(farewell=event.farewell)


def note_conversation(agent: Agent, event: HookEvent) -> None:
    if event.subagent or not event.session_id:
        return
    # A start names the conversation of a session that is yet to begin.
    for row in (agent.binding, None if event.event == Event.START else agent.session):
        named = (event.session_id, event.transcript_path)
        if row and (row.conversation, row.transcript_path) != named:
            row.change(conversation=event.session_id, transcript_path=event.transcript_path)


def confirmed_send(state: AgentState, event: HookEvent) -> Send | None:
    agent = state.agent
    if agent.is_manual:
        return None
    if event.event == Event.PROMPT:
        text, evidence = event.prompt, "The prompt hook reported the text."
    elif event.event == Event.COMPACTED and event.source != "auto":
        text, evidence = agent.terminal.commands["compact"], "The compaction hook fired."
    elif event.event == Event.START and event.source == "clear":
        text, evidence = agent.terminal.commands["clear"], "A new conversation started."
    else:
        return None
    return sends.confirm(agent, state.sends, text, evidence)


def follow_turn(state: AgentState, event: HookEvent, send: Send | None) -> None:
    agent = state.agent
    if event.event == Event.PROMPT:
        state.turn = turns.begin(agent, state.turn, event.at, send)
    elif event.event == Event.TOOL:
        turns.go_on(agent, state.turn)
    elif event.event == Event.TURN_END:
        has_words = event.answer and is_kept(state, event)
        answer = masking.fit_text(event.answer, state.masker.words) if has_words else ""
        ending = Turn.Ending.FAILED if event.stop else Turn.Ending.ANSWERED
        state.turn = turns.end(agent, state.turn, event.at, ending, answer)
        if answer and not event.stop and not state.handoff:
            tasks.after_turn(state.task, answer, event.at)
    elif event.event == Event.START and event.source == "clear":
        turns.cut_off(agent, event.at)


def count_prompt(agent: Agent, prompt: str) -> None:
    session = agent.session
    if session:
        own_prompts = session.own_prompts + prompt.startswith(OWN_PROMPT)
        session.change(prompts=session.prompts + 1, own_prompts=own_prompts)
