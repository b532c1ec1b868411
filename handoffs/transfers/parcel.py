"""Gathering what a giver's transcript tells of its work. It is all derived, with no model."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from fleet.models import Agent, Session
from handoffs.archive import snapshots
from handoffs.briefing import accounts, gathering
from handoffs.briefing.accounts import Account, Quote
from handoffs.formats.parts import size
from handoffs.models import Snapshot, Transfer
from handoffs.transfers import holdings

Request = dict[str, Any]  # a `Quote` as JSON, with `to`, the agent's name, and `is_task`

ASKED_BYTES = 200_000
MOST_LISTED = 50


def work_began(transfer: Transfer) -> datetime | None:
    """What came before the giver last passed work on went with that."""
    assert transfer.giver
    earlier = holdings.last_given(transfer.giver, transfer.created_at)
    return earlier.packed_at if earlier else None


def last_snapshot(transfer: Transfer) -> Snapshot | None:
    assert transfer.giver
    snapshot = snapshots.latest(transfer.giver)
    if not snapshot or snapshot.format not in snapshots.CARRIED:
        return None
    began = work_began(transfer)
    return None if began and snapshot.saved_at <= began else snapshot


def last_session(giver: Agent) -> Session | None:
    return gathering.lived_sessions(giver).last()


# What people asked


def asked_of_all_holders(transfer: Transfer, until: datetime) -> list[Request]:
    giver = transfer.giver
    assert giver
    inherited = [request for held in holdings.held_by(giver) for request in held.asked]
    return within_bounds([*inherited, *asked_of_giver(transfer, giver, until)])


def asked_of_giver(transfer: Transfer, giver: Agent, until: datetime) -> list[Request]:
    session = last_session(giver)
    if not session:
        return []
    since = gathering.last_snapshot_time(giver, session.created_at)
    stretch = gathering.Stretch(giver, session, since, until, work_began(transfer))
    account = stretch.what_was_asked(is_rescue=True)
    if account.asked:
        account.asked[-1].remarks += stretch.fate_of(account.asked[-1])
    return [as_request(quote, giver, quote in account.tasks) for quote in account.asked]


def as_request(quote: Quote, to: Agent, is_task: bool = False) -> Request:
    return asdict(quote) | {"at": quote.at.isoformat(), "to": to.name, "is_task": is_task}


def within_bounds(asked: list[Request]) -> list[Request]:
    """Work may go to and fro for weeks. Its tasks stay, and the oldest of the rest go."""
    tasks = [request for request in asked if request["is_task"]]
    others = [request for request in asked if not request["is_task"]]
    kept = []
    room = ASKED_BYTES
    for request in [*tasks, *reversed(others)]:
        room -= size(request["text"])
        if room < 0:
            break
        kept.append(request)
    return sorted(kept, key=lambda request: datetime.fromisoformat(request["at"]))


def as_quote(request: Request) -> Quote:
    remarks = [f"to {request['to']}", *request["remarks"]]
    if request["question"]:
        remarks.append(f"after it asked “{request['question']}”")
    at = datetime.fromisoformat(request["at"])
    return Quote(request["text"], at, request["entry"], request["author"], remarks)


def quoted(asked: list[Request], room: int) -> list[str]:
    account = Account(is_rescue=True)
    for request in asked:
        kind = account.tasks if request["is_task"] else account.requests
        kind.append(as_quote(request))
    return accounts.requests_within(account, room)


# How far it got


def account_of(transfer: Transfer, written: Snapshot | None, until: datetime) -> str:
    """The giver's rescue or, beside a snapshot `written` for the transfer, what that leaves out."""
    giver = transfer.giver
    assert giver
    session = last_session(giver)
    if not session:
        return ""
    if written:
        edited = gathering.for_handoff(giver, session, written, until).edited
        return listed("Files that it edited, but that its snapshot does not mention", edited)
    account = gathering.for_rescue(giver, session, until, work_began(transfer))
    plan = [f"[{task.status}] {task.text}" for task in account.plan]
    blocks = [
        listed("Its plan, as it left it", plan),
        last_answer(account),
        listed("Files that it edited with a file tool, the latest first", account.edited),
        listed("Commands that failed or were refused, the latest first", account.failed),
    ]
    return "\n\n".join(filter(None, blocks))


def last_answer(account: Account) -> str:
    if not account.answer:
        return ""
    return f"### Its last answer\n\n{account.answer.within(accounts.ANSWER_BYTES)}"


def listed(title: str, items: list[str]) -> str:
    if not items:
        return ""
    lines = [f"- {item}" for item in items[:MOST_LISTED]]
    if len(items) > MOST_LISTED:
        lines.append(f"- and {len(items) - MOST_LISTED} more")
    return "\n".join([f"### {title}\n", *lines])
