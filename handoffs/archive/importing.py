"""Taking in one file of another tool's archive."""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime

from django.conf import settings
from django.db import transaction

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo.git import same_remote
from handoffs.archive import snapshots
from handoffs.formats import checks
from handoffs.formats.document import Document
from handoffs.models import Snapshot


def saved_at(document: Document, file_name: str, modified: datetime | None) -> datetime:
    written = [document.field(name) for name in ("saved_at", "captured", "externalized_at")]
    if stamp := re.match(r"(\d{8}T\d{6})(\d{3})Z", file_name):
        written.append(f"{stamp[1]}.{stamp[2]}Z")
    for text in written:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text.upper().replace("/", "-").removesuffix(" UTC"))
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return modified or clock.now()


@transaction.atomic
def take(
    caller: Caller,
    content: bytes,
    file_name: str,
    agent_name: str,
    role: str,
    modified: datetime | None,
    dry_run: bool,
) -> bool:
    """True if the file is new. History is kept as it is, valid or not."""
    document = snapshots.read(content)
    if not document.text.strip():
        raise Problem("empty", "The file is empty.")
    name = re.sub(r"[^\w-]", "-", agent_name or document.field("agent"), flags=re.ASCII)
    name = name.lstrip("_-")[:64]
    agent = Agent.objects.filter(name__iexact=name).first() if name else None
    same = Snapshot.objects.filter(sha256=hashlib.sha256(content).hexdigest())
    if (agent or not name) and same.filter(agent=agent).exists():
        return False
    if dry_run:
        return True
    if name and not agent:
        agent = Agent.objects.create(
            name=name, runtime="manual", role=role, host=settings.FLEET_HOST
        )
    repository = same_remote(document.field("repo")) or (agent.repository if agent else "")
    snapshots.store(
        agent,
        content,
        document,
        author="" if agent else caller.name,
        session_id=None,
        repository=repository[:1000],
        valid=not any(checks.errors(document)),
        saved_at=saved_at(document, file_name, modified),
        state=Snapshot.State.CONSUMED if ".consumed." in file_name else Snapshot.State.KEPT,
    )
    return True
