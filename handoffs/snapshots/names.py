"""From what a person types into a filter to the agent or repository that they mean."""

from fleet.models import Agent
from fleet.repo import git
from handoffs.models import Snapshot


def repositories() -> list[str]:
    of_agents = Agent.objects.values_list("repository", flat=True)
    of_snapshots = Snapshot.objects.values_list("repository", flat=True).distinct()
    return sorted({*of_agents, *of_snapshots} - {""})


def meant(typed: str, known: list[str]) -> list[str]:
    """The name as typed, or else in another case, or else each that holds it."""
    if typed in known:
        return [typed]
    folded = typed.casefold()
    same = [name for name in known if name.casefold() == folded]
    return same or [name for name in known if folded in name.casefold()]


def agent_named(typed: str) -> str:
    """Its name in whatever case it has. A part of a name is not enough for a program."""
    if not typed:
        return ""
    agents = Agent.objects.filter(name__iexact=typed.strip())
    spellings = list(agents.values_list("name", flat=True))
    return spellings[0] if len(spellings) == 1 else typed


def repository_named(typed: str) -> str:
    """Also by its ssh or https address, or by a part that no other has."""
    if not typed:
        return ""
    found = meant(git.same_remote(typed), repositories())
    return found[0] if len(found) == 1 else typed
