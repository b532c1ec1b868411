"""Moving the code with the task. The giver's host packs it, and the taker's fetches it.

It waits in the database, so the giver may go on to other work, or its host may go away.
"""

from datetime import datetime
from pathlib import Path

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo import packing, unpacking
from fleet.repo.git import ProbeFailed
from fleet.repo.packing import Packed
from fleet.repo.scratch import Blob, Files
from fleet.text import some
from handoffs import holdings, jobs
from handoffs.models import Bundle, Transfer

FETCH_SECONDS = 45


def is_shared(one: Agent, other: Agent) -> bool:
    return (one.host, one.worktree) == (other.host, other.worktree)


def without_packs() -> QuerySet[Bundle]:
    return Bundle.objects.defer("pack")


def waiting() -> QuerySet[Bundle]:
    return without_packs().filter(outcome="")


def discard(transfer: Transfer) -> None:
    without_packs().filter(transfer=transfer).delete()


def drop(bundles: QuerySet[Bundle], why: str) -> None:
    bundles.update(pack=b"", outcome=f"Its files are no longer kept. {why}")


def expire(cutoff: datetime) -> None:
    drop(waiting().filter(created_at__lt=cutoff), "Nobody fetched them in time.")


# The giver's host


def pack(transfer: Transfer, giver: Agent) -> Bundle | None:
    """Not saved yet. Work that cannot be packed is transferred all the same, and says why."""
    taker = transfer.taker
    if not giver.worktree or not taker.worktree or is_shared(giver, taker):
        return None
    bundle = Bundle(transfer=transfer, worktree=giver.worktree)
    takers = Path(taker.worktree) if taker.host == giver.host else None
    try:
        packed = packing.pack(Path(giver.worktree), takers)
    except Problem as refusal:
        bundle.outcome = f"No files were moved. {refusal.detail}"
    except ProbeFailed as failure:
        bundle.outcome = f"No files were moved, since they could not be read: {failure}."
    else:
        bundle.outline = packed._asdict()
        bundle.pack = bundle.outline.pop("pack")
    return bundle


def advice(bundle: Bundle) -> str:
    """For the taker's briefing."""
    if bundle.outcome:
        return bundle.outcome
    command = f"`fleet transfers fetch {bundle.transfer_id}`"
    return (
        f"Before you change anything, run {command}. It brings the giver's commits and uncommitted "
        f"files into your worktree, and overwrites nothing of yours. {left_out(bundle)}"
    )


def left_out(bundle: Bundle) -> str:
    nested = bundle.outline["left_out"]
    also = f", and so do the repositories inside it: {some(nested, 5)}" if nested else ""
    return f"Ignored files stay behind{also}."


def reminder(transfer: Transfer) -> str:
    if not waiting().filter(transfer=transfer).exists():
        return ""
    return f"Nobody has fetched what is there: `fleet transfers fetch {transfer.pk}` does."


# The taker's side


def fetch(caller: Caller, transfer_id: int) -> str:
    """Into the worktree of whoever has the work now, which may have been passed on since."""
    transfer = Transfer.objects.brief().filter(pk=transfer_id).first()
    if not transfer:
        raise Problem(
            "not-found", f"There is no transfer {transfer_id}. See `fleet transfers list`.", 404
        )
    holder = holdings.present_holder(transfer) if transfer.handed_at else transfer.taker
    assert holder
    if caller.agent != holder:
        caller.may_direct(holder)
    if not transfer.handed_at:
        detail = f"Transfer {transfer.pk} is {transfer.state}, and has handed nothing over."
        raise Problem("code-not-kept", detail, 409)
    giver = transfer.giver_of_work
    if giver and is_shared(giver, holder):
        return f"The work lies in the worktree of {holder} already."
    bundle = without_packs().filter(transfer=transfer).first()
    if bundle and bundle.fetched_at:
        return f"They were fetched before. {bundle.outcome}"
    if not bundle or bundle.outcome or not holder.worktree:
        why = f"Transfer {transfer.pk} took no files along."
        if bundle:
            why = bundle.outcome or f"{holder} has no worktree to bring the files into."
        place = f" They lie in {giver.worktree}, on {giver.host}." if giver else ""
        raise Problem("code-not-kept", why + place, 409)
    outcome = jobs.FetchBundle(holder.pk, bundle.pk).ask_once(holder.host, wait=FETCH_SECONDS)
    caller.audit("fetch files", holder, str(transfer))
    return outcome


def unpack(agent_id: int, bundle_id: int) -> str:
    holder = Agent.objects.get(pk=agent_id)
    bundle = Bundle.objects.filter(pk=bundle_id).first()
    if not bundle:
        raise Problem("code-not-kept", "The transfer was cancelled.", 409)
    if bundle.outcome:
        return bundle.outcome
    packed = Packed(
        **bundle.outline | {"uncommitted": files_of(bundle), "pack": bytes(bundle.pack)}
    )
    try:
        fetched = unpacking.unpack(
            Path(holder.worktree), packed, holder.name, given_away(holder, bundle.transfer)
        )
    except ProbeFailed as failure:
        raise Problem("job-failed", f"{failure}. Look at `git status`.", 409) from failure
    branch = f"the branch {fetched.branch}" if fetched.branch else "a detached head"
    outcome = (
        f"{fetched.commits} commit{pluralize(fetched.commits)} and {fetched.files} uncommitted "
        f"file{pluralize(fetched.files)} came into {holder.worktree}, on {branch}. "
        f"{left_out(bundle)}"
    )
    bundle.change(pack=b"", fetched_at=clock.now(), outcome=outcome)
    return outcome


def files_of(bundle: Bundle) -> Files:
    listed = bundle.outline["uncommitted"]
    return {path: Blob(*blob) if blob else None for path, blob in listed.items()}


def given_away(holder: Agent, transfer: Transfer) -> Files:
    """When work comes back, the worktree still has the files as they were when it left."""
    fetched = without_packs().filter(transfer__work=transfer.work, fetched_at__isnull=False)
    from_here = fetched.filter(worktree=holder.worktree, transfer__giver__host=holder.host)
    last = from_here.order_by("pk").last()
    if not last:
        return {}
    since = without_packs().filter(transfer__work=transfer.work, pk__gt=last.pk, fetched_at=None)
    # Work that was passed on unfetched has lost its link to those files.
    return {} if since.exclude(transfer=transfer).exists() else files_of(last)
