"""Spools: small verified pointers that a fresh session resumes, once."""

import secrets
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from fleet import agents, clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.markup.lines import plain
from fleet.models import Agent
from fleet.repo import git
from fleet.repo.anchors import Anchors, dirty_count, watched
from handoffs import jobs
from handoffs.archive import snapshots
from handoffs.briefing import grounding
from handoffs.formats import findings, launcher, structures
from handoffs.formats.claims import claims
from handoffs.models import Snapshot, Spool

PROBE_SECONDS = 20


class Place(NamedTuple):
    """Where a spool is made or resumed, and how to probe there."""

    agent: Agent | None
    worktree: str
    probe: Callable[..., Anchors]


def place_of(caller: Caller, agent_name: str, worktree: str, host: str) -> Place:
    """An agent's place is its recorded worktree. A person may name a folder instead."""
    agent = agents.acted_for(caller, agent_name) if caller.agent or agent_name else None
    worktree, host = (agent.worktree, agent.host) if agent else (worktree, host)
    if not worktree:
        raise Problem("no-worktree", "A spool needs a git repository. Name an agent that has one.")
    worktree, host = agents.absolute(worktree, "worktree"), host or settings.FLEET_HOST

    def probe(**arguments: Any) -> Anchors:
        return jobs.Probe(**arguments).ask(host, wait=PROBE_SECONDS)

    return Place(agent, worktree, probe)


def probed(place: Place, **arguments: Any) -> Anchors:
    anchors = place.probe(worktree=place.worktree, **arguments)
    if why := anchors["failed"].get("git"):
        raise Problem(
            "not-a-repository", f"A spool needs a git repository. {place.worktree}: {why}"
        )
    return anchors


def create(
    author: str, place: Place, content: bytes, resolve: list[str], compacted: bool = False
) -> Spool:
    draft = snapshots.read(content)
    if draft.structure != structures.SPOOL or not draft.field("title"):
        titles = ", ".join(f"`## {section.title}`" for section in structures.SPOOL.sections)
        raise Problem("not-a-spool", f"A draft needs front matter with a title, and {titles}.")
    claimed, staged = claims(draft), draft.frontmatter.get("resolve", [])
    anchors, now = probed(place, shas=claimed.shas, cited=claimed.paths), clock.now()
    given = [*resolve, *([staged] if isinstance(staged, str) else staged)]
    settled = launcher.checkpoint(sorted(findings.differences(draft, anchors)), given)
    name = f"{launcher.slug(draft.field('title'))}-{secrets.token_hex(2)}"
    compacted |= draft.field("context").lower() == "compacted"
    compacted |= bool(
        place.agent and place.agent.session and place.agent.session.cause == "unplanned"
    )
    text = launcher.compose(draft, name, place.worktree, now, anchors, settled, compacted).encode()
    fields = {"repository": anchors["repository"], "anchors": anchors, "anchors_at": now}
    return snapshots.store(place.agent, text, snapshots.read(text), author=author, **fields).spool


def listing(caller: Caller, everything: bool = False) -> QuerySet[Spool]:
    rows = Spool.objects.select_related("snapshot__agent").order_by("-snapshot__saved_at")
    if caller.agent:
        rows = rows.filter(snapshot__in=snapshots.visible_to(caller).filter(format="spool"))
    young = {"snapshot__saved_at__gt": clock.ago(Spool.LIFETIME_SECONDS)}
    return rows if everything else rows.filter(snapshot__state=Snapshot.State.KEPT, **young)


def resume(caller: Caller, place: Place, name: str, keep: bool, anyway: bool) -> dict[str, Any]:
    spool = listing(caller, everything=True).filter(name=name).first()
    if not spool or spool.state != Snapshot.State.KEPT:
        others = "".join(f"\n  {s.name}  {s.snapshot.big_picture}" for s in listing(caller)[:20])
        what = f"Spool {name} is {spool.state}." if spool else f"There is no spool {name!r}."
        detail = f"{what} These can be resumed:{others}" if others else f"{what} None is waiting."
        raise Problem(
            f"spool-{spool.state}" if spool else "no-such-spool", detail, 409 if spool else 404
        )
    snapshot, then = spool.snapshot, grounding.baseline(spool.snapshot)
    now = probed(place, cited=watched(then), since=then.get("tip", ""))
    document, warnings = snapshot.document, []
    origin = git.same_remote(document.field("repo"))
    if now["repository"] not in (snapshot.repository, origin) and place.worktree != origin:
        warnings.append(
            f"This spool is of {snapshot.repository or origin}, not {now['repository']}."
        )
        if not anyway:
            raise Problem(
                "other-repository", f"{warnings[0]} Ask the user; then add --anyway.", 409
            )
    if document.field("context") == "compacted":
        warnings.append("It was written from a compacted context, so details may be missing.")
    if not keep and not snapshot.change({"state": "kept"}, state=Snapshot.State.CONSUMED):
        raise Problem("spool-consumed", f"Another session has just resumed {name}.", 409)
    drift = grounding.drift(snapshot, now)
    following = plain(document.parts[6].prose) if 6 in document.parts else "not stated"
    position = (
        f"{snapshot.big_picture}. The repository is on {now['branch']} at {now['tip'][:7]}, with "
        f"{dirty_count(now)} uncommitted files. Likely next: {following}"
    )
    blocks = [
        *(f"Warning: {warning}" for warning in warnings),
        f"## What changed in the {clock.age(snapshot.saved_at)} since this spool",
        "\n".join(f"- {line}" for line in drift or ["Nothing."]),
        attributed_text(snapshot, caller),
        f"## State this back to the user, and wait for their yes\n\n{position}",
    ]
    found = {"id": name, "drift": drift, "warnings": warnings, "position": position}
    return found | {"state": snapshot.state, "text": "\n\n".join(blocks)}


def attributed_text(snapshot: Snapshot, reader: Caller) -> str:
    writer = snapshot.author or str(snapshot.agent)
    lead = "" if writer == reader.name else f"The spool was written by {writer}.\n\n"
    return lead + snapshot.document.text.strip()


def expire(_: datetime) -> None:
    old = Snapshot.objects.filter(format="spool", saved_at__lt=clock.ago(Spool.LIFETIME_SECONDS))
    old.filter(state=Snapshot.State.KEPT).update(state=Snapshot.State.EXPIRED)
