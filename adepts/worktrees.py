"""Reading the workpad of an agent's worktree, on its host."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from adepts import workpads
from adepts.atlas import KnownDomain
from adepts.models import Use
from adepts.workpad import checkouts, domains, drift, files, pathspecs
from adepts.workpad.coverage import Coverage
from adepts.workpad.files import INDEX, Pad
from fleet import clock
from fleet.errors import Problem
from fleet.models import Agent
from fleet.text import spelled


def locate(agent: Agent) -> Pad | None:
    if not agent.worktree:
        return None
    return files.locate(Path(agent.worktree), agent.launch_env.get("WORKPAD_FOLDER", ""))


def read_for(agent: Agent) -> None:
    """Register its repository's workpad, and keep what its hooks and briefings need of it."""
    with suppress(Problem, OSError):  # a workpad is never a reason to stop a handoff
        if pad := locate(agent):
            read(agent, pad)


def read_if_changed(agent: Agent, known: Use | None) -> None:
    """It costs no query and no git, unless a domain has come or gone, or an index has changed."""
    with suppress(Problem, OSError):
        pad = locate(agent)
        if pad and (not known or known.stamp != stamp_of(pad)):
            read(agent, pad)
        elif known and not pad:
            Use.objects.filter(pk=known.pk).delete()


def stamp_of(pad: Pad) -> str:
    written: list[object] = [pad]
    with suppress(FileNotFoundError), os.scandir(pad.root / "adepts") as folders:
        for folder in folders:
            with suppress(OSError), os.scandir(folder) as files:
                indexes = (file for file in files if file.name.lower() == INDEX.lower())
                written += [(folder.name, index.stat().st_mtime_ns) for index in indexes]
    return hashlib.sha256(ascii(written).encode()).hexdigest()


def read(agent: Agent, pad: Pad) -> None:
    stamp = stamp_of(pad)
    found = domains.scan(pad)
    drifts = drift.for_a_roster(pad, found)
    coverage = Coverage(pad, found)
    known = {
        each.slug: KnownDomain(
            summary=each.summary,
            covers=each.covers,
            breadths={one: coverage.breadth(each, one) for one in pathspecs.included(each.covers)},
            drift=drifts[each.slug],
        )
        for each in found
        if each.slug in drifts
    }
    # A runtime may name files through a link, as its worktree was given.
    as_given = files.tree_above(Path(agent.worktree)) or pad.checkout
    values = {
        "path": str(pad.root),
        "checkout": str(pad.checkout),
        "tops": sorted({str(pad.checkout), str(as_given)}),
        "branch": checkouts.branch_of(pad.checkout),
        "domains": known,
        "roster": domains.roster(found, str(pad.root), drift.phrases(drifts)) if found else "",
    }
    workpad = workpads.remember(agent.host, pad, agent.repository)
    fields = spelled(values) | {"workpad": workpad, "stamp": stamp, "read_at": clock.now()}
    Use.objects.update_or_create(agent=agent, defaults=fields)
