"""An operator's own probes of a repository, such as a command that prints the schema's version."""

from django.db import transaction

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs.models import ProjectAnchor


@transaction.atomic
def set_anchor(caller: Caller, agent: Agent, name: str, argv: list[str]) -> ProjectAnchor:
    """For the repository that the agent works in. An empty command removes the anchor."""
    if not agent.repository:
        raise Problem("no-repository", f"No worker has read {agent}'s repository yet.", 409)
    anchor, _ = ProjectAnchor.objects.update_or_create(
        repository=agent.repository, name=name, defaults={"argv": argv}
    )
    if not argv:
        anchor.delete()
    caller.audit("set anchor", name, " ".join(argv))
    return anchor
