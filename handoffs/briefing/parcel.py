"""Gathering what a giver's transcript tells of its work. It is all derived, with no model."""

from dataclasses import replace
from datetime import datetime
from heapq import merge
from typing import Any

from fleet.models import Agent, Session
from handoffs import holdings, snapshots
from handoffs.briefing import history
from handoffs.briefing.accounts import Account, Page, Quote
from handoffs.briefing.history import History, Mark
from handoffs.formats.parts import size
from handoffs.models import Snapshot, Transfer

Request = dict[str, Any]  # a `Quote` as JSON, with `to`, the agent's name, and `is_task`

ASKED_BYTES = 200_000
ACCOUNT_BYTES = 40_000


def work_began(transfer: Transfer, giver: Agent) -> Mark | None:
    """What came before the giver last passed work on went with that."""
    earlier = holdings.last_given(giver, transfer.created_at)
    if not earlier or not earlier.session_id or not earlier.packed_at:
        return None
    return Mark.of(earlier.session_id, earlier.packed_at)


def last_snapshot(transfer: Transfer, giver: Agent) -> Snapshot | None:
    snapshot = snapshots.latest(giver)
    if not snapshot or snapshot.format not in snapshots.CARRIED:
        return None
    earlier = holdings.last_given(giver, transfer.created_at)
    began = earlier.packed_at if earlier else None
    return None if began and snapshot.saved_at <= began else snapshot


def asked_of_all_holders(
    transfer: Transfer, giver: Agent, session: Session | None
) -> list[Request]:
    """Work may go to and fro for weeks. Its tasks stay, and the oldest of the rest go."""
    asked = [request for held in holdings.held_by(giver) for request in held.asked]
    asked.sort(key=date_of)
    if session:
        snapshot = history.last_snapshot(giver, session.pk - 1)
        own = History(giver, session.pk, snapshot, work_began(transfer, giver)).account().asked
        # Dates only interleave the holders. They never reorder what the giver was asked.
        asked = list(merge(asked, [as_request(quote, giver) for quote in own], key=date_of))

    room = ASKED_BYTES - sum(size(request["text"]) for request in asked if request["is_task"])
    kept = []
    for request in reversed(asked):
        room -= 0 if request["is_task"] else size(request["text"])
        if request["is_task"] or room >= 0:
            kept.append(request)
    return kept[::-1]


def as_request(quote: Quote, to: Agent) -> Request:
    names = ("text", "entry", "author", "remarks", "question", "is_task")
    stored = {name: getattr(quote, name) for name in names}
    return {**stored, "at": quote.at.isoformat(), "to": to.name}


def date_of(request: Request) -> datetime:
    return datetime.fromisoformat(request["at"])


def quoted(asked: list[Request], room: int) -> str:
    quotes = []
    for request in asked:
        remarks = [f"to {request['to']}", *request["remarks"]]
        if request["question"]:
            remarks.append(f"after it asked “{request['question']}”")
        stored = {name: request[name] for name in ("text", "entry", "author", "is_task")}
        quotes.append(Quote(at=date_of(request), remarks=remarks, **stored))
    return Page(Account(is_rescue=True, asked=quotes), room).text()


def account_of(transfer: Transfer, giver: Agent, session: Session, written: Snapshot | None) -> str:
    """The giver's rescue or, beside a snapshot `written` for the transfer, what that leaves out."""
    if written:
        account = history.for_handoff(giver, session, written)
    else:
        account = history.for_rescue(giver, session, work_began(transfer, giver))
    without_requests = replace(account, asked=[], unread_requests=0)
    return Page(without_requests, ACCOUNT_BYTES, to_another=True).text()
