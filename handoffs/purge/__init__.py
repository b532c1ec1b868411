"""Taking a secret out of what we keep. A purge is planned first, so that it can be shown.

With the secret named, only that goes from other records, and its fingerprint keeps it out. If none
is named, the purged text's own sentences go from its copies: see `quotations`.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings
from django.core.cache import caches
from django.db import connection, transaction
from django.db.models import Max, Model, Q
from django.urls import reverse
from django.utils.text import get_text_list

from fleet import clock
from fleet.access import Caller, audit
from fleet.errors import Problem
from fleet.hooks import host_files
from fleet.models import Agent, IdempotentReply, Job, PurgedSecret, Send, SendStep
from fleet.repo import staging
from fleet.terminal import secrets
from fleet.terminal.secrets.masker import PURGED
from fleet.text import some
from handoffs import jobs, snapshots
from handoffs.briefing import fallback, trails
from handoffs.formats.document import NONCE
from handoffs.memory import gates
from handoffs.models import (
    Directive,
    Draft,
    Entry,
    EntryWords,
    Gate,
    Handoff,
    Note,
    SavedTrail,
    SearchEntry,
    Snapshot,
    Spool,
    Task,
    Transfer,
    Word,
)
from handoffs.models.cycle import LIVE
from handoffs.purge import copies, cutting
from handoffs.purge.copies import SecretSweep, Sweep
from handoffs.purge.quotations import Origin, RepeatSweep, SentenceSweep
from handoffs.purge.twins import TwinSweep
from handoffs.review import stints
from handoffs.snapshots import bulk, search
from handoffs.tasks import words
from handoffs.transcripts import erasing
from handoffs.transfers import bundles
from handoffs.transfers.steps import write_file_again

Found = list[tuple[Sweep, Model]]

ROWS_AT_ONCE = 20  # in a transaction, which on SQLite makes every other writer wait
LISTED = 5
UNSEEN = (IdempotentReply, Job, SavedTrail, SendStep)  # so they are not told of


class Effect(NamedTuple):
    """What a purge does to the records of one kind."""

    what: str
    kind: str
    rows: list[Model]

    @property
    def listed(self) -> list[tuple[int, str]]:
        """The first few, each with its page if it has one."""
        return [(row.pk, path_of(row)) for row in self.rows[:LISTED]]

    @property
    def more(self) -> int:
        return max(0, len(self.rows) - LISTED)

    def __str__(self) -> str:
        return f"{self.what}: {self.kind} {some([str(row.pk) for row in self.rows], LISTED)}"


@dataclass
class Plan:
    target: Origin
    secret: str
    keeps_target: bool
    sweeps: list[Sweep]
    found: Found
    sources: set[Model]  # which have some of its sentences for a reason of their own
    last_entry: int  # when the plan was begun

    @property
    def copies(self) -> dict[str, int]:
        """How many other records change, by their kind."""
        rows = {row for _, row in self.found if not isinstance(row, UNSEEN)} - {self.target}
        return dict(sorted(Counter(map(kind_of, rows)).items()))

    @property
    def effects(self) -> list[Effect]:
        cut = "Loses the secret" if self.secret else "Loses the copied words"
        fates = {row: "Is deleted" if sweep.deletes(row) else cut for sweep, row in self.found}
        fates = dict.fromkeys(self.sources, "Stays, and has some of the same words") | fates
        rows = defaultdict(list)
        for row, fate in sorted(fates.items(), key=lambda each: each[0].pk):
            if not isinstance(row, UNSEEN):
                rows[fate, kind_of(row)].append(row)
        if self.secret and (unsearched := list(bundles.waiting())):
            rows["Is dropped, since we cannot look inside", "unfetched files of transfer"] = [
                bundle.transfer for bundle in unsearched
            ]
        return [Effect(*key, rows[key]) for key in sorted(rows)]


class Purged(NamedTuple):
    copies: dict[str, int]
    effects: list[str]
    detail: str


def purge(
    caller: Caller,
    target: Origin,
    reason: str,
    secret: str = "",
    only_secret: bool = False,
    dry_run: bool = False,
) -> Purged:
    if not reason.strip() and not dry_run:
        raise Problem("reason-needed", "Say why, for the audit log. Do not quote the secret.")
    planned = plan(target, secret, only_secret)
    check_none_is_in_use([target, *(row for _, row in planned.found)])
    counts, effects = planned.copies, list(map(str, planned.effects))
    if dry_run:
        return Purged(counts, effects, "Nothing has been changed.")
    carry_out(caller, planned, reason)

    advice = []
    if counts:
        kinds = [f"{kind} ({count})" for kind, count in counts.items()]
        advice.append(f"Copies were taken out of: {get_text_list(list(kinds), 'and')}.")
    if planned.sources:
        kinds = sorted(set(map(kind_of, planned.sources)))
        advice.append(f"Sentences stay that it shares with another {get_text_list(list(kinds))}.")
    if not planned.secret:
        advice.append("A copy in other words would stay, so search for the secret.")
    # SQLite's log keeps old pages, and the secret with them. A long read can hold this up.
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            advice.append("SQLite's log was in use, and holds it until the service is stopped.")
    advice.append("Rotate the secret too: backups and the runtime's own files keep it.")
    return Purged(counts, effects, " ".join(advice))


def plan(target: Origin, secret: str = "", only_secret: bool = False) -> Plan:
    """It changes nothing, and holds no lock."""
    last_entry = Entry.objects.aggregate(last=Max("pk", default=0))["last"]
    text = text_of(target)
    sources: set[Model] = set()
    sweeps: list[Sweep] = []
    if secret or only_secret:
        # A slip would cut other words out of every record, and leave the secret.
        if len(secret.strip()) < cutting.SHORTEST_SECRET:
            detail = f"Give the secret, or at least {cutting.SHORTEST_SECRET} characters of it."
            raise Problem("bad-secret", detail)
        named = cutting.Secret(secret.strip())
        is_all_there = text.strip() and secrets.MASK not in text and PURGED not in text
        if is_all_there and named.cut(text) == text:
            detail = "What you purge does not hold that text. Copy it from there."
            raise Problem("bad-secret", detail)
        sweeps.append(SecretSweep([named]))
    else:
        if isinstance(target, Snapshot):
            snapshots.check_not_purged(target)
        elif target.text:
            sweeps += [TwinSweep(target), RepeatSweep(target)]
        sentences = SentenceSweep(target, text)
        sources = sentences.sources
        sweeps.append(sentences)
        if keys := secrets.keys.found_in(text):
            sweeps.append(SecretSweep([cutting.Secret(key) for key in keys]))
    found = [(s, row) for s in sweeps for row in s.find() if only_secret or row != target]
    return Plan(target, secret.strip(), only_secret, sweeps, found, sources, last_entry)


def text_of(target: Origin) -> str:
    """With the parts that we keep in another form than they were written in."""
    if isinstance(target, Entry):
        written = [text for edit in target.file_edits for text in (edit.old, edit.new)]
        return "\n".join([target.text, target.about, target.command, *written])
    if not target.raw:
        return ""
    document = target.document
    directives = [text for _, text in document.directives]
    whole = NONCE.sub("", bytes(target.raw).decode("utf-8-sig"))
    return "\n".join([whole, target.big_picture, *document.questions, *directives])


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


def carry_out(caller: Caller, planned: Plan, reason: str) -> None:
    """In short transactions, and the target last, so that one that is cut off can be repeated."""
    target, found = planned.target, planned.found
    for sweep in planned.sweeps:
        reason = sweep.cut(reason)
    caller.audit("purge", f"{kind_of(target)} {target.pk}", reason)
    if planned.secret:
        PurgedSecret.remember(planned.secret)
        bundles.drop(bundles.waiting(), "A purge dropped them, since we cannot look inside.")
        late = Entry.objects.filter(pk__gt=planned.last_entry)  # before anything kept it out
        found = [*found, *((planned.sweeps[0], entry) for entry in late)]
    elif isinstance(target, Snapshot) and target.agent:
        erasing.keep_out(target.agent, text_of(target), planned.sweeps[0].cut)
    for first in range(0, len(found), ROWS_AT_ONCE):
        with transaction.atomic():
            for sweep, row in found[first : first + ROWS_AT_ONCE]:
                sweep.clean(row)
                if isinstance(row, Transfer):
                    row.change(purged_at=clock.now())
        bulk.let_others_write()
    with transaction.atomic():
        if not planned.keeps_target:
            erase(planned)
        renew_derived([target, *(row for _, row in found)])
    changed = {type(row) for _, row in found} | {type(target)}
    if Snapshot in changed:
        search.drop_deleted_words(SearchEntry)
    if Entry in changed:
        search.drop_deleted_words(EntryWords)
    caches["html"].clear()


def erase(planned: Plan) -> None:
    """A tombstone stays. The runtime's own file is not ours to change, and keeps an entry."""
    target = planned.target
    if isinstance(target, Entry):
        erasing.erase(target)
        return
    target.change(
        state=Snapshot.State.PURGED, raw=b"", big_picture="", anchors=None, latest_anchors=None
    )
    SearchEntry.objects.filter(pk=target.pk).delete()
    target.findings.all().delete()
    if not planned.secret:
        for spool in Spool.objects.filter(snapshot=target):
            spool.change(name=copies.placeholder(spool))
    if target.agent:
        latest = snapshots.latest(target.agent)
        target.agent.change(headline=latest.big_picture if latest else "")


def renew_derived(rows: list[Model]) -> None:
    """Whatever was derived from these rows, in the database and on their agents' hosts."""
    carried = [row for row in rows if isinstance(row, Snapshot)]
    takers = Transfer.objects.filter(snapshot__in=carried).values_list("taker", flat=True)
    hosted: set[tuple[int | None, str]] = {(taker, "") for taker in takers}
    said = Word.objects.filter(
        Q(entry__in=[row for row in rows if isinstance(row, Entry)])
        | Q(note__in=[row for row in rows if isinstance(row, Note)])
        | Q(pk__in=[row.pk for row in rows if isinstance(row, Word)])
    )
    words.retitle(Task.objects.filter(pk__in=said.values("task")))
    hosted |= {(carrier, "") for carrier in said.values_list("carrier", flat=True)}
    for row in rows:
        sha256 = ""  # of the file that the row came from, which may still lie in the worktree
        if isinstance(row, Draft) and row.refused:
            sha256 = hashlib.sha256(row.refused).hexdigest()
        elif isinstance(row, Snapshot):
            sha256 = row.original_sha256 or row.sha256
        hosted.add((agent_id_of(row), sha256))
    agents = Agent.objects.in_bulk({pk for pk, _ in hosted if pk})
    for agent in agents.values():
        trails.forget(agent)
    for pk, sha256 in hosted:
        if pk and agents[pk].worktree:
            jobs.PurgeFiles(pk, sha256).start(agents[pk].host)
    orders = [row for row in rows if isinstance(row, Directive)]
    orders += [row.directive for row in rows if isinstance(row, Gate)]
    for agent in {agent for directive in orders for agent in directive.bound_agents()}:
        gates.changed(agent)


def agent_id_of(row: Model) -> int | None:
    if isinstance(row, Gate):
        return row.directive.agent_id
    if isinstance(row, Transfer):
        return row.taker_id
    return getattr(row, "agent_id", None)


def kind_of(row: Model) -> str:
    return str(row._meta.verbose_name)


def path_of(row: Model) -> str:
    return reverse("entry", args=[row.pk]) if isinstance(row, Entry) else audit.path_of(row)


def purge_files(agent_id: int, sha256: str) -> None:
    """The briefing file is written anew at the next handoff."""
    agent = Agent.objects.get(pk=agent_id)
    staging.briefing_path(agent.worktree, agent.name).unlink(missing_ok=True)
    host_files.unarchived_file(agent.name).unlink(missing_ok=True)
    fallback.discard(agent)
    stints.purge_marks()
    for transfer in agent.transfers_taken.all():
        write_file_again(transfer)
    path = staging.staged_path(agent.worktree, agent.name)
    for file in staging.waiting(path):
        staged = staging.read(file, settings.FLEET_SNAPSHOT_BYTES)
        if staged and hashlib.sha256(staged.content).hexdigest() == sha256:
            staging.remove_if_unchanged(file, staged.content)
