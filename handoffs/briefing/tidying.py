"""Taking what is private out of a worktree once it has been read.

git ignores `.fleet/`, but a package's or an image's build may pack it, with people's words.
"""

import hashlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings

from fleet import agents, clock
from fleet.errors import Problem
from fleet.home import write_file
from fleet.hooks import host_files
from fleet.hooks.reports import HookEvent
from fleet.models import Agent
from fleet.repo import staging
from handoffs.models import Handoff, Transfer
from handoffs.models.cycle import State

in_context: set[Path] = set()  # briefings of which hooks carry every word


def write(path: Path, text: str, hooks_carry_it: bool = False) -> None:
    """Any other stays for the whole turn, since its agent may read it a page at a time."""
    in_context.discard(path)
    staging.write(path, text)
    if hooks_carry_it:
        in_context.add(path)


def on_tool(agent: Agent, event: HookEvent) -> None:
    """An agent that has to is told to read the file first, so other work shows that it need not."""
    if event.subagent or event.housekeeping or event.reads_briefing:
        return
    for path in staging.briefings_of(agent.worktree, agent.name):
        with suppress(FileNotFoundError):
            if was_carried(agent, path) and written_at(path) < event.at:
                remove(path)


def attend(agent: Agent) -> bool:
    with suppress(Problem, OSError):  # a link, or a worktree that is gone
        briefings = staging.briefings_of(agent.worktree, agent.name)
        snapshot = staging.staged_path(agent.worktree, agent.name)
        if not (briefings or snapshot.exists()) or Handoff.live(agent):
            return False
        has_no_reader = bool(agent.retired_at) or agent.asleep or agent.is_manual
        take_snapshot_away(agent, snapshot, has_no_reader)
        for path in briefings:
            is_read = had_its_turn(agent, path) and not awaits_a_briefing(agent)
            if has_no_reader or is_read or (is_idle(agent) and was_carried(agent, path)):
                remove(path)
    return False


def tidy_all() -> None:
    """For agents that nothing wakes: the manual and the retired."""
    for agent in agents.everyone().filter(host=settings.FLEET_HOST).exclude(worktree=""):
        attend(agent)


def awaits_a_briefing(agent: Agent) -> bool:
    """A resume prompt's turn can begin before its handoff is known to be done."""
    handoff = Handoff.live(agent)
    if agent.briefing_owed or (handoff and handoff.stage != State.RESUMING):
        return True
    unprompted = Transfer.objects.live().filter(taker=agent).exclude(send__entered_at__isnull=False)
    return unprompted.exists() or agent.standing_stop() is not None


def was_carried(agent: Agent, path: Path) -> bool:
    has_hooks = bool(agent.binding and agent.binding.hooked and not agent.binding.unprotected)
    return has_hooks and path in in_context and not awaits_a_briefing(agent)


def is_idle(agent: Agent) -> bool:
    return agent.turn_ended_at is not None and not agent.open_turn()


def had_its_turn(agent: Agent, path: Path) -> bool:
    ended = agent.reported_end
    return ended is not None and ended >= written_at(path) and is_idle(agent)


def written_at(path: Path) -> datetime:
    return clock.from_host(path.stat().st_mtime)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    in_context.discard(path)


def take_snapshot_away(agent: Agent, path: Path, has_no_writer: bool) -> None:
    """One that was never archived, as after a cancel, is kept in the state folder."""
    staged = staging.read(path, settings.FLEET_SNAPSHOT_BYTES)
    if not staged:
        return
    if not agent.snapshots.filter(sha256=hashlib.sha256(staged.content).hexdigest()).exists():
        is_finished = has_no_writer or had_its_turn(agent, path)
        if agent.is_manual or not is_finished:
            return
        written = written_at(path)
        asking = agent.handoffs.filter(created_at__lte=written, changed_at__gte=written)
        if b"snapshot-nonce" not in staged.content and not asking.exists():
            return  # a draft, for which no handoff asked
        staged = staging.read(path, path.stat().st_size)
        assert staged
        write_file(host_files.unarchived_file(agent.name), staged.content)
    staging.remove_if_unchanged(path, staged.content)
