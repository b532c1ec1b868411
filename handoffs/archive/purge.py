"""Removing a snapshot or an entry of a transcript that holds a secret. A tombstone stays."""

import hashlib

from django.conf import settings
from django.core.cache import caches
from django.db import connection, transaction
from django.db.models import Q

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, IdempotentReply, Job, Send
from fleet.repo import staging
from fleet.terminal import local
from fleet.terminal.transcripts.entries import Kind
from handoffs import jobs
from handoffs.archive import search, snapshots
from handoffs.memory import gates
from handoffs.models import Entry, Snapshot
from handoffs.models.cycle import LIVE
from handoffs.transcripts import erasing, masking, quotes
from handoffs.turns import answers
from handoffs.worker import standby

# The fields of a reply that can hold a snapshot's words, or a screen that showed them
QUOTING_FIELDS = ("big_picture", "captured", "findings", "claimed", "text", "capture", "context")


def purge(caller: Caller, snapshot: Snapshot, reason: str) -> None:
    check_reason(reason)
    if snapshot.handoffs.filter(state__in=LIVE).exists():
        raise Problem("handoff-live", "A handoff is carrying this snapshot. Cancel it first.", 409)
    quoting = erasing.find_quoting(snapshot)
    with transaction.atomic():
        leave_tombstone(snapshot)
        erasing.purge(list(Entry.objects.filter(pk__in=quoting.ids)), quoting.digests)
        forget_replies()
        if snapshot.agent:
            forget_copies(snapshot.agent, snapshot)
        caller.audit("purge", f"snapshot {snapshot.pk}", reason)
    caches["html"].clear()
    empty_write_ahead_log()


def purge_entry(caller: Caller, entry: Entry, reason: str) -> None:
    """The runtime's own file is not ours to change, and keeps it."""
    check_reason(reason)
    with transaction.atomic():
        erasing.purge([entry])
        forget_replies()
        if entry.kind == Kind.PROMPT:
            forget_sends_of(entry)
        forget_what_was_shown(entry.agent, staged_sha256="")
        caller.audit("purge", f"entry {entry.pk}", reason)
    caches["html"].clear()
    empty_write_ahead_log()


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise Problem("reason-needed", "Say why, for the audit log. Do not quote the secret.")


def forget_sends_of(prompt: Entry) -> None:
    """A prompt that we typed is also the text of its send."""
    for send in prompt.agent.sends.exclude(state__in=Send.OPEN).only("text"):
        if masking.fit_text(send.text).split() == prompt.text.split():
            IdempotentReply.objects.filter(body__text=send.text).update(body={"purged": True})
            send.change(text=quotes.PURGED)


def leave_tombstone(snapshot: Snapshot) -> None:
    snapshot.change(
        state=Snapshot.State.PURGED, raw=b"", big_picture="", anchors=None, latest_anchors=None
    )
    search.erase(snapshot)
    snapshot.findings.all().delete()
    snapshot.questions.all().delete()
    snapshot.directives.all().delete()


def forget_replies() -> None:
    """Stored answers that may quote a snapshot."""
    quoting = IdempotentReply.objects.filter(body__has_any_keys=QUOTING_FIELDS)
    sends = Q(body__has_key="typed")  # their text is their author's own
    quoting.exclude(sends).update(body={"purged": True})
    Job.objects.filter(kind=jobs.Preview.kind).update(result=None)


def forget_copies(agent: Agent, snapshot: Snapshot) -> None:
    latest = snapshots.latest(agent)
    agent.change(headline=latest.big_picture if latest else "")
    agent.drafts.exclude(refused=None).delete()  # earlier tries at the same text
    gates.changed(agent)
    forget_what_was_shown(agent, snapshot.sha256)


def forget_what_was_shown(agent: Agent, staged_sha256: str) -> None:
    """Screens, and the files on its host."""
    agent.sends.update(capture="")
    agent.bindings.update(capture="")
    answers.forget_purged(agent)
    if agent.worktree:
        jobs.PurgeFiles(agent.pk, staged_sha256).start(agent.host)


def empty_write_ahead_log() -> None:
    """SQLite's log keeps old pages, and the secret with them."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def purge_files(agent_id: int, sha256: str) -> None:
    """The briefing file is written anew at the next handoff."""
    agent = Agent.objects.get(pk=agent_id)
    staging.briefing_path(agent.worktree, agent.name).unlink(missing_ok=True)
    standby.discard(agent)
    if agent.binding:
        local.remove_parts(agent.binding.process_key)
    path = staging.staged_path(agent.worktree, agent.name)
    for file in staging.waiting(path):
        staged = staging.read(file, settings.FLEET_SNAPSHOT_BYTES)
        if staged and hashlib.sha256(staged.content).hexdigest() == sha256:
            staging.remove_if_unchanged(file, staged.content)
