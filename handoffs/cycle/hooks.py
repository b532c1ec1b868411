"""What the cycle makes of an agent's hook events, and what it says back."""

from contextlib import suppress

from django.conf import settings
from django.db import transaction

from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from handoffs import jobs
from handoffs.briefing import composing
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning, contexts
from handoffs.cycle.moves import Move, State
from handoffs.formats import parts, skills
from handoffs.models import Handoff

# How long a hook's answer may wait for the worker
HOOK_PATIENCE = 0.6 * settings.FLEET_HOOK_MILLISECONDS / 1000
MOST_CAUSES = 20
NOTE_BYTES = 4000


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if agent.is_manual or event.event in (Event.STATUS, Event.TOOL):
        return None
    if event.event == Event.TURN_END:
        if event.staged:
            jobs.CollectOutbox(agent.pk).start(agent.host)
        return None

    handoff = Handoff.live(agent)
    if event.event in (Event.START, Event.COMPACTED) and event.part == 1:
        contexts.note_new_context(agent, event, handoff)
    texts = []
    if wants_briefing(agent, event):
        texts.append(briefing_part(agent, event.part))
    if event.event == Event.PROMPT:
        texts.append(on_prompt(agent, event.prompt, handoff))
        texts += answers_to_staged_files(agent)
    if event.event == Event.TOOL_DONE and handoff and handoff.stage == State.REQUESTED:
        texts.append(during_the_turn(agent, event, handoff))
    return Reply(context="\n\n".join(filter(None, texts)))


def wants_briefing(agent: Agent, event: HookEvent) -> bool:
    if event.event != agent.terminal.briefs_on:
        return False
    if event.event == Event.PROMPT:  # `agent.session` was loaded before this prompt was counted
        return agent.session is not None and agent.session.prompts == 0
    return event.source != "resume"


def briefing_part(agent: Agent, part: int) -> str:
    briefing = Briefing(agent)
    if briefing.is_empty():
        return ""
    if part == 1 and not briefing.just_probed:
        composing.refresh(agent, HOOK_PATIENCE)
        briefing = Briefing(agent)
    pieces = briefing.for_hooks()
    return pieces[part - 1] if part <= len(pieces) else ""


def instructions(handoff: Handoff) -> str:
    agent = handoff.agent.name
    return skills.instructions(handoff.action, handoff.form, agent, handoff.path, handoff.nonce)


def on_prompt(agent: Agent, prompt: str, handoff: Handoff | None) -> str:
    """A sandboxed agent cannot reach the server, so its hook begins the handoff for it."""
    invoked = skills.INVOKED.match(prompt)
    if invoked:
        form = "extended" if invoked[2] else "standard"
        try:
            return instructions(beginning.begin_own(agent, invoked[1], form, rejoin=True))
        except Problem as problem:
            return f"The handoff cannot begin, so write no snapshot. Tell the user: {problem}"
    if handoff and handoff.stage == State.REQUESTED and handoff.nonce in prompt:
        causes = [f"- {cause['message']}" for cause in handoff.causes[:MOST_CAUSES]]
        return "\n".join([*causes, instructions(handoff)])
    return ""


def during_the_turn(agent: Agent, event: HookEvent, handoff: Handoff) -> str:
    """A long turn has no idle point for our request, so the agent is told between two tools."""
    if event.subagent:  # it cannot speak for the agent, and its context is its own
        return ""
    if handoff.automatic and take_back_request(handoff):
        return f"Your context is nearly full. Stop what you are doing. {instructions(handoff)}"
    if event.housekeeping:
        with suppress(Problem):
            return jobs.Preview(agent.pk).ask_at_pane_of(agent, wait=HOOK_PATIENCE)
    return ""


def take_back_request(handoff: Handoff) -> bool:
    """True if our prompt was waiting to be typed, and now never will be."""
    request = handoff.send
    if not request or not request.is_open or request.typed:
        return False
    why = "The agent was told during its turn."
    with transaction.atomic():
        if not handoff.make(Move.ASK, detail=why, send=None):
            return False
        taken_back = request.move(Send.State.CANCELLED, "handoff", why)
        transaction.set_rollback(not taken_back)
    return taken_back


def answers_to_staged_files(agent: Agent) -> list[str]:
    answers = []
    for note in agent.notes.filter(for_prompt=True):
        if note.change({"for_prompt": True}, for_prompt=False):
            answers.append(parts.clip(note.text, NOTE_BYTES))
    return answers
