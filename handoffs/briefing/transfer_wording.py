"""The taker's prompt and briefing. The briefing is in order of worth: a hook may cut its end."""

from fleet.models import Agent
from fleet.models.sends import OWN_PROMPT
from fleet.repo import staging
from handoffs.briefing import parcel, sections
from handoffs.briefing.accounts import fenced
from handoffs.briefing.carrying import Carried
from handoffs.briefing.sections import listed
from handoffs.formats.parts import joined, size
from handoffs.memory import notes
from handoffs.models import Question, Transfer

BEGINNING = "# Work that was handed to you"
END = "# End of what was handed to you"
FIRST_HOOK_BYTES = 9_000
LEAST_ASKED_BYTES = 3_000
ADVICE = (
    "Some of it may be done already, so look at the repository before you repeat anything. Where "
    "this briefing and the repository disagree, believe the repository."
)
DERIVED = "Fleet Handoffs took this from the transcript with no model. Nobody has checked it."
RECALL = "`fleet recall WORDS` searches the transcripts of those who had this work, and your own."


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
    return (
        f"{OWN_PROMPT} Transfer {transfer.pk} hands you {what}. Its briefing comes with this "
        f"prompt; if you cannot see all of it, {how_to_read(transfer)} first. "
        "Then carry that work on."
    )


def briefing(transfer: Transfer) -> str:
    giver = None if transfer.spool else transfer.giver
    news = f"The agent {giver} has stopped, and its work is yours now."
    if transfer.spool:
        news = f"You are sent {transfer.source}, a pointer to a long effort."
    elif transfer.why_rescued:
        news += f" It wrote no snapshot for you. {transfer.why_rescued}"
    front = joined(
        BEGINNING,
        f"Transfer {transfer.pk}, begun by {transfer.requested_by}. {news} {ADVICE}",
        note_of(transfer),
        listed("Where the work lies", transfer.whereabouts),
        sections.directives(giver, to_another=True) if giver else "",
    )
    asked = what_was_asked(transfer, max(FIRST_HOOK_BYTES - size(front), LEAST_ASKED_BYTES))
    earlier = "It is an earlier one. What was asked or done after it is not in it."
    caution = earlier if transfer.why_rescued else ""
    snapshot = sections.whole_snapshot(transfer.snapshot, to_another=True, caution=caution)
    blocks = [front, asked, open_work(transfer, giver) if giver else "", snapshot]
    if transfer.account:
        caution = (
            f"This is a rescue, not a snapshot. {DERIVED}" if transfer.why_rescued else DERIVED
        )
        blocks += [f"## Derived from the transcript of {transfer.giver}", caution, transfer.account]
    in_full = what_was_asked(transfer, 2 * parcel.ASKED_BYTES)
    if in_full != asked:
        blocks += ["Above, what people asked was cut for length. Here it is in full.", in_full]
    return joined(*blocks, "" if transfer.spool else RECALL, END) + "\n"


def note_of(transfer: Transfer) -> str:
    if not transfer.note:
        return ""
    return f"## A note from {transfer.requested_by}\n\n{fenced(transfer.note)}"


def what_was_asked(transfer: Transfer, room: int) -> str:
    if not transfer.asked:
        return ""
    heading = "## What people asked, word for word, oldest first"
    rule = "Where two requests disagree, the later one holds."
    return joined(heading, rule, parcel.quoted(transfer.asked, room))


def open_work(transfer: Transfer, giver: Agent) -> str:
    questions = Question.objects.filter(pk__in=Carried(**transfer.carried).questions)
    asked = [question.text for question in questions.order_by("pk")]
    unread = [notes.quoted(note) for note in notes.unbriefed(giver)]
    return joined(
        sections.todos(giver, to_another=True),
        listed(f"Open questions that {giver} asked. The answers come to you.", asked),
        listed(f"Notes and answers that people wrote to {giver}", unread),
        sections.values(giver, to_another=True),
    )
