"""Tasks of a crew's agents, in real repositories."""

from pathlib import Path

from handoffs import queue, tasks
from handoffs.review import diffs
from tests.support.crew import OPERATOR
from tests.support.documents import commit

LINES = "".join(f"price_{number} = {number}\n" for number in range(12))


def in_a_repository(hand):
    folder = Path(hand.agent.worktree)
    commit(folder, "prices.py", LINES)
    return folder


def begin(hand, text="Round the prices.", **more):
    task = queue.add(OPERATOR, text, hand.agent, **more)
    hand.crew.run()
    return task


def finish(hand, task):
    """Returns its diff."""
    tasks.finish(hand.agent, "It rounds.")
    hand.crew.run()
    task.refresh_from_db()
    return diffs.of(task)


def changed_lines(diff):
    lines = (line for file in diff.files for line in file.patch.split("\n"))
    return [line for line in lines if line.startswith(("+", "-"))]
