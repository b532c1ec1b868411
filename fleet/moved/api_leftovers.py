"""Released names that nothing of ours needs any more."""

from fleet.diagnosis import Verdict
from fleet.worker.examining import examine_all


def examine(agent_id: int) -> tuple[str, str]:
    """A problem with the agent's hooks, and its mend."""
    [[hooks, *_]] = examine_all([agent_id]).values()
    if hooks["verdict"] == Verdict.FAILED:
        return hooks["problem"], hooks["mend"]
    return "", ""
