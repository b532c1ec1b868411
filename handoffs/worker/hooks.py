"""What the host does around a hook's event: the reading and writing that no transaction may hold."""

import os
import re
from pathlib import Path

from django.conf import settings

from adepts import workpads
from fleet.models import Agent
from fleet.repo import staging
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from handoffs.briefing import grounding
from handoffs.briefing.composing import Briefing
from handoffs.cycle import contexts, hooks
from handoffs.cycle.moves import State
from handoffs.models import Handoff
from handoffs.transcripts import following
from handoffs.worker import outbox, preview
from handoffs.worker.briefing_files import prepare_briefing, write_files

FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1", re.DOTALL)
HEADING = re.compile(r"^#{1,3} ", re.MULTILINE)
LEAST_HEADINGS = 4  # in an answer that is a snapshot, not a word about one
BEFORE_THE_TURN_ENDS = 0.002  # seconds


def collect_staged_files(agent: Agent, event: HookEvent) -> None:
    """Also before a briefing, since a context can end in the middle of a turn."""
    if event.event == Event.TURN_END or begins_briefing(agent, event):
        outbox.collect(agent.pk)


def read_transcript(agent: Agent, event: HookEvent) -> None:
    """A rescue is made of the entries that we have, so get them all before a context ends."""
    if not event.is_news or event.subagent:
        return
    if event.event in (Event.START, Event.COMPACTED) or begins_briefing(agent, event):
        following.catch_up(agent)
        agent.refresh_from_db()  # the file may have told of a compaction


def notice_new_process(agent: Agent, event: HookEvent) -> None:
    if event.event == Event.PROMPT and not event.subagent:
        contexts.note_unannounced_process(agent, event)


def begins_briefing(agent: Agent, event: HookEvent) -> bool:
    return event.is_news and not event.subagent and hooks.wants_briefing(agent, event)


def probe_for_briefing(agent: Agent, event: HookEvent) -> None:
    if not begins_briefing(agent, event):
        return
    briefing = Briefing(agent)
    if briefing.just_probed:
        return
    if briefing.snapshot:
        grounding.probe_again(briefing.snapshot, agent.worktree)
    if not contexts.is_compaction(event):
        workpads.read_for(agent)


def write_briefing_file(agent: Agent, event: HookEvent) -> None:
    """The hooks' text names the file, for what they cannot carry."""
    if begins_briefing(agent, event) and not (briefing := Briefing(agent)).is_empty():
        write_files(briefing)


def prepare_owed_briefing(agent: Agent, event: HookEvent) -> None:
    """It has to fit one hook, so the file that has the rest must be current."""
    if hooks.carries_owed_briefing(agent, event):
        following.catch_up(agent)
        prepare_briefing(agent)


def check_staged_snapshot(agent: Agent, event: HookEvent) -> Reply | None:
    has_just_written = event.event == Event.TOOL_DONE and event.housekeeping
    if not has_just_written or event.subagent or not event.is_heard:
        return None
    if not awaiting_snapshot(agent):
        return None
    return Reply(context=preview.preview_job(agent.pk))


def awaiting_snapshot(agent: Agent) -> Handoff | None:
    handoff = Handoff.live(agent)
    return handoff if handoff and handoff.stage == State.REQUESTED else None


def stage_answer(agent: Agent, event: HookEvent) -> None:
    """An agent that may not write files gives its snapshot as its answer. We write the file."""
    if event.event != Event.TURN_END or event.subagent or "snapshot-nonce" not in event.answer:
        return
    handoff = awaiting_snapshot(agent)
    if not handoff or handoff.nonce not in event.answer:
        return
    path = Path(handoff.path)
    staged = staging.read(path, settings.FLEET_SNAPSHOT_BYTES)
    fenced = FENCED.fullmatch(event.answer.strip())
    text = fenced[2] if fenced else event.answer
    has_file = staged is not None and handoff.nonce.encode() in staged.content
    if has_file and not event.planning and len(HEADING.findall(text)) < LEAST_HEADINGS:
        return  # it wrote the file itself, and only says so
    staging.write(path, text)
    # However late we are, work that followed the answer must make the snapshot stale.
    written = path.stat().st_mtime - event.age - BEFORE_THE_TURN_ENDS
    os.utime(path, (written, written))
