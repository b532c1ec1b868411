"""The lines that tell a taker where the work lies. They probe a worktree, so run on its host."""

from fleet import clock
from fleet.models import Agent
from handoffs import holdings
from handoffs.carried.words import moment
from handoffs.formats import findings
from handoffs.models import Snapshot
from handoffs.snapshots import grounding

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
        lines.append(f"Still running there: {findings.some(running, 5)}")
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


def advice_for(taker: Agent, giver: Agent) -> list[str]:
    # The giver may never have fetched what an earlier holder left.
    earlier = [held.giver for held in holdings.held_by(giver).of_work().brief() if held.giver]
    elsewhere = [each for each in earlier if each.worktree not in ("", giver.worktree)]
    lines = [f"Before that: {place_of(each)}" for each in dict.fromkeys(elsewhere)]
    if not giver.worktree:
        return lines
    if taker.host != giver.host:
        advice = "You are on another host, and no files were moved. You have only what was pushed."
    elif taker.worktree == giver.worktree:
        advice = "That is your worktree too."
    else:
        advice = (
            "You are in another worktree, and no files were moved. Fetch what you need from there."
        )
    return [*lines, advice]
