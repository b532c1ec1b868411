"""Keeping snapshots, and finding them again."""

import hashlib
from datetime import UTC, date, datetime, time
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs import jobs
from handoffs.archive import review, search
from handoffs.formats import checks, structures
from handoffs.formats.compose import fields_of
from handoffs.formats.document import Document, headline, parse
from handoffs.memory import orders
from handoffs.models import Draft, Snapshot, Spool

CARRIED = (*structures.FORMS, structures.WORKING_MEMORY.name)
BULKY = ("raw", "anchors", "latest_anchors")


def read(content: bytes) -> Document:
    if len(content) > settings.FLEET_SNAPSHOT_BYTES:
        limit = f"{settings.FLEET_SNAPSHOT_BYTES} bytes (FLEET_SNAPSHOT_BYTES)"
        raise Problem("snapshot-too-large", f"A snapshot is at most {limit}.", 413)
    return parse(content)


def author_of(caller: Caller) -> str:
    return "" if caller.agent else caller.name


def post(caller: Caller, agent: Agent | None, content: bytes, action: str = "") -> dict[str, Any]:
    """Archive a document outside any handoff. An invalid one is kept as a draft."""
    document = read(content)
    report = checks.report(document)
    if not report["valid"]:
        draft = keep_draft(caller.name, agent, content, document)
        detail = " ".join(cause["message"] for cause in report["causes"])
        raise Problem(report["cause"], detail, draft=draft.pk, **report)
    snapshot = store(agent, content, document, author=author_of(caller), action=action)
    if agent and agent.worktree and document.format != structures.FREEFORM.name:
        jobs.Ground(snapshot.pk).start(agent.host)
    return {"id": snapshot.pk, **report}


def keep_draft(author: str, agent: Agent | None, content: bytes, document: Document) -> Draft:
    known = document.format in structures.FORMS
    return Draft.objects.create(
        agent=agent,
        author=author,
        form=document.format if known else "standard",
        fields=fields_of(document) if known else {1: document.text},
        refused=content,
    )


def store(agent: Agent | None, content: bytes, document: Document, **fields: Any) -> Snapshot:
    if agent:
        fields = {"session_id": agent.session_id, "repository": agent.repository} | fields
    words, big_picture = search.index_words(document.text), headline(document)[:2000]
    with transaction.atomic():
        snapshot = Snapshot.objects.create(
            agent=agent,
            raw=content,
            size=len(content),
            sha256=hashlib.sha256(content).hexdigest(),
            format=document.format,
            big_picture=big_picture,
            **fields,
        )
        snapshot.document = document
        search.add(snapshot, words)
        if document.format == structures.SPOOL.name:
            name = document.field("id")[:100] or "spool"
            taken = Spool.objects.filter(name=name).exists()
            Spool.objects.create(snapshot=snapshot, name=f"{name}-{snapshot.pk}" if taken else name)
        if agent and document.structure.big_picture and not is_overtaken(snapshot):
            agent.change(headline=big_picture)
            review.replace_questions(agent, snapshot)
        for tag, text in document.directives if agent and snapshot.state == "kept" else ():
            assert agent
            orders.add_directive(agent, text, tag, snapshot.author, source=snapshot)
    return snapshot


def latest(agent: Agent) -> Snapshot | None:
    """What the agent's next briefing carries. A lesson or a spool does not displace a snapshot."""
    usable = agent.snapshots.exclude(state=Snapshot.State.PURGED).order_by("-saved_at", "-pk")
    return usable.filter(format__in=CARRIED).defer("raw").first() or usable.defer("raw").first()


def is_overtaken(snapshot: Snapshot) -> bool:
    """Whether its agent has a later one, as it may when history is imported."""
    later = Snapshot.objects.filter(agent=snapshot.agent_id, saved_at__gt=snapshot.saved_at)
    return later.filter(format__in=CARRIED).exclude(state=Snapshot.State.PURGED).exists()


def visible_to(caller: Caller) -> QuerySet[Snapshot]:
    rows = Snapshot.objects.select_related("agent", "session")
    if not (agent := caller.agent):
        return rows
    shared = Q(repository=agent.repository) if agent.repository else Q(pk=None)
    return rows.filter(Q(agent=agent) | shared)


def log(
    caller: Caller,
    agent: str = "",
    q: str = "",
    repository: str = "",
    action: str = "",
    format: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Snapshot]:
    """Newest first. A search goes by order of arrival, which is the order of its index."""
    given = {
        "agent__name": agent,
        "repository": repository,
        "action": action,
        "format": format,
        "saved_at__gte": since and datetime.combine(since, time.min, UTC),
        "saved_at__lte": until and datetime.combine(until, time.max, UTC),
    }
    rows = visible_to(caller).filter(**{name: value for name, value in given.items() if value})
    if q.strip():
        return search.matching(rows.defer(*BULKY[1:]), q)
    return rows.defer(*BULKY).order_by("-saved_at", "-pk")
