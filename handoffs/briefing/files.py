"""Writing a briefing on its agent's host, for the agent to read and for hooks that no worker answers."""

from pathlib import Path

from adepts import worktrees
from fleet import agents
from fleet.hooks import host_files
from fleet.models import Agent
from handoffs.briefing import fallback, tidying, transfer_notices, transfer_wording
from handoffs.briefing.composing import Briefing
from handoffs.formats import parts
from handoffs.snapshots import grounding

ACCOUNT_BYTES_IN_A_FILE = 200_000  # an agent in a sandbox can read this, and cannot ask the server


def text_of_the_file(briefing: Briefing) -> str:
    return briefing.text(ACCOUNT_BYTES_IN_A_FILE)


def write_files(briefing: Briefing) -> None:
    agent = briefing.agent
    text = text_of_the_file(briefing)
    # One that is owed has to share a single hook.
    room = parts.SURE_BYTES if agent.briefing_owed else parts.SURE_BYTES_OF_A_BRIEFING
    hooks_carry_it = text == briefing.within(room) + "\n"
    tidying.write(Path(briefing.path), text, hooks_carry_it)
    for transfer in transfer_notices.latest_held(agent):  # the briefing points to their files
        tidying.write(Path(transfer_wording.file_of(transfer)), transfer.briefing)
    if briefing.handoff and not agent.is_manual:
        with host_files.fallback_lock(agent.name):
            fallback.leave_for_hooks(briefing)


def probe_for(briefing: Briefing) -> None:
    if briefing.snapshot:
        grounding.probe_again(briefing.snapshot, briefing.agent.worktree)
    worktrees.read_for(briefing.agent)


def prepare_briefing(agent: Agent) -> Briefing:
    """Probe, and then write."""
    briefing = Briefing(agent)
    probe_for(briefing)
    write_files(briefing)
    return briefing


def prepare_briefing_job(agent_id: int) -> None:
    prepare_briefing(agents.everyone().get(pk=agent_id))
