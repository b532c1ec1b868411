"""Checking a staged snapshot during the turn that wrote it."""

from pathlib import Path

from django.conf import settings

from fleet import agents
from fleet.repo import staging
from handoffs.briefing import grounding
from handoffs.cycle import verify
from handoffs.cycle.safety import activity
from handoffs.cycle.verify import Refused
from handoffs.formats import checks, findings
from handoffs.models import Handoff

JUST_WRITTEN_SECONDS = 3


def preview_job(agent_id: int) -> str:
    """What the agent should know about the file that it has just written, while it can mend it."""
    agent = agents.everyone().get(pk=agent_id)
    if not (handoff := Handoff.live(agent)):
        return ""
    staged = staging.read(Path(handoff.path), settings.FLEET_SNAPSHOT_BYTES)
    if not staged or staged.age > JUST_WRITTEN_SECONDS:
        return ""
    try:
        document = verify.verified(handoff, staged, activity(agent), handoff.path)
    except Refused as refusal:
        return f"As it stands, your snapshot will be refused. {refusal.detail}"
    anchors = grounding.probe_for(document, agent.worktree, agent.repository)
    lines = [str(each) for each in sorted(findings.differences(document, anchors))]
    lines += [warning["message"] for warning in checks.report(document)["warnings"]]
    advice = (
        "Your snapshot is valid. Mend these if you can, then end your turn. The repository wins:"
    )
    return "\n- ".join([advice, *lines[:30]]) if lines else ""
