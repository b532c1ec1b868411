"""Probing an agent's repository for a snapshot. The probes run in the host's worker."""

from collections.abc import Iterable
from pathlib import Path

from django.db import transaction

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo import anchors
from fleet.repo.anchors import Anchors, Lookups
from fleet.terminal import machine
from fleet.text import spelled
from handoffs import jobs
from handoffs.formats import changes, findings
from handoffs.formats.claims import claims
from handoffs.formats.document import Document
from handoffs.formats.launcher import Choice
from handoffs.memory import verbatim
from handoffs.models import Finding, ProjectAnchor, Snapshot

LATE_SECONDS = 60  # a first probe later than this says nothing about the time before it
RECHECK_SECONDS = 10  # a page takes findings that are younger than this as they are
PAGE_PATIENCE = 1  # seconds


def probe_job(
    worktree: str,
    repository: str = "",
    lookups: Lookups | None = None,
    cited: Iterable[str] = (),
    since: str = "",
    began: float = 0,
) -> Anchors:
    repository = repository or machine.repository(Path(worktree))
    project = {each.name: each.argv for each in ProjectAnchor.objects.filter(repository=repository)}
    found = machine.probe(Path(worktree), lookups, cited, since, project, began)
    found["repository"] = repository
    return found


def check(document: Document, agent: Agent) -> tuple[Anchors, list[findings.Difference]]:
    claimed = claims(document)
    began = agent.created_at.timestamp()
    found = probe_job(agent.worktree, agent.repository, claimed.lookups, claimed.paths, began=began)
    return found, list(findings.differences(document, found, claimed))


def ground_job(snapshot_id: int) -> None:
    snapshot = Snapshot.objects.get(pk=snapshot_id)
    if not snapshot.anchors_at:
        ground(snapshot)
    elif snapshot.agent and snapshot.findings.exists():
        drop_outdated_findings(snapshot, *check(snapshot.document, snapshot.agent))


def recheck_for_page(snapshot: Snapshot) -> None:
    """Have its host look whether its findings still hold, if it has any."""
    agent, probed_at = snapshot.agent, snapshot.latest_anchors_at
    if not agent or agent.retired_at or not probed_at or probed_at > clock.ago(RECHECK_SECONDS):
        return
    if snapshot.findings.exists():
        jobs.Ground(snapshot.pk).start_and_wait(agent.host, wait=PAGE_PATIENCE)


def ground(snapshot: Snapshot) -> None:
    """Record the anchors that drift is measured from, and where the snapshot disagrees."""
    agent = snapshot.agent
    if snapshot.anchors_at or not agent or not agent.worktree:
        return
    found, differences = check(snapshot.document, agent)
    now = clock.now()
    condensed = changes.condensed(found, found)
    rows = [Finding(snapshot=snapshot, **difference._asdict()) for difference in differences]
    not_yet_grounded = {
        "anchors_at": None,
        "state__in": [Snapshot.State.KEPT, Snapshot.State.SUPERSEDED],
    }
    with transaction.atomic():
        was_first = snapshot.change(
            not_yet_grounded,
            anchors=found,
            anchors_at=now,
            latest_anchors=condensed,
            latest_anchors_at=now,
        )
        if was_first:
            Finding.objects.bulk_create(rows)
        else:
            snapshot.refresh_from_db()


def probe_again(snapshot: Snapshot, worktree: str) -> None:
    then, agent = baseline(snapshot), snapshot.agent
    has_findings = agent and agent.worktree == worktree and snapshot.findings.exists()
    claimed = claims(snapshot.document) if has_findings else None
    now = probe_job(
        worktree,
        snapshot.repository,
        claimed.lookups if claimed else None,
        cited=anchors.watched(then),
        since=then.get("tip", ""),
        began=agent.created_at.timestamp() if agent else 0,
    )
    snapshot.change(latest_anchors=changes.condensed(then, now), latest_anchors_at=clock.now())
    if claimed:
        drop_outdated_findings(snapshot, now, findings.differences(snapshot.document, now, claimed))


def drop_outdated_findings(
    snapshot: Snapshot, now: Anchors, differences: Iterable[findings.Difference]
) -> None:
    """None is added: what was true when it was written and has changed since is drift."""
    if "git" in now["failed"] or "files" in now["failed"]:
        return
    holding = {(each.kind, each.subject, each.claimed): each.actual for each in differences}
    for finding in snapshot.findings.exclude(subject=findings.UNPROBED):
        actual = holding.get((finding.kind, finding.subject, finding.claimed))
        is_unchecked = finding.subject.startswith("Item ") and "items" not in now
        if actual is None and not is_unchecked and f"anchor {finding.subject}" not in now["failed"]:
            finding.delete()
        elif actual and actual != finding.actual:
            finding.change(actual=actual)


def baseline(snapshot: Snapshot) -> Anchors:
    """The anchors at the snapshot. Where none were probed, what it says of itself."""
    if snapshot.anchors:
        return stored(snapshot.anchors)
    branch, tip = snapshot.document.position
    if not (branch and tip):
        return Anchors(failed={"git": "the repository was not probed when this was saved"})
    return Anchors(branch=branch, tip=tip, failed={"files": "not probed when this was saved"})


def stored(column: Anchors | None) -> Anchors:
    """Anchors from a row. On SQLite, version 0.1 stored names that cannot be written as UTF-8."""
    return spelled(column or Anchors())


def drift(snapshot: Snapshot, now: Anchors | None) -> list[str]:
    if not now:
        return ["Unverified: the repository could not be probed. Check it yourself."]
    then = baseline(snapshot)
    # A tip that comes from the snapshot's own text may be abbreviated.
    if then.get("tip") and now.get("tip", "").startswith(then["tip"]):
        then["tip"] = now["tip"]
    lines = changes.drift(then, now)
    first_probe = snapshot.anchors_at
    if first_probe and (first_probe - snapshot.saved_at).total_seconds() > LATE_SECONDS:
        lines.append(f"Unverified: changes before the first probe, {clock.age(first_probe)} ago.")
    return lines


def describe(finding: Finding) -> str:
    said = str(findings.Difference(finding.kind, finding.subject, finding.claimed, finding.actual))
    if finding.keep == Choice.AGENT:
        return f"{said} {finding.resolved_by} keeps what was written, because: {finding.reason}"
    return said


def resolve(caller: Caller, finding: Finding, keep: str, reason: str) -> None:
    if caller.agent and finding.snapshot.agent != caller.agent:
        raise Problem("forbidden", "An agent resolves only its own findings.", 403)
    if keep not in (Choice.REPO, Choice.AGENT, Choice.DROP):
        raise Problem("bad-resolution", "Keep `repo` or `agent`, or `drop` the finding.")
    if keep != Choice.REPO and not reason.strip():
        raise Problem("reason-needed", "The repository wins unless you give a reason.")
    if reason:
        reason = verbatim(reason)
    finding.change(keep=keep, reason=reason, resolved_by=caller.name)
