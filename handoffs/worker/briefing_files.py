"""Writing a briefing on its agent's host, where hooks find it with the server down."""

import json
from pathlib import Path

from adepts import workpads
from fleet import agents
from fleet.models import Agent
from fleet.terminal import local
from handoffs.briefing import grounding
from handoffs.briefing.composing import Briefing
from handoffs.formats import parts
from handoffs.transfers import telling, wording
from handoffs.worker import tidying

ACCOUNT_BYTES_IN_A_FILE = 200_000  # an agent in a sandbox can read this, and cannot ask the server


def write_briefing(agent: Agent) -> None:
    briefing = Briefing(agent, ACCOUNT_BYTES_IN_A_FILE)
    text = briefing.text()
    tidying.write(Path(briefing.path), text, hooks_carry_all_of(briefing, text))
    for transfer in telling.latest_held(agent):  # the briefing points to their files
        tidying.write(Path(wording.file_of(transfer)), transfer.briefing)
    if briefing.handoff and agent.binding:
        local.write_parts(agent.binding.process_key, hook_outputs(Briefing(agent)))


def hooks_carry_all_of(briefing: Briefing, text: str) -> bool:
    """One that is owed has to share a single hook."""
    room = parts.SURE_BYTES if briefing.agent.briefing_owed else parts.SURE_BYTES_OF_A_BRIEFING
    account = briefing.account
    return parts.size(text) <= room and account.text(ACCOUNT_BYTES_IN_A_FILE) == account.text()


def hook_outputs(briefing: Briefing) -> list[str]:
    """What each of the runtime's handlers prints. Those that are not needed print nothing."""
    runtime = briefing.agent.terminal
    outputs = [
        json.dumps(runtime.context_output("SessionStart", part)) if part else ""
        for part in briefing.for_hooks()
    ]
    while len(outputs) < runtime.briefing_parts:
        outputs.append("")
    return outputs


def prepare_briefing(agent: Agent) -> None:
    briefing = Briefing(agent)
    if briefing.snapshot:
        grounding.probe_again(briefing.snapshot, agent.worktree)
    if not briefing.is_light:
        workpads.read_for(agent)
    write_briefing(agent)


def prepare_briefing_job(agent_id: int) -> None:
    prepare_briefing(agents.everyone().get(pk=agent_id))
