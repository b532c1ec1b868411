"""How a context ended: what the runtime's summary dropped, and what we delivered."""

from typing import NamedTuple

from fleet.models import Session
from fleet.terminal.transcripts.entries import Kind
from handoffs.actions import Action
from handoffs.carried.words import dropped
from handoffs.models import BriefingReceipt, Entry, Word
from handoffs.tasks import listing, words
from handoffs.tasks.listing import Line

MOST_LINES = 50


class Ending(NamedTuple):
    receipts: list[BriefingReceipt]
    was_compacted: bool
    summary: Entry | None  # the runtime's own, if its transcript has that in words
    said: int  # how many of people's messages the agent carried then
    lost: int  # of those, how many the summary lacks
    lost_lines: list[Line]  # the latest of them
    kept_lines: list[Line]


def ending_of(session: Session, successor: Session | None) -> Ending | None:
    receipts = list(session.briefings.all())
    if not receipts:
        return None
    carried = words.said_in(Word.objects.filter(pk__in=receipts[0].numbers), session.agent)
    said = [each for each in carried if not each.is_acknowledgement]
    summary, was_compacted = None, False
    if successor and successor.cause in (Action.COMPACT, Session.UNPLANNED):
        summary, was_compacted = summary_between(session, successor), True
    lost = dropped(said, summary.text) if summary else said
    lacking = set(lost)
    kept = [each for each in said if each not in lacking]
    lines = (listing.lines_of(some[-MOST_LINES:]) for some in (lost, kept))
    return Ending(receipts, was_compacted, summary, len(said), len(lost), *lines)


def summary_between(session: Session, successor: Session) -> Entry | None:
    """It is written at the very boundary, so either may have it. Each may have another's too."""
    both = Entry.objects.filter(session__in=(session, successor), kind=Kind.COMPACTION, subagent="")
    ends = [session.created_at, successor.created_at, successor.ended_at]
    for summary in both.exclude(text="").order_by("-pk"):
        nearest = min(filter(None, ends), key=lambda end: abs(end - summary.at))
        if nearest == successor.created_at:
            return summary
    return None
