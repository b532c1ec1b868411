"""What a hook is told, in the order in which its agent reads it."""

from dataclasses import dataclass, field

from fleet.hooks.reports import HookEvent, HostEvent
from fleet.models.sends import OWN_PROMPT
from fleet.service.state import AgentState
from fleet.terminal.gates import matching_gates
from fleet.terminal.runtime import Event
from handoffs.briefing import receipts, reminders, transfer_notices
from handoffs.briefing.composing import Briefing
from handoffs.cycle import autopilot, early_snapshot, hooks
from handoffs.domains import upkeep
from handoffs.formats import parts, skills
from handoffs.memory import gates, notes
from handoffs.models import Autopilot, Handoff
from handoffs.teams import notices
from handoffs.transfers import beginning


@dataclass
class Answer:
    context: str = ""  # for the model to read
    deny: str = ""
    briefing: Briefing | None = None  # if one was composed for it
    later_parts: list[str] = field(default_factory=list)  # of that, for the other hooks

    def add(self, *texts: str) -> None:
        self.context = parts.joined(self.context, *texts)


def is_surely_empty(state: AgentState, event: HookEvent) -> bool:
    """Such a hook is let go at once, and its event is stored behind it."""
    agent = state.agent
    if event.event == Event.TOOL:
        is_gated = event.command and matching_gates(state.gates, event.command)
        return not is_gated and not hooks.stages_in_plan_mode(event, state.handoff)
    if event.event not in (Event.PROMPT, Event.TOOL_DONE):
        return event.event != Event.START
    may_have_compacted = Event.COMPACTED not in agent.terminal.events.values()
    may_be_full = event.usage_key or autopilot.is_full(agent.session, state.autopilot)
    if state.handoff or agent.briefing_owed or may_have_compacted or may_be_full:
        return False
    if state.early_snapshot or needs_early_snapshot(state):
        return False
    if event.event == Event.TOOL_DONE:
        return not has_news_of_domains(state, event)
    if agent.binding and not agent.binding.conversation:  # we did not hear it start
        return False
    is_special = OWN_PROMPT in event.prompt or skills.is_invoked(event.prompt)
    return not (is_special or state.notes or state.transfers or hooks.wants_briefing(agent, event))


def has_news_of_domains(state: AgentState, event: HookEvent) -> bool:
    if not state.visits or event.subagent:
        return False
    may_finish = event.stages_task and state.visits.owes_notes
    return bool(may_finish or state.notes_due or state.visits.untold(state.agent, event))


def answer(state: AgentState, event: HookEvent) -> Answer:
    agent = state.agent
    said = Answer()
    if event.command:
        said.deny = gates.judge(agent, state.gates, event)
    if event.event == Event.TOOL and hooks.stages_in_plan_mode(event, state.handoff):
        said.deny = f"{said.deny} {hooks.ANSWER_INSTEAD}".lstrip()

    if not agent.is_manual and event.event not in (Event.STATUS, Event.TOOL, Event.TURN_END):
        if event.is_heard:
            add_context(said, state, event)
        else:
            hooks.make_up_later(agent, event, state.handoff)
    if not event.subagent and event.event != Event.START:
        said.add(autopilot.on_event(agent, event, state.autopilot))
    if event.event == Event.PROMPT and event.is_heard:
        said.add(reminders.reminder(agent, event))
        said.add(beginning.on_prompt(agent, event))
    if isinstance(event, HostEvent) and event.event in (Event.PROMPT, Event.TOOL_DONE):
        ask_for_early_snapshot(said, state, event)
    return said


def ask_for_early_snapshot(said: Answer, state: AgentState, event: HostEvent) -> None:
    """Not in a handoff, which this very event may have begun."""
    if needs_early_snapshot(state) and not Handoff.live(state.agent):
        said.add(early_snapshot.ask(state.agent, event, state.unsaved_windows, beside=said.context))
        state.forget("unsaved_windows", "early_snapshot")


def needs_early_snapshot(state: AgentState) -> bool:
    is_near = any(window.is_nearly_full for window in state.unsaved_windows)
    return is_near and state.autopilot.mode != Autopilot.Mode.OFF


def add_context(said: Answer, state: AgentState, event: HookEvent) -> None:
    """Each text is fitted beside those before it, since a hook's output is cut at some length."""
    agent, handoff, prompt = state.agent, state.handoff, event.prompt
    if hooks.wants_briefing(agent, event):
        if event.is_news and agent.briefing_owed:
            agent.change(briefing_owed=False)
        said.briefing = Briefing(agent)
        if isinstance(event, HostEvent):
            texts = said.briefing.parts()
            said.context, *said.later_parts = texts or [""]
            receipts.record(said.briefing, receipts.Way.HOOK, texts)
        else:  # over HTTP, each hook has it composed anew
            said.context = said.briefing.part(event.part)
            receipts.record_part(said.briefing, said.context)
    if event.event == Event.PROMPT:
        said.add(hooks.on_prompt(agent, event, handoff))
        if state.notes:
            said.add(*hooks.answers_to_staged_files(agent, beside=said.context))
        if state.transfers or OWN_PROMPT in prompt:
            said.add(transfer_notices.with_prompt(agent, prompt, beside=said.context))
    if event.event == Event.TOOL_DONE and handoff:
        said.add(hooks.during_the_turn(event, handoff))
    if hooks.carries_owed_briefing(agent, event):
        owed = hooks.owed_briefing(agent, room=parts.PART_BYTES - parts.size(said.context))
        said.context = parts.joined(owed, said.context)
    if event.event == Event.TOOL_DONE and not event.subagent:
        speak_of_domains(said, state, event)
    if event.event == Event.PROMPT and not hooks.begins_handoff(prompt, handoff):
        said.add(notices.give_with_prompt(agent, prompt, beside=said.context))
        if state.notes:
            said.add(notes.give_with_prompt(agent, beside=said.context))


def speak_of_domains(said: Answer, state: AgentState, event: HookEvent) -> None:
    """What does not fit is said after a later tool call."""
    if not state.visits:
        return
    introductions = event.introductions if isinstance(event, HostEvent) else {}
    for slug, text in introductions.items():
        if parts.size(parts.joined(said.context, text)) <= parts.PART_BYTES:
            said.add(text)
            state.visits.mark_told(state.agent, slug)
    has_room = parts.size(said.context) <= parts.SURE_BYTES
    if has_room and not state.handoff and (rows := state.notes_due):
        said.add(upkeep.at_the_end(rows))
