"""What the host does around a hook's event: the reading and writing that no transaction may hold."""

import os
import re
from pathlib import Path

from django.conf import settings

from fleet.hooks.reports import HookEvent
from fleet.models import Agent
from fleet.repo import staging
from fleet.terminal.runtime import Event
from handoffs.briefing.composing import Briefing
from handoffs.briefing.files import probe_for, write_files
from handoffs.cycle import preview, snapshot_request
from handoffs.models import Handoff
from handoffs.models.cycle import State

HEADING = re.compile(r"^#{1,3} ", re.MULTILINE)
LEAST_HEADINGS = 4  # in an answer that is a snapshot, not a word about one
BEFORE_THE_TURN_ENDS = 0.002  # seconds


def probe_for_briefing(agent: Agent) -> None:
    briefing = Briefing(agent)
    if not briefing.just_probed:
        probe_for(briefing)


def write_briefing_file(briefing: Briefing) -> None:
    """The hooks' text names the file, for what they cannot carry."""
    if not briefing.is_empty():
        write_files(briefing)


def check_staged_snapshot(event: HookEvent, handoff: Handoff | None) -> str:
    has_just_written = event.event == Event.TOOL_DONE and event.housekeeping and event.is_heard
    if not has_just_written or not handoff or handoff.stage != State.REQUESTED:
        return ""
    return preview.preview_job(handoff.agent_id)


def stage_answer(event: HookEvent, handoff: Handoff | None) -> None:
    """An agent that may not write files gives its snapshot as its answer. We write the file."""
    if not handoff or handoff.stage != State.REQUESTED:
        return
    if "snapshot-nonce" not in event.answer or handoff.nonce not in event.answer:
        return
    path = Path(handoff.path)
    staged = staging.read(path, settings.FLEET_SNAPSHOT_BYTES)
    text = snapshot_request.unfenced(event.answer)
    has_file = staged is not None and handoff.nonce.encode() in staged.content
    if has_file and not event.planning and len(HEADING.findall(text)) < LEAST_HEADINGS:
        return  # it wrote the file itself, and only says so
    staging.write(path, text)
    # However late we are, work that followed the answer must make the snapshot stale.
    written = path.stat().st_mtime - event.age - BEFORE_THE_TURN_ENDS
    os.utime(path, (written, written))
