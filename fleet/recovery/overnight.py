"""What will happen to some agents while nobody is there, and what will not."""

from collections.abc import Iterator

from fleet.attention import recovery_policy
from fleet.attention.alerts import destinations
from fleet.attention.announcing import listed
from fleet.models import Agent

RESCUED = "is given its task and your words again after a compaction"
GOES_ON = "goes on after an API error, and after a usage limit's reset"
GOES_ON_AFTER_ERRORS = "goes on after an API error"
REVIVED = "is revived after a crash, in its own conversation"


def forecast(agents: list[Agent]) -> list[str]:
    """Lines for a person, with each statement once and the agents that it holds for."""
    if not agents:
        return []
    will: dict[str, list[str]] = {}
    will_not: dict[str, list[str]] = {}
    for agent in agents:
        for happens, statement in statements(agent):
            (will if happens else will_not).setdefault(statement, []).append(agent.name)

    def lines(statements: dict[str, list[str]]) -> Iterator[str]:
        for statement, names in statements.items():
            whom = "Each" if len(names) == len(agents) > 1 else listed(names)
            each = "Each of " if 1 < len(names) < len(agents) else ""
            yield f"- {each}{whom} {statement}."

    told = ["Overnight, while the service runs:", *lines(will), "- Each stop shows on the board."]
    told += ["But:", *lines(will_not)]
    told.append("- No dialog is answered for you. An agent waits there until you come.")
    if not destinations.configured():
        told.append(f"- No alert reaches you. {destinations.HOW_TO_ADD}")
    return [*told, "- After a reboot nothing comes back until the service is started."]


def statements(agent: Agent) -> Iterator[tuple[bool, str]]:
    """Each with whether it says what will happen."""
    policy = recovery_policy.policy_of(agent)
    has_hooks = agent.binding is not None and not agent.binding.unprotected
    if has_hooks:
        yield True, RESCUED
    else:
        yield False, "has no limit, error or compaction noticed until it has loaded our hooks"
    if not policy.is_auto:
        yield False, "is not prompted or revived after a stop, until you run `fleet recovery auto`"
        return
    if has_hooks and not agent.terminal.reports_limits:
        yield True, GOES_ON_AFTER_ERRORS
        yield False, f"gets no help at a usage limit, which {agent.terminal.label} does not report"
    elif has_hooks:
        yield True, GOES_ON
    if agent.launch_commands.get(agent.runtime):
        yield True, REVIVED
    else:
        yield False, "stays down after a crash, until `fleet agent command` says how to start it"
    if policy.fallback:
        yield True, f"gives its work to {policy.fallback} in a long limit"
    elif policy.fallback_runtime:
        yield True, f"gives its work to a new {policy.fallback_runtime} agent in a long limit"
    elif agent.terminal.reports_limits:
        yield (
            False,
            "waits out even a weekly limit, unless `fleet recovery auto` names a --fallback",
        )
