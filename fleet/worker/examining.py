"""Examining agents on their own host, for `fleet doctor`."""

from pathlib import Path

from fleet import agents
from fleet.terminal import install
from fleet.worker.binding import env_of


def examine(agent_id: int) -> tuple[str, str]:
    """A problem with the agent's hooks, and its mend."""
    agent = agents.everyone().get(pk=agent_id)
    runtime = agent.terminal
    if agent.binding and agent.binding.hooked:
        return "", ""
    places = (Path(agent.worktree), None)
    if not any(install.is_installed(runtime, place, env_of(agent)) for place in places):
        mend = f"fleet install {runtime.name} --project {agent.worktree}, then restart the runtime"
        return "Its hooks are not installed.", mend
    if agent.prompted_at:
        mend = f"Restart {runtime.label}, and accept the hooks if it asks."
        return "It has taken prompts, but no hook has reported.", mend
    return "", ""
