"""Removing a snapshot or an entry that holds a secret, with its copies. A tombstone stays.

An operator who names the secret loses only that from everything else. If none is named, any
sentence of the purged text may be it. `copies` has a sweep for each case.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.core.cache import caches
from django.db import connection, transaction
from django.db.models import Model
from django.utils.text import get_text_list

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, IdempotentReply, Send
from fleet.repo import staging
from fleet.terminal import local, secrets
from fleet.terminal.transcripts.entries import Kind
from handoffs import jobs
from handoffs.actions import Action
from handoffs.archive import copies, cutting, search, snapshots
from handoffs.archive.copies import SecretSweep, SentenceSweep, Sweep
from handoffs.formats import compose, structures
from handoffs.formats.document import NONCE
from handoffs.memory import gates
from handoffs.models import Directive, Draft, Entry, Gate, Handoff, Snapshot, Spool, Transfer
from handoffs.models.cycle import LIVE
from handoffs.transcripts import erasing, masking, quotes
from handoffs.worker import standby, taking

Found = list[tuple[Sweep, Model]]


class Purged(NamedTuple):
    copies: dict[str, int]  # how many other records were changed, by their kind
    is_secret_named: bool
    is_off_the_disk: bool

    @property
    def detail(self) -> str:
        counts = [f"{kind} ({count})" for kind, count in self.copies.items()]
        sentences = []
        if counts:
            sentences.append(f"Copies were taken out of: {get_text_list(list(counts), 'and')}.")
        if not self.is_secret_named:
            sentences.append("A copy in other words would stay, so search for the secret.")
        if not self.is_off_the_disk:
            sentences.append("SQLite's log was in use, and holds it until the service is stopped.")
        sentences.append("Rotate the secret too: backups and the runtime's own files keep it.")
        return " ".join(sentences)


def purge(caller: Caller, snapshot: Snapshot, reason: str, secret: str = "") -> Purged:
    check_reason(reason)
    text = text_of(snapshot)
    sweeps = sweeps_for(snapshot, text, secret)
    found = copies_of(snapshot, sweeps)
    check_none_is_in_use([snapshot, *(row for _, row in found)])
    quoting = erasing.Quoting([], set()) if secret else erasing.find_quoting(snapshot)
    if secret and snapshot.agent:
        erasing.keep_out(snapshot.agent, erasing.lines_changed(text, sweeps[0].cut))
    with transaction.atomic():
        leave_tombstone(snapshot)
        erasing.purge(list(Entry.objects.filter(pk__in=quoting.ids)), quoting.digests)
        clean(found)
        spool = Spool.objects.filter(snapshot=snapshot).first()
        if spool and (not secret or sweeps[0].cut(spool.name) != spool.name):
            spool.change(name=copies.placeholder(spool))
        if snapshot.agent:
            forget_copies(snapshot.agent, snapshot)
        readers = Agent.objects.filter(entries__in=quoting.ids)
        takers = Agent.objects.filter(pk__in=snapshot.transfers.values("taker"))
        for agent in {*readers, *takers}:
            forget_files(agent)
        caller.audit("purge", f"snapshot {snapshot.pk}", fit_reason(reason, sweeps))
    return finish(found, secret)


def purge_entry(caller: Caller, entry: Entry, reason: str, secret: str = "") -> Purged:
    """The runtime's own file is not ours to change, and keeps it."""
    check_reason(reason)
    sweeps = sweeps_for(entry, f"{entry.text}\n{entry.command}", secret)
    found = copies_of(entry, sweeps)
    check_none_is_in_use(row for _, row in found)
    with transaction.atomic():
        if secret:
            erasing.erase(entry)
        else:
            erasing.purge([entry])
            forget_repeats_of(entry)
        clean(found)
        forget_files(entry.agent)
        caller.audit("purge", f"entry {entry.pk}", fit_reason(reason, sweeps))
    return finish(found, secret)


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise Problem("reason-needed", "Say why, for the audit log. Do not quote the secret.")


def fit_reason(reason: str, sweeps: list[Sweep]) -> str:
    for sweep in sweeps:
        reason = sweep.cut(reason)
    return reason


def text_of(snapshot: Snapshot) -> str:
    """With the parts that we keep in another form than they were written in."""
    if not snapshot.raw:
        return ""
    document = snapshot.document
    directives = [text for _, text in document.directives]
    written = NONCE.sub("", bytes(snapshot.raw).decode("utf-8-sig"))
    return "\n".join([written, snapshot.big_picture, *document.questions, *directives])


def sweeps_for(origin: Snapshot | Entry, text: str, secret: str) -> list[Sweep]:
    if secret:
        return [SecretSweep([named_secret(secret, text)])]
    own_name = cutting.words_in(origin.agent.name if origin.agent else "")
    ordinary = words_of_the_forms() | {*own_name, "".join(own_name)}
    but = origin.pk if isinstance(origin, Snapshot) else None
    sentences = cutting.Sentences(text, ordinary, lambda words: search.is_kept(words, but))
    for spool in Spool.objects.filter(snapshot=but):
        sentences.add_name(spool.name)
    since = origin.saved_at if isinstance(origin, Snapshot) else origin.at
    sweeps: list[Sweep] = [SentenceSweep(sentences, origin, since)]
    if keys := secrets.keys_in(text):
        sweeps.append(SecretSweep([cutting.Secret(key) for key in keys]))
    return sweeps


def named_secret(typed: str, text: str) -> cutting.Secret:
    """A slip would cut other words out of every record, and leave the secret."""
    typed = typed.strip()
    if len(typed) < cutting.SHORTEST_SECRET:
        detail = f"Give at least {cutting.SHORTEST_SECRET} characters of the secret, or none."
        raise Problem("bad-secret", detail)
    secret = cutting.Secret(typed)
    is_all_there = bool(text.strip()) and secrets.MASK not in text
    if is_all_there and secret.cut(text) == text:
        raise Problem("bad-secret", "What you purge does not hold that text. Copy it from there.")
    return secret


@cache
def words_of_the_forms() -> frozenset[str]:
    forms = map(structures.form, structures.FORMS)
    blank = " ".join(compose.template(form, action) for form in forms for action in ["", *Action])
    return frozenset([*cutting.words_in(blank), *map(cutting.letters_of, blank.split())])


def copies_of(origin: Snapshot | Entry, sweeps: list[Sweep]) -> Found:
    return [(sweep, row) for sweep in sweeps for row in sweep.find() if row != origin]


def check_none_is_in_use(rows: Iterable[Model]) -> None:
    """An agent would be given other words than were checked, or than their author wrote."""
    for row in rows:
        if isinstance(row, Send) and row.is_open:
            detail = f"Send {row.pk} holds it too, and is still open. Cancel or settle that first."
            raise Problem("send-open", detail, 409)
        if not isinstance(row, Snapshot):
            continue
        if Handoff.objects.filter(snapshot=row, state__in=LIVE).exists():
            detail = f"A handoff is carrying snapshot {row.pk}. Cancel it first."
            raise Problem("handoff-live", detail, 409)
        if Transfer.objects.live().filter(snapshot=row).exists():
            detail = f"A transfer is carrying snapshot {row.pk}. Let it finish, or cancel it."
            raise Problem("handoff-live", detail, 409)


def leave_tombstone(snapshot: Snapshot) -> None:
    snapshot.change(
        state=Snapshot.State.PURGED, raw=b"", big_picture="", anchors=None, latest_anchors=None
    )
    search.erase(snapshot)
    snapshot.findings.all().delete()


def forget_repeats_of(entry: Entry) -> None:
    """A prompt that we typed is also the text of its send, and an answer that of its turn and ask."""
    if entry.kind == Kind.ANSWER:
        entry.agent.turns.filter(answer=entry.text).update(answer="")
        entry.agent.asks.filter(answer=entry.text).update(answer=quotes.PURGED)
    if entry.kind != Kind.PROMPT:
        return
    for send in entry.agent.sends.exclude(state__in=Send.OPEN).only("text"):
        if masking.fit_text(send.text).split() == entry.text.split():
            IdempotentReply.objects.filter(body__text=send.text).update(body={"purged": True})
            send.change(text=quotes.PURGED)


def clean(found: Found) -> None:
    """The rows, and what the hosts of their agents have made from them."""
    hosted = {(agent, staged_sha256(row)) for _, row in found if (agent := agent_of(row))}
    gated = {agent_of(row) for _, row in found if isinstance(row, Directive | Gate)}
    for sweep, row in found:
        sweep.clean(row)
        if isinstance(row, Transfer):
            row.change(purged_at=clock.now())
    search.drop_deleted_words()
    for agent, sha256 in hosted:
        forget_files(agent, sha256)
    for agent in filter(None, gated):
        gates.changed(agent)


def agent_of(row: Model) -> Agent | None:
    if isinstance(row, Gate):
        return row.directive.agent
    if isinstance(row, Transfer):
        return row.taker
    agent = getattr(row, "agent", None)
    return agent if isinstance(agent, Agent) else None


def staged_sha256(row: Model) -> str:
    """Of the file that the row came from, which may still lie in the worktree."""
    if isinstance(row, Draft) and row.refused:
        return hashlib.sha256(row.refused).hexdigest()
    return row.original_sha256 or row.sha256 if isinstance(row, Snapshot) else ""


def forget_copies(agent: Agent, snapshot: Snapshot) -> None:
    latest = snapshots.latest(agent)
    agent.change(headline=latest.big_picture if latest else "")
    forget_files(agent, staged_sha256(snapshot))


def forget_files(agent: Agent, sha256: str = "") -> None:
    if agent.worktree:
        jobs.PurgeFiles(agent.pk, sha256).start(agent.host)


def finish(found: Found, secret: str) -> Purged:
    caches["html"].clear()
    rows = {(str(row._meta.verbose_name), row.pk) for _, row in found}
    counts = Counter(kind for kind, _ in sorted(rows))
    return Purged(dict(counts), bool(secret), is_off_the_disk=empty_write_ahead_log())


def empty_write_ahead_log() -> bool:
    """SQLite's log keeps old pages, and the secret with them. A long read can hold this up."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return True
    with connection.cursor() as cursor:
        is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def purge_files(agent_id: int, sha256: str) -> None:
    """The briefing file is written anew at the next handoff."""
    agent = Agent.objects.get(pk=agent_id)
    staging.briefing_path(agent.worktree, agent.name).unlink(missing_ok=True)
    standby.discard(agent)
    for transfer in agent.transfers_taken.all():
        taking.write_file_again(transfer)
    if agent.binding:
        local.remove_parts(agent.binding.process_key)
    path = staging.staged_path(agent.worktree, agent.name)
    for file in staging.waiting(path):
        staged = staging.read(file, settings.FLEET_SNAPSHOT_BYTES)
        if staged and hashlib.sha256(staged.content).hexdigest() == sha256:
            staging.remove_if_unchanged(file, staged.content)
