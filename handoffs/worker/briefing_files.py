"""Writing a briefing on its agent's host, where hooks find it with the server down."""

import json
from pathlib import Path

from adepts import workpads
from fleet import agents
from fleet.models import Agent
from fleet.repo import staging
from fleet.terminal import local
from handoffs.briefing import composing, grounding
from handoffs.briefing.composing import Briefing


def write_briefing(agent: Agent) -> None:
    text = Briefing(agent)
    staging.write(Path(text.path), text.text())
    if text.handoff and agent.binding:
        runtime, pieces = agent.terminal, text.for_hooks()
        outputs = [json.dumps(runtime.context_output("SessionStart", each)) for each in pieces]
        unused = [""] * (runtime.briefing_parts - len(outputs))
        local.write_parts(agent.binding.process_key, outputs + unused)


def prepare_briefing(agent: Agent) -> None:
    text = Briefing(agent)
    if text.snapshot:
        grounding.probe_again(text.snapshot, agent.worktree)
    if text.cause not in composing.LIGHT:
        workpads.read_for(agent)
    write_briefing(agent)


def prepare_briefing_job(agent_id: int) -> None:
    prepare_briefing(agents.everyone().get(pk=agent_id))
