"""The lines that tell a taker where the work lies. They probe a worktree, so run on its host."""

from fleet import clock
from fleet.models import Agent
from fleet.text import some
from handoffs import holdings
from handoffs.carried.words import moment
from handoffs.formats import findings
from handoffs.models import Bundle, Snapshot, Transfer
from handoffs.snapshots import grounding
from handoffs.transfers import bundles

MOST_CHANGES = 10


def of_work(giver: Agent, snapshot: Snapshot | None) -> list[str]:
    lines = [place_of(giver)]
    if not giver.worktree:
        return lines
    anchors = grounding.probe_job(giver.worktree, giver.repository)
    if "tip" in anchors:
        dirty = (findings.uncommitted(anchors) or "nothing") if "dirty" in anchors else "unverified"
        lines.append(f"Branch: {anchors.get('branch')}, at {anchors['tip'][:12]}")
        lines.append(f"Uncommitted on {moment(clock.now())}: {dirty}")
    else:
        lines.append("Unverified: its repository could not be probed. Check it yourself.")
    if snapshot:
        lines += changes_since(snapshot, giver.worktree)
    running = [f"{task['kind']} {task['label']}" for task in giver.background]
    if running and giver.has_live_pane:
        lines.append(f"Still running there: {some(running, 5)}")
    return lines


def of_spool(snapshot: Snapshot, taker: Agent) -> list[str]:
    lines = [f"Repository: {snapshot.repository}"]
    if not taker.worktree:
        return [*lines, "Unverified: you have no worktree that we could probe."]
    return [*lines, *changes_since(snapshot, taker.worktree)]


def place_of(giver: Agent) -> str:
    if not giver.worktree:
        return f"{giver} has no worktree that we know of."
    return f"Worktree of {giver}: {giver.worktree}, on {giver.host}"


def changes_since(snapshot: Snapshot, worktree: str) -> list[str]:
    grounding.probe_again(snapshot, worktree)
    changes = grounding.drift(snapshot, grounding.stored(snapshot.latest_anchors))
    lines = [f"Since the snapshot: {change}" for change in changes[:MOST_CHANGES]]
    if len(changes) > MOST_CHANGES:
        lines.append(f"Since the snapshot: {len(changes) - MOST_CHANGES} more changes.")
    return lines


def advice_for(transfer: Transfer, giver: Agent, bundle: Bundle | None) -> list[str]:
    # The giver may never have fetched what an earlier holder left.
    earlier = holdings.held_by(giver).of_work().brief().exclude(bundle__fetched_at__isnull=False)
    lines = [
        f"Before that: {place_of(held.giver)}. {bundles.reminder(held)}".strip()
        for held in earlier
        if held.giver and not any(bundles.is_shared(held.giver, each) for each in transfer.agents)
    ]
    if not giver.worktree:
        return lines
    if bundles.is_shared(giver, transfer.taker):
        return [*lines, "That is your worktree too."]
    where = "in another worktree" if transfer.taker.host == giver.host else "on another host"
    advice = bundles.advice(bundle) if bundle else "No files were moved."
    return [*lines, f"You are {where}. {advice}"]
