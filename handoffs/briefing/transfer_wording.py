"""The taker's prompt and briefing. The briefing is in order of worth: a hook may cut its end."""

from dataclasses import replace

from fleet.models import Agent
from fleet.repo import staging
from fleet.terminal.pasting import SIGNATURE
from handoffs import tasks
from handoffs.briefing import sections
from handoffs.briefing.carrying import Carried
from handoffs.briefing.sections import listed
from handoffs.briefing.trails import Followed
from handoffs.carried.account import Account
from handoffs.carried.trail import Trail
from handoffs.formats.parts import joined, size
from handoffs.models import Question, Task, Transfer, Word
from handoffs.tasks import words

BEGINNING = "# Work that was handed to you"
END = "# End of what was handed to you"
FIRST_HOOK_BYTES = 9_000
LEAST_ASKED_BYTES = 3_000
ASKED_BYTES_IN_FULL = 400_000
ADVICE = (
    "Some of it may be done already, so look at the repository before you repeat anything. Where "
    "this briefing and the repository disagree, believe the repository."
)


def file_of(transfer: Transfer) -> str:
    taker = transfer.taker
    if not taker.worktree:
        return ""
    return str(staging.briefing_path(taker.worktree, f"{taker.name}.transfer-{transfer.pk}"))


def how_to_read(transfer: Transfer) -> str:
    path = file_of(transfer)
    by_command = f"run `fleet transfers briefing {transfer.pk}`"
    return f"read {path} (or {by_command})" if path and not transfer.taker.is_manual else by_command


def prompt(transfer: Transfer) -> str:
    what = transfer.source if transfer.spool else f"the work of {transfer.giver}"
    then = "Then carry that work on."
    if transfer.task and transfer.task.state == Task.State.WAITING:
        then = "It waits for a person's answer. Unless the briefing has one, ask again and stop."
    elif transfer.task and not transfer.task.is_open:
        then = f"That work is {transfer.task.state}, so do only what the briefing shows was asked since."
    return (
        f"{SIGNATURE} Transfer {transfer.pk} hands you {what}. Its briefing comes with this "
        f"prompt; if you cannot see all of it, {how_to_read(transfer)} first. {then}"
    )


def briefing(transfer: Transfer) -> str:
    giver = transfer.giver_of_work
    news = f"The agent {giver} has stopped, and its work is yours now."
    if transfer.spool:
        news = f"You are sent {transfer.source}, a pointer to a long effort."
    elif transfer.why_rescued:
        news += f" It wrote no snapshot for you. {transfer.why_rescued}"
    standing = tasks.declared_standing(transfer.task)
    front = joined(
        BEGINNING,
        f"From Fleet Handoffs. Transfer {transfer.pk}, begun by {transfer.requested_by}. {news}",
        standing.text if standing else "",
        sections.queued_task(transfer.task, transfer.taker),
        ADVICE,
        listed("Where the work lies", transfer.whereabouts),
        sections.directives(giver, to_another=True) if giver else "",
    )
    carried = Carried(**transfer.carried)
    rows = Word.objects.filter(pk__in=[*carried.words, *carried.new_words])
    said = words.said_in(rows, transfer.taker)
    trail = Followed(giver).trail if giver else Trail("")
    account = Account(said, trail, is_rescue=bool(transfer.why_rescued), to_another=True)
    asked = account.text(max(FIRST_HOOK_BYTES - size(front), LEAST_ASKED_BYTES))
    earlier = "It is an earlier one. What was asked or done after it is not in it."
    is_earlier = transfer.why_rescued or (transfer.snapshot and transfer.snapshot.agent != giver)
    caution = earlier if is_earlier and giver else ""
    snapshot = sections.whole_snapshot(transfer.snapshot, to_another=True, caution=caution)
    blocks = [front, asked, open_work(transfer, giver) if giver else "", snapshot]
    if any(each.text not in asked and not each.is_acknowledgement for each in said):
        in_full = replace(account, trail=Trail("")).text(ASKED_BYTES_IN_FULL)
        blocks += ["Above, what people said was cut for length. Here it is in full.", in_full]
    return joined(*blocks, END) + "\n"


def open_work(transfer: Transfer, giver: Agent) -> str:
    questions = Question.objects.filter(pk__in=Carried(**transfer.carried).questions)
    asked = [question.text for question in questions.order_by("pk")]
    return joined(
        sections.todos(giver, to_another=True),
        listed(f"Open questions that {giver} asked. The answers come to you.", asked),
        sections.values(giver, to_another=True),
    )
