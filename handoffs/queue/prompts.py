"""What an agent is told of a task from the queue."""

from fleet.errors import Problem
from fleet.models import Agent
from fleet.terminal import pasting
from fleet.terminal.pasting import SIGNATURE
from handoffs.briefing import sections
from handoffs.models import Task


def beginning(task: Task, agent: Agent) -> str:
    who = f"Your lead, {task.requested_by}," if task.lead_id else task.requested_by
    news = f"Task {task.pk} is yours now. {who} queued it, in these words:"
    if task.begun_at:
        news = (
            f"Task {task.pk}, which you had finished, is back from review. It is “{task.title}”, "
            f"and `fleet task show {task.pk}` has all that was asked in it. {who} says:"
        )
    ending = f"That is the end of their words. {sections.how_a_task_ends(task, agent)}"
    return f"{SIGNATURE} {news}\n\n{task.request}\n\n{ending}"


def is_it_done(task: Task, agent: Agent) -> str:
    return (
        f"{SIGNATURE} You have stopped without saying whether task {task.pk} is done. If work on it "
        f"is left, go on with that. {sections.how_a_task_ends(task, agent)}"
    )


def refusal_of(task: Task, agent: Agent) -> Problem | None:
    """Some runtimes would act on a text, or cut it. Another agent may take such a task."""
    try:
        pasting.pasteable(beginning(task, agent), agent.terminal, force=False)
    except Problem as refusal:
        return refusal
    return None
