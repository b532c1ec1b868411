"""What the cycle makes of an agent's hook events, and what it says back."""

from contextlib import suppress

from django.conf import settings

from fleet import clock
from fleet.errors import Problem
from fleet.models import Agent, Session
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from handoffs import jobs
from handoffs.briefing import composing
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning
from handoffs.formats import parts, skills
from handoffs.models import Handoff

# How long a hook's answer may wait for the worker
HOOK_PATIENCE = 0.6 * settings.FLEET_HOOK_MILLISECONDS / 1000


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if agent.is_manual or event.event in (Event.STATUS, Event.TOOL):
        return None
    if event.event == Event.TURN_END:
        if event.staged:
            jobs.CollectOutbox(agent.pk).start(agent.host)
        return None
    handoff, texts = Handoff.live(agent), []
    if event.event in (Event.START, Event.COMPACTED) and event.part == 1:
        note_new_context(agent, event, handoff)
    if wants_briefing(agent, event):
        texts.append(briefing_part(agent, event.part))
    if event.event == Event.PROMPT:
        texts += [on_prompt(agent, event.prompt, handoff), *answers_to_staged_files(agent)]
    if event.event == Event.TOOL_DONE and handoff and handoff.stage == Handoff.State.REQUESTED:
        texts.append(during_the_turn(agent, event, handoff))
    return Reply(context="\n\n".join(filter(None, texts)))


def note_new_context(agent: Agent, event: HookEvent, handoff: Handoff | None) -> None:
    """Either the end of a handoff's action, or a context that was lost without one."""
    session, starting = agent.session, event.event == Event.START
    if handoff and handoff.action_begun and not handoff.halted:
        ends = {
            "compact": not starting and event.source != "auto",
            "clear": event.source == "clear",
        }
        if ends.get(handoff.action) and handoff.stage != Handoff.State.RESUMING:
            handoff.change(end_evidence=f"The runtime's hook reported the {handoff.action}.")
        return
    if not session or event.source == "resume":
        return
    compacted = not starting or event.source == "compact"
    used = session.prompts or (agent.worked_at and agent.worked_at > session.created_at)
    # A runtime may announce a compaction a second time, with the next prompt.
    echo = starting and compacted and not session.briefed and session.cause in composing.LIGHT
    # A hook that runs in the background may report our own compaction after the resume prompt.
    echo |= (
        event.source == "manual"
        and session.cause == "compact"
        and session.created_at > clock.ago(5)
    )
    if (used and not echo) or session.ended_at or (compacted and session.cause == "start"):
        cause = (
            Session.UNPLANNED if compacted else "cleared" if event.source == "clear" else "start"
        )
        session = composing.start_session(agent, cause)
    if starting:
        session.change(briefed=True)


def wants_briefing(agent: Agent, event: HookEvent) -> bool:
    if event.event != agent.terminal.briefs_on:
        return False
    if event.event == Event.PROMPT:  # `agent.session` was loaded before this prompt was counted
        return agent.session is not None and agent.session.prompts == 0
    return event.source != "resume"


def briefing_part(agent: Agent, part: int) -> str:
    found = Briefing(agent)
    if found.is_empty():
        return ""
    if part == 1 and not found.just_probed:
        composing.refresh(agent, HOOK_PATIENCE)
        found = Briefing(agent)
    return "".join(found.for_hooks()[part - 1 : part])


def instructions(handoff: Handoff) -> str:
    agent = handoff.agent.name
    return skills.instructions(handoff.action, handoff.form, agent, handoff.path, handoff.nonce)


def on_prompt(agent: Agent, prompt: str, handoff: Handoff | None) -> str:
    """A sandboxed agent cannot reach the server, so its hook begins the handoff for it."""
    if invoked := skills.INVOKED.match(prompt):
        try:
            form = "extended" if invoked[2] else "standard"
            return instructions(beginning.begin_own(agent, invoked[1], form, rejoin=True))
        except Problem as problem:
            return f"The handoff cannot begin, so write no snapshot. Tell the user: {problem}"
    if handoff and handoff.stage == Handoff.State.REQUESTED and handoff.nonce in prompt:
        causes = (f"- {cause['message']}" for cause in handoff.causes[:20])
        return "\n".join([*causes, instructions(handoff)])
    return ""


def during_the_turn(agent: Agent, event: HookEvent, handoff: Handoff) -> str:
    """A long turn has no idle point for our request, so the agent is told between two tools."""
    send = handoff.send
    if handoff.automatic and send and send.is_open and not send.typed:
        if send.move("cancelled", "handoff", "The agent was told during its turn.") and (
            handoff.proceed(Handoff.State.REQUESTED, send=None)
        ):
            return f"Your context is nearly full. Stop what you are doing. {instructions(handoff)}"
    elif event.housekeeping:
        with suppress(Problem):
            return jobs.Preview(agent.pk).ask_at_pane_of(agent, wait=HOOK_PATIENCE)
    return ""


def answers_to_staged_files(agent: Agent) -> list[str]:
    waiting = list(agent.notes.filter(for_prompt=True))
    return [
        parts.clip(n.text, 4000)
        for n in waiting
        if n.change({"for_prompt": True}, for_prompt=False)
    ]
