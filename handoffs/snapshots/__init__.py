"""Keeping snapshots, and finding them again."""

import hashlib
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.timezone import get_current_timezone

from fleet.access import Caller, teams
from fleet.errors import Problem
from fleet.models import Agent, PurgedSecret
from fleet.prepared import prepared
from handoffs import jobs, tasks
from handoffs.formats import checks, structures
from handoffs.formats.compose import fields_of
from handoffs.formats.document import Document, headline, parse
from handoffs.memory import directives
from handoffs.memory.authors import author_of
from handoffs.models import Draft, Snapshot, Spool
from handoffs.snapshots import names, questions, search

CARRIED = (*structures.FORMS, structures.WORKING_MEMORY.name)
ANCHORS = ("anchors", "latest_anchors")
BULKY = ("raw", *ANCHORS)
LONGEST_HEADLINE = 2000

# We date a snapshot within this of its arrival. Only an import brings a date of its own.
A_MOMENT = timedelta(seconds=1)


def read(content: bytes, expecting_form: bool = False) -> Document:
    if len(content) > settings.FLEET_SNAPSHOT_BYTES:
        limit = f"{settings.FLEET_SNAPSHOT_BYTES} bytes (FLEET_SNAPSHOT_BYTES)"
        raise Problem("snapshot-too-large", f"A snapshot is at most {limit}.", 413)
    return parse(content, expecting_form)


class Checked(NamedTuple):
    document: Document
    report: dict[str, Any]


def check(content: bytes) -> Checked:
    document = read(content)
    return Checked(document, checks.report(document))


def post(
    caller: Caller,
    agent: Agent | None,
    content: bytes,
    action: str = "",
    checked: Checked | None = None,
) -> dict[str, Any]:
    """Archive a document outside any handoff. A refused one is kept as a draft."""
    document, report = checked or check(content)
    try:
        if not report["valid"]:
            detail = " ".join(cause["message"] for cause in report["causes"])
            raise Problem(report["cause"], detail, **report)
        snapshot = store(agent, content, document, author=author_of(caller), action=action)
    except Problem as refusal:
        refusal.extra["draft"] = keep_draft(caller.name, agent, content, document).pk
        raise
    if agent and agent.worktree and document.format != structures.FREEFORM.name:
        jobs.Ground(snapshot.pk).start(agent.host)
    return {"id": snapshot.pk, **report}


def without_purged(content: bytes, document: Document) -> tuple[bytes, Document]:
    """An agent still has a purged secret in its context, and may well write it again."""
    text = content.decode(errors="surrogateescape")
    cut = PurgedSecret.masker().without_purged(text).encode(errors="surrogateescape")
    return (content, document) if cut == content else (cut, parse(cut))


def keep_draft(author: str, agent: Agent | None, content: bytes, document: Document) -> Draft:
    content, document = without_purged(content, document)
    if document.format in structures.FORMS:
        form = document.format
        fields = fields_of(document)
    else:
        form = structures.STANDARD.name
        fields = {1: document.text}
    return Draft.objects.create(
        agent=agent, author=author, form=form, fields=fields, refused=content
    )


def store(agent: Agent | None, content: bytes, document: Document, **fields: Any) -> Snapshot:
    """Archive a document with all that follows from it, or refuse it whole."""
    if agent:
        fields = {"session_id": agent.session_id, "repository": agent.repository} | fields
    # All that takes time comes first: on SQLite, a transaction makes every other writer wait.
    as_it_came = content
    content, document = without_purged(content, document)
    if content != as_it_came:
        fields["original_sha256"] = hashlib.sha256(as_it_came).hexdigest()
    wanted: directives.Orders = {}
    if agent and fields.get("state") != Snapshot.State.CONSUMED:
        wanted = directives.listed(document.directives)
    words = search.index_words(document.text)
    big_picture = headline(document)[:LONGEST_HEADLINE]
    _ = document.questions  # it keeps them
    is_of_now = "saved_at" not in fields and document.format in CARRIED  # unlike an import
    task = tasks.current(agent) if agent and is_of_now else None
    with transaction.atomic():
        snapshot = Snapshot.objects.create(
            agent=agent,
            task=task,
            raw=content,
            size=len(content),
            sha256=hashlib.sha256(content).hexdigest(),
            format=document.format,
            big_picture=big_picture,
            **fields,
        )
        snapshot.document = document
        if agent and is_of_now:
            tasks.after_snapshot(agent, snapshot)
        if agent and wanted:
            directives.add_all(agent, wanted, snapshot.author, source=snapshot)
        if agent and document.structure.big_picture and not is_overtaken(snapshot):
            agent.change(headline=big_picture)
            questions.take_from(agent, snapshot)
        if document.format == structures.SPOOL.name:
            name = document.field("id")[:100] or "spool"
            if Spool.objects.filter(name=name).exists():
                name = f"{name}-{snapshot.pk}"
            Spool.objects.create(snapshot=snapshot, name=name)
        search.add(snapshot, words)
    return snapshot


def latest(agent: Agent) -> Snapshot | None:
    """What the agent's next briefing carries. A lesson or a spool does not displace a snapshot."""
    usable = agent.snapshots.exclude(state=Snapshot.State.PURGED).defer("raw")
    return newest(usable.filter(format__in=CARRIED)) or newest(usable)


def newest(rows: QuerySet[Snapshot]) -> Snapshot | None:
    """An import from the future has a wrong clock, so it never displaces what we dated."""
    rows = rows.order_by("-saved_at", "-pk")
    first = rows.first()
    if not first:
        return None
    believable = rows.filter(saved_at__lte=F("created_at") + A_MOMENT)
    dated_by_us = believable.filter(saved_at__gte=F("created_at") - A_MOMENT)
    if first.saved_at > first.created_at + A_MOMENT:
        return newest(believable) if dated_by_us.exists() else first
    # One that we dated afterwards is the newer, though the clock had stepped back.
    later = dated_by_us.filter(pk__gt=first.pk, session__isnull=False)
    return later.order_by("pk").last() or first


@prepared
def two_saved_since(agent_id: int, moment: datetime) -> QuerySet[Snapshot]:
    return Snapshot.objects.filter(agent=agent_id, saved_at__gte=moment).only("pk").order_by()[:2]


def is_overtaken(snapshot: Snapshot) -> bool:
    """Whether its agent has a later one, as it may when history is imported."""
    assert snapshot.agent_id
    is_believable = snapshot.saved_at <= snapshot.created_at + A_MOMENT
    if is_believable and len(two_saved_since(snapshot.agent_id, snapshot.saved_at)) == 1:
        return False  # that one is itself
    rows = Snapshot.objects.filter(agent=snapshot.agent_id)
    rivals = rows.exclude(state=Snapshot.State.PURGED).filter(
        Q(format__in=CARRIED) | Q(pk=snapshot.pk)
    )
    return newest(rivals.defer(*BULKY)) != snapshot


def visible_to(caller: Caller) -> QuerySet[Snapshot]:
    """A person sees all. An agent sees its own, its team's, and those of its repository."""
    rows = Snapshot.objects.select_related("agent", "session")
    agent = caller.agent
    if not agent:
        return rows
    if not agent.repository:
        return caller.overseen(rows)
    return rows.filter(Q(agent__in=teams.with_team(agent)) | Q(repository=agent.repository))


def check_not_purged(snapshot: Snapshot) -> None:
    if snapshot.state == Snapshot.State.PURGED:
        raise Problem("purged", f"An operator purged snapshot {snapshot.pk}.", 410)


class Filters(NamedTuple):
    q: str = ""
    agent: str = ""
    repository: str = ""
    action: str = ""
    format: str = ""
    since: date | None = None
    until: date | None = None


def log(caller: Caller, filters: Filters) -> QuerySet[Snapshot]:
    """Newest first. A search goes by order of arrival, which is the order of its index."""
    exact = {
        "agent__name": names.agent_named(filters.agent),
        "repository": names.repository_named(filters.repository),
        "action": filters.action.lower(),
        "format": filters.format.lower(),
    }
    rows = visible_to(caller).filter(**{name: value for name, value in exact.items() if value})
    if filters.since:
        rows = rows.filter(
            saved_at__gte=datetime.combine(filters.since, time.min, get_current_timezone())
        )
    if filters.until:
        rows = rows.filter(
            saved_at__lte=datetime.combine(filters.until, time.max, get_current_timezone())
        )
    if filters.q.strip():
        return search.matching(rows.defer(*ANCHORS), filters.q)
    return rows.defer(*BULKY).order_by("-saved_at", "-pk")
