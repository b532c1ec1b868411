from datetime import datetime
from typing import Annotated

from ninja import Field, Schema

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.api import AGENTS, ANYONE
from fleet.web.declaring import Text, Whose, Words, command, operation, tool
from handoffs import tasks
from handoffs.briefing import leaving
from handoffs.carried.words import Said
from handoffs.models import Task
from handoffs.review import evidence
from handoffs.tasks import words

OFFERED_BYTES = 20_000


class TaskOut(Schema):
    id: int
    title: str
    state: str = Field(description="queued, working, waiting, finished, accepted or dropped")
    agent: str | None = Field(description="Who holds it, held it last, or is to take it")
    repository: str = Field(description="In whose queue it waits, or waited")
    question: str = Field(description="What it waits for")
    summary: str = Field(description="What the agent said it did, or why it was dropped")
    created_at: datetime
    changed_at: datetime

    @staticmethod
    def resolve_agent(task: Task) -> str | None:
        agent = task.queued_for or task.agent
        return agent.name if agent else None


class WordOut(Schema):
    number: int | None = Field(description="Null while it waits in the queue")
    at: datetime
    author: str = Field(description="Empty for the person at the pane")
    occasion: str = Field(description="Empty for a prompt; else such as answer, refusal or note")
    about: str = Field(description="The question or the call that it answers")
    text: str


class RunOut(Schema):
    command: str
    result: evidence.Result
    entry: int | None = Field(description="The call that shows it")
    detail: str


class EvidenceOut(Schema):
    check: RunOut | None = Field(description="Of the task's check, or else of its last tests")
    reasons: list[str] = Field(description="Why it needs a look")


class FinishedTask(TaskOut):
    text: str = Field(description="For the agent to read")

    @staticmethod
    def resolve_text(task: Task) -> str:
        said = f"Task {task.pk} is {task.state}."
        run = evidence.of(task).check if task.check_command else None
        if not run or run.result == evidence.Result.PASSED:
            return said
        return (
            f"{said} Its check has not been seen to pass since your last edit, and the reviewer "
            f"will be told. Unless you have just done so, run `{run.command}` as a command of its own."
        )


class WholeTask(TaskOut):
    words: list[WordOut] = Field(description="All that people said in it, oldest first")
    earlier_words: list[WordOut] = Field(
        description="Of other tasks, which its agent still carries"
    )
    snapshots: list[int]
    transfers: list[int]
    check: str | None = Field(None, description="A command that must pass, if one is named")
    evidence: EvidenceOut = Field(description="What its transcripts show")

    @staticmethod
    def resolve_evidence(task: Task) -> object:
        return evidence.of(task)

    @staticmethod
    def resolve_check(task: Task) -> str | None:
        return task.check_command or None

    @staticmethod
    def resolve_words(task: Task) -> list[Said]:
        return words.of_task(task)

    @staticmethod
    def resolve_earlier_words(task: Task) -> list[Said]:
        if not task.is_current:
            return []
        return words.said_in(task.holder.words.exclude(task=task), task.agent)

    @staticmethod
    def resolve_snapshots(task: Task) -> list[int]:
        return list(task.snapshots.order_by("pk").values_list("pk", flat=True))

    @staticmethod
    def resolve_transfers(task: Task) -> list[int]:
        return list(task.transfers.order_by("pk").values_list("pk", flat=True))


class KeptOut(Schema):
    directives: list[int] = Field(description="Those that the words became")
    released: list[int] = Field(description="The numbers of the words that have left")
    text: str = Field(description="For the agent to read")


@operation("GET /tasks/{id}", ANYONE, WholeTask)
def show_task(caller: Caller, id: int) -> Task:
    """A task, with all that people said in it."""
    return tasks.find(caller, id)


@tool("show_task", "Your task, with all that people have said in it.", without="agent")
@operation("GET /task", ANYONE, WholeTask)
def show_current_task(caller: Caller, agent: Whose = "") -> Task:
    """The task that an agent is at, or had last."""
    holder = agents.overseen_by(caller, agent)
    task = tasks.current(holder)
    if not task:
        raise Problem("not-found", f"{holder} has no task. A person's request begins one.", 404)
    return task


@command("task done [SUMMARY]", says="{text}")
@tool("finish_task", says="{text}", without="agent")
@operation("POST /task/done", ANYONE, FinishedTask)
def finish_task(
    caller: Caller, summary: Annotated[Text, "What was done"] = "", agent: Whose = ""
) -> Task:
    """Say that the work which was asked for is finished. The end of a turn is not that."""
    holder = agents.acted_for(caller, agent)
    task = tasks.finish(holder, summary)
    if task.is_open:
        detail = f"The last task of {holder} is closed, and the prompt for {task} is yet to come."
        raise Problem("task-moved", detail, 409)
    caller.audit("finish task", holder, str(task))
    return task


@command("task ask QUESTION", says="Task {id} waits for a person. End your turn on the question.")
@tool("ask_person", says="Task {id} waits for a person. End your turn on the question.")
@operation("POST /task/ask", AGENTS, TaskOut)
def ask_person(caller: Caller, question: Text) -> Task:
    """As an agent: say that you cannot go on until a person has answered."""
    return tasks.ask(caller.as_agent(), question)


@command("task keep [NUMBERS...]", says="{text}")
@tool("keep_words", says="{text}", without="agent")
@operation("POST /task/keep", ANYONE, KeptOut)
def keep_words(
    caller: Caller,
    numbers: Annotated[Words, "Such as 3 7, or none. Left out, the words are shown."] = "",
    agent: Whose = "",
) -> KeptOut:
    """Say which of people's older words still stand. Those become directives, and the rest leave."""
    carrier = agents.acted_for(caller, agent)
    if not numbers.strip():
        shown = leaving.show(carrier, OFFERED_BYTES, leaving.BY_COMMAND, caller.agent == carrier)
        return KeptOut(directives=[], released=[], text=shown or "No words are about to leave.")
    kept = leaving.keep(carrier, leaving.numbers_in(numbers), by=caller.name)
    return KeptOut(directives=kept.directives, released=kept.released, text=str(kept))
