"""What the cycle makes of an agent's hook events, and what it says back."""

from contextlib import suppress

from django.conf import settings
from django.db import transaction

from fleet import clock
from fleet.errors import Problem
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Send, Session
from fleet.terminal.pasting import SIGNATURE
from fleet.terminal.runtime import Event
from handoffs.briefing import receipts
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning, snapshot_request
from handoffs.formats import parts, skills
from handoffs.models import Handoff
from handoffs.models.cycle import Move, State

NOTE_BYTES = 4000
LEAST_ROOM = 5000  # bytes of a hook's output that are worth giving to a briefing
ANSWER_INSTEAD = f"{skills.SIGNED} {snapshot_request.AS_AN_ANSWER}"
FINISH_THE_EDIT = (
    "First finish the edit in hand, so that no file is left broken, and begin nothing new."
)


def stages_in_plan_mode(event: HookEvent, handoff: Handoff | None) -> bool:
    """The runtime would open a permission dialog, and the handoff would wait at it."""
    is_asked = handoff is not None and handoff.stage == State.REQUESTED
    return is_asked and event.planning and event.staging


def begins_handoff(prompt: str, handoff: Handoff | None) -> bool:
    """That turn only writes a snapshot, so a note is better left to the successor."""
    is_our_request = handoff is not None and bool(handoff.nonce) and handoff.nonce in prompt
    return is_our_request or skills.is_invoked(prompt)


def make_up_later(agent: Agent, event: HookEvent, handoff: Handoff | None) -> None:
    """The hook has gone, so what it was to say needs another way to the agent."""
    resume_prompt_will_tell = handoff is not None and handoff.is_carrying_out
    if wants_briefing(agent, event) and not resume_prompt_will_tell:
        agent.change(briefing_owed=True)
    invoked = skills.INVOKED.match(event.prompt)
    # Nobody expects a clear that they asked for hours ago, or that has had its handoff.
    if not invoked or handoff or event.at < clock.ago(settings.FLEET_HANDOFF_STEP_SECONDS):
        return
    if not agent.handoffs.filter(created_at__gte=event.at).exists():
        with suppress(Problem):
            beginning.request("its skill", agent, *skills.asked_in(invoked))


def carries_owed_briefing(agent: Agent, event: HookEvent) -> bool:
    may_speak = event.event in (Event.PROMPT, Event.TOOL_DONE) and not event.subagent
    return agent.briefing_owed and may_speak


def owed_briefing(agent: Agent, room: int) -> str:
    if room < LEAST_ROOM:
        return ""
    agent.change(briefing_owed=False)
    briefing = Briefing(agent)
    text = "" if briefing.is_empty() else briefing.within(room)
    receipts.record(briefing, receipts.Way.LATER_HOOK, [text])
    return text


def wants_briefing(agent: Agent, event: HookEvent) -> bool:
    if event.event != agent.terminal.briefs_on:
        return False
    if event.event == Event.PROMPT:  # which is counted only afterwards
        is_first = agent.session is not None and agent.session.prompts == 0
        return is_first or agent.briefing_owed
    return event.source != "resume"


def on_prompt(agent: Agent, event: HookEvent, handoff: Handoff | None) -> str:
    """A sandboxed agent cannot reach the server, so its hook begins the handoff for it."""
    invoked = skills.INVOKED.match(event.prompt)
    if invoked:
        try:
            own = beginning.begin_own(agent, *skills.asked_in(invoked), rejoin=True)
            return snapshot_request.text(own, event.planning)
        except Problem as problem:
            return snapshot_request.cannot_begin("handoff", problem)
    if handoff and handoff.stage == State.REQUESTED and handoff.nonce in event.prompt:
        return snapshot_request.with_our_prompt(handoff, event.planning)
    return ""


def during_the_turn(event: HookEvent, handoff: Handoff) -> str:
    """A long turn has no idle point for our request, so the agent is told between two tools."""
    if event.subagent or not event.is_heard or handoff.stage != State.REQUESTED:
        return ""
    if handoff.automatic and take_back_request(handoff):
        why = f"{how_full(handoff.session)}, past the point at which the service hands off. {FINISH_THE_EDIT}"
        return snapshot_request.text(handoff, event.planning, why)
    return ""


def how_full(session: Session | None) -> str:
    if session and session.context_percent is not None:
        held = f" ({session.context_tokens:,} tokens)" if session.context_tokens else ""
        return f"Your context is {session.context_percent:.0f}% full{held}"
    if session and session.context_tokens:
        return f"Your context holds {session.context_tokens:,} tokens"
    return "Your context has reached its threshold"


def take_back_request(handoff: Handoff) -> bool:
    """True if our prompt was waiting to be typed, and now never will be."""
    prompt = handoff.send
    if not prompt or not prompt.is_open or prompt.typed:
        return False
    why = "The agent was told during its turn."
    with transaction.atomic():
        if not handoff.make(Move.ASK, detail=why, send=None):
            return False
        taken_back = prompt.move(Send.State.CANCELLED, "handoff", why)
        transaction.set_rollback(not taken_back)
    return taken_back


def answers_to_staged_files(agent: Agent, beside: str) -> list[str]:
    """Those that fit `beside` the rest of a hook's output. The others wait for the next prompt."""
    answers: list[str] = []
    for note in agent.notes.filter(for_prompt=True, for_briefing=False):
        answer = f"{SIGNATURE} {parts.clip(note.text, NOTE_BYTES)}"
        fits = parts.size(parts.joined(beside, *answers, answer)) <= parts.PART_BYTES
        if fits and note.change({"for_prompt": True}, for_prompt=False):
            answers.append(answer)
    return answers
