"""Checking a staged snapshot during the turn that wrote it."""

from pathlib import Path

from django.conf import settings

from fleet import agents
from fleet.repo import staging
from fleet.terminal.pasting import SIGNATURE
from handoffs.cycle import verify
from handoffs.cycle.verify import Refused
from handoffs.formats import checks
from handoffs.memory import amending
from handoffs.models import Handoff
from handoffs.snapshots import grounding

JUST_WRITTEN_SECONDS = 3
MOST_REMARKS = 30
CHECKED = f"{SIGNATURE} The snapshot that you just wrote has been checked."
ADVICE = (
    f"{CHECKED} It is valid. Mend these in the file if you can, then end your turn. "
    "Where it disagrees with the repository, the repository wins:"
)


def preview_job(agent_id: int) -> str:
    """What the agent should know about the file that it has just written, while it can mend it."""
    agent = agents.everyone().get(pk=agent_id)
    handoff = Handoff.live(agent)
    if not handoff:
        return ""
    staged = staging.read(Path(handoff.path), settings.FLEET_SNAPSHOT_BYTES)
    if not staged or staged.age > JUST_WRITTEN_SECONDS:
        return ""
    try:
        document = verify.verified(handoff, staged, handoff.path)
    except Refused as refusal:
        return f"{CHECKED} As it stands, it will be refused. {refusal.detail}"

    _, differences = grounding.check(document, agent)
    remarks = [str(difference) for difference in sorted(differences)]
    remarks += [warning["message"] for warning in checks.report(document)["warnings"]]
    remarks += amending.foreseen_refusals(agent, document)
    if not remarks:
        return ""
    return "\n- ".join([ADVICE, *remarks[:MOST_REMARKS]])
