"""What a transfer takes from its giver's snapshots and transcript, besides the task's words."""

from fleet.models import Agent
from handoffs import holdings, snapshots
from handoffs.briefing.trails import Followed
from handoffs.carried.account import Account
from handoffs.models import Snapshot, Transfer

ACCOUNT_BYTES = 40_000


def last_snapshot(transfer: Transfer, giver: Agent) -> Snapshot | None:
    """The giver's own of this work, or else the one that came to it with the work."""
    own = snapshots.latest(giver)
    earlier = holdings.last_given(giver, transfer.created_at)
    is_of_other_work = own and earlier and earlier.packed_at and own.saved_at <= earlier.packed_at
    if not own or own.format not in snapshots.CARRIED or is_of_other_work:
        own = None
    held = holdings.held_by(giver).of_work().filter(snapshot__isnull=False).brief().last()
    if held and held.handed_at and not (own and own.saved_at > held.handed_at):
        return held.snapshot
    return own


def account_of(giver: Agent, written: Snapshot | None) -> str:
    """The giver's rescue or, beside a snapshot `written` for the transfer, what that leaves out."""
    account = Account([], Followed(giver).trail, is_rescue=not written, to_another=True)
    return account.text(ACCOUNT_BYTES)
