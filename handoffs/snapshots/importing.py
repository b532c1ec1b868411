"""Taking in one file of another tool's archive."""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo.git import same_remote
from handoffs import snapshots
from handoffs.formats import checks
from handoffs.formats.document import Document
from handoffs.memory import directives
from handoffs.models import Question, Snapshot
from handoffs.snapshots.questions import gist_of

DATE_FIELDS = ("saved_at", "captured", "externalized_at")
DATED_NAME = re.compile(r"(?P<second>\d{8}T\d{6})(?P<milliseconds>\d{3})Z")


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
    name = as_agent_name(agent_name or document.field("agent"))
    if is_known(content, name):
        return False
    state = Snapshot.State.CONSUMED if ".consumed." in file_name else Snapshot.State.KEPT
    if name and state == Snapshot.State.KEPT:
        # Refuse too many directives before anything is locked, and in a dry run too.
        wanted = directives.listed(document.directives)
        if known := agent_named(name):
            directives.check_room(known, wanted, author="")
    if dry_run:
        return True

    valid = not any(checks.errors(document))
    repository = same_remote(document.field("repo"))[:1000]
    with transaction.atomic():
        if is_known(content, name):  # another import was quicker
            return False
        agent = owner(name, role)
        snapshot = snapshots.store(
            agent,
            content,
            document,
            author="" if agent else caller.name,
            session_id=None,
            repository=repository or (agent.repository if agent else ""),
            valid=valid,
            saved_at=saved_at(document, file_name, modified),
            state=state,
        )
        if agent and document.structure.questions:
            close_dropped_questions(snapshot)
    return True


def close_dropped_questions(snapshot: Snapshot) -> None:
    """Another tool's snapshots have no ids to settle. Each lists all that was open at its time."""
    rows = Question.objects.filter(agent=snapshot.agent_id, is_open=True, snapshot__session=None)
    imported = rows.filter(snapshot__saved_at__lt=F("snapshot__created_at") - snapshots.A_MOMENT)
    earlier = imported.filter(snapshot__saved_at__lt=snapshot.saved_at)
    asked = set(map(gist_of, snapshot.document.questions))
    for question in earlier:
        if gist_of(question.text) not in asked:
            question.change(is_open=False)


def as_agent_name(text: str) -> str:
    name = re.sub(r"[^\w-]", "-", text, flags=re.ASCII)
    return name.lstrip("_-")[:64]


def agent_named(name: str) -> Agent | None:
    return Agent.objects.filter(name__iexact=name).first()


def is_known(content: bytes, name: str) -> bool:
    sha256 = hashlib.sha256(content).hexdigest()
    same_bytes = Snapshot.objects.filter(Q(sha256=sha256) | Q(original_sha256=sha256))
    return same_bytes.filter(Q(agent__name__iexact=name) if name else Q(agent=None)).exists()


def owner(name: str, role: str) -> Agent | None:
    """An agent that we do not know yet is added as a manual one."""
    if not name:
        return None
    manual = {"name": name, "runtime": "manual", "role": role, "host": settings.FLEET_HOST}
    return Agent.objects.get_or_create(manual, name__iexact=name)[0]


def saved_at(document: Document, file_name: str, modified: datetime | None) -> datetime:
    """The first date that can be read: in the front matter, in the name, or of the file."""
    written = [document.field(name) for name in DATE_FIELDS]
    stamp = DATED_NAME.match(file_name)
    if stamp:
        written.append(f"{stamp['second']}.{stamp['milliseconds']}Z")
    for text in written:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text.upper().replace("/", "-").removesuffix(" UTC"))
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return modified or clock.now()
