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
from fleet.models import Agent, Session
from fleet.repo import git
from fleet.repo.anchors import Anchors, dirty_count, watched
from fleet.text.tree import plain
from handoffs import jobs, snapshots
from handoffs.formats import findings, launcher, structures
from handoffs.formats.claims import claims
from handoffs.formats.document import Document
from handoffs.models import Snapshot, Spool
from handoffs.snapshots import grounding

PROBE_SECONDS = 20
MOST_OFFERED = 20  # in the answer to a name that cannot be resumed
LIKELY_NEXT = 6  # the number of that section


class Place(NamedTuple):
    """Where a spool is made or resumed, and how to probe there."""

    agent: Agent | None
    worktree: str
    probe: Callable[..., Anchors]


def place_of(caller: Caller, agent_name: str, worktree: str, host: str) -> Place:
    """An agent's place is its recorded worktree. A person may name a folder instead."""
    agent = None
    if caller.agent or agent_name:
        agent = agents.acted_for(caller, agent_name)
        worktree = agent.worktree
        host = agent.host
    if not worktree:
        raise Problem("no-worktree", "A spool needs a git repository. Name an agent that has one.")

    def probe(**arguments: Any) -> Anchors:
        began = agent.created_at.timestamp() if agent else 0
        return jobs.Probe(began=began, **arguments).ask(
            host or settings.FLEET_HOST, wait=PROBE_SECONDS
        )

    return Place(agent, agents.absolute(worktree, "worktree"), probe)


def probed(place: Place, **arguments: Any) -> Anchors:
    anchors = place.probe(worktree=place.worktree, **arguments)
    failure = anchors["failed"].get("git")
    if failure:
        detail = f"A spool needs a git repository. {place.worktree}: {failure}"
        raise Problem("not-a-repository", detail)
    return anchors


class Checked(NamedTuple):
    """A spool that agrees with its repository, and is ready to save."""

    agent: Agent | None
    content: bytes
    document: Document
    anchors: Anchors
    probed_at: datetime


def create(
    author: str, place: Place, content: bytes, resolve: list[str], compacted: bool = False
) -> Spool:
    return save(check_draft(place, content, resolve, compacted), author)


def check_draft(
    place: Place, content: bytes, resolve: list[str], compacted: bool = False
) -> Checked:
    """This probes the repository, so call it outside any transaction."""
    draft = snapshots.read(content)
    if draft.structure != structures.SPOOL or not draft.field("title"):
        titles = ", ".join(f"`## {section.title}`" for section in structures.SPOOL.sections)
        raise Problem("not-a-spool", f"A draft needs front matter with a title, and {titles}.")
    claimed = claims(draft)
    anchors = probed(place, lookups=claimed.lookups, cited=claimed.paths)
    now = clock.now()
    stated = draft.frontmatter.get("resolve", [])
    answers = [*resolve, stated] if isinstance(stated, str) else [*resolve, *stated]
    settled = launcher.checkpoint(sorted(findings.differences(draft, anchors, claimed)), answers)
    name = f"{launcher.slug(draft.field('title'))}-{secrets.token_hex(2)}"
    session = place.agent.session if place.agent else None
    was_unplanned = session is not None and session.cause == Session.UNPLANNED
    compacted = compacted or says_compacted(draft) or was_unplanned
    text = launcher.compose(draft, name, place.worktree, now, anchors, settled, compacted).encode()
    return Checked(place.agent, text, snapshots.read(text), anchors, now)


def save(checked: Checked, author: str) -> Spool:
    snapshot = snapshots.store(
        checked.agent,
        checked.content,
        checked.document,
        author=author,
        repository=checked.anchors["repository"],
        anchors=checked.anchors,
        anchors_at=checked.probed_at,
    )
    return snapshot.spool


def says_compacted(document: Document) -> bool:
    return document.field("context").lower() == "compacted"


def listing(caller: Caller, everything: bool = False) -> QuerySet[Spool]:
    rows = Spool.objects.select_related("snapshot__agent").order_by("-snapshot__saved_at")
    if caller.agent:
        visible = snapshots.visible_to(caller).filter(format=structures.SPOOL.name)
        rows = rows.filter(snapshot__in=visible)
    if everything:
        return rows
    return rows.filter(
        snapshot__state=Snapshot.State.KEPT,
        snapshot__saved_at__gt=clock.ago(Spool.LIFETIME_SECONDS),
    )


def resume(caller: Caller, place: Place, name: str, keep: bool, anyway: bool) -> dict[str, Any]:
    snapshot = resumable(caller, name).snapshot
    then = grounding.baseline(snapshot)
    now = probed(place, cited=watched(then), since=then.get("tip", ""))
    warnings = []
    origin = git.same_remote(snapshot.document.field("repo"))
    if now["repository"] not in (snapshot.repository, origin) and place.worktree != origin:
        warning = f"This spool is of {snapshot.repository or origin}, not {now['repository']}."
        if not anyway:
            raise Problem("other-repository", f"{warning} Ask the user; then add --anyway.", 409)
        warnings.append(warning)
    if says_compacted(snapshot.document):
        warnings.append("It was written from a compacted context, so details may be missing.")
    if not keep:
        consume(snapshot, name)

    drift = grounding.drift(snapshot, now)
    part = snapshot.document.parts.get(LIKELY_NEXT)
    likely_next = plain(part.prose) if part else "not stated"
    position = (
        f"{snapshot.big_picture}. The repository is on {now['branch']} at {now['tip'][:7]}, with "
        f"{dirty_count(now)} uncommitted files. Likely next: {likely_next}"
    )
    writer = snapshot.author or str(snapshot.agent)
    byline = "" if writer == caller.name else f"The spool was written by {writer}.\n\n"
    blocks = [
        *(f"Warning: {warning}" for warning in warnings),
        f"## What changed in the {clock.age(snapshot.saved_at)} since this spool",
        "\n".join(f"- {line}" for line in drift or ["Nothing."]),
        byline + launcher.without_others_seal(snapshot.document.text).strip(),
        f"## State this back to the user, and wait for their yes\n\n{position}",
    ]
    return {
        "id": name,
        "drift": drift,
        "warnings": warnings,
        "position": position,
        "state": snapshot.state,
        "text": "\n\n".join(blocks),
    }


def resumable(caller: Caller, name: str) -> Spool:
    spool = listing(caller, everything=True).filter(name=name).first()
    if not spool:
        raise Problem("no-such-spool", f"There is no spool {name!r}. {offer(caller)}", 404)
    if spool.state != Snapshot.State.KEPT:
        detail = f"Spool {name} is {spool.state}. {offer(caller)}"
        raise Problem(f"spool-{spool.state}", detail, 409)
    return spool


def offer(caller: Caller) -> str:
    waiting = listing(caller)[:MOST_OFFERED]
    if not waiting:
        return "None is waiting."
    lines = [f"  {spool.name}  {spool.snapshot.big_picture}" for spool in waiting]
    return "\n".join(["These can be resumed:", *lines])


def consume(snapshot: Snapshot, name: str) -> None:
    consumed = snapshot.change({"state": Snapshot.State.KEPT}, state=Snapshot.State.CONSUMED)
    if not consumed:
        raise Problem("spool-consumed", f"Another session has just resumed {name}.", 409)


def expire() -> None:
    too_old = Snapshot.objects.filter(
        format=structures.SPOOL.name,
        state=Snapshot.State.KEPT,
        saved_at__lt=clock.ago(Spool.LIFETIME_SECONDS),
    )
    too_old.update(state=Snapshot.State.EXPIRED)
