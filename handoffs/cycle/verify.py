"""Submitting a snapshot to a handoff: the one function behind every door."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import DatabaseError, transaction

from fleet import clock
from fleet.errors import Problem, first_line_of
from fleet.models import Agent
from fleet.repo.staging import Staged
from fleet.text import one_line
from fleet.text.moments import span
from handoffs import jobs, snapshots
from handoffs.actions import Action
from handoffs.briefing import composing
from handoffs.cycle import prompts, snapshot_request
from handoffs.formats import checks, structures
from handoffs.formats.checks import Remark, remark
from handoffs.formats.compose import nonce_comment
from handoffs.formats.document import Document
from handoffs.models import Handoff
from handoffs.models.cycle import Move, State

logger = logging.getLogger(__name__)
MOST_REFUSALS = 2  # after these, the handoff is held
MOST_COUNTED = 100
GROUNDING_SECONDS = 3


class Refused(Problem):
    def __init__(self, causes: list[Remark]) -> None:
        first = causes[0]["cause"]
        detail = " ".join(cause["message"] for cause in causes)
        super().__init__(first, detail, cause=first, causes=causes)
        self.causes = causes


class NonceSpent(Problem):
    def __init__(self, handoff: Handoff) -> None:
        detail = f"Handoff {handoff.pk} is {handoff.state} and its nonce is spent. Begin another."
        super().__init__("not-awaiting-snapshot", detail, 409)


def has_worked_since(agent: Agent, written: datetime) -> bool:
    return any(moment and moment > written for moment in (agent.worked_at, agent.followed_at))


def faults(handoff: Handoff, document: Document, age: float) -> Iterator[Remark]:
    if not document.text.strip():
        yield from checks.errors(document)
        return

    comment = nonce_comment(handoff.nonce)
    if not document.nonces:
        message = f"The nonce is missing, so the file may be cut. Add {comment}."
        yield remark("nonce-missing", message)
    elif handoff.nonce not in document.nonces:
        yield remark("nonce-mismatch", f"The nonce is of another handoff. This one's is {comment}.")

    if age > settings.FLEET_SNAPSHOT_AGE_SECONDS:
        yield remark("stale", f"The file was written {span(age)} ago. Write it again.")
    elif has_worked_since(handoff.agent, clock.ago(age)):
        yield remark("stale", "You went on working after writing it. Write it again, last of all.")

    if document.format not in structures.FORMS:
        message = f"This reads as {document.format}. A handoff needs the standard or extended form."
        yield remark("not-a-snapshot", message)
    yield from checks.errors(document)

    agent, named = handoff.agent, document.field("agent")
    if named and named != agent.name and Agent.objects.filter(name=named).exists():
        yield remark("wrong-agent", f"The front matter names {named}, but you are {agent}.")
    if not agent.is_manual and not agent.has_live_pane:
        yield remark("no-pane", f"{agent} has no live pane to carry the action out in.")


def verified(handoff: Handoff, staged: Staged | None, path: str) -> Document:
    """The parsed document, or Refused with every cause. `path` is where it was read, if anywhere."""
    if path and path != handoff.path:
        message = f"The snapshot belongs in {handoff.path}, not {path}."
        raise Refused([remark("wrong-path", message)])
    if staged is None:
        instead = "If you may not write files, give the whole snapshot as your answer."
        if handoff.agent.is_manual:  # we never see its answer
            instead = "Write it there first."
        raise Refused([remark("missing", f"There is no file at {handoff.path}. {instead}")])
    try:
        document = snapshots.read(staged.content, expecting_form=True)
    except Problem as problem:
        if problem.status == 413 and not path:  # a body that is too large is refused as any is
            raise
        raise Refused([remark(problem.code, problem.detail)]) from problem
    causes = list(faults(handoff, document, staged.age))
    if causes:
        raise Refused(causes)
    return document


def submit(handoff: Handoff, staged: Staged | None, path: str) -> None:
    """Verify and archive. The action may start only once this transaction has committed."""
    while handoff.is_live and handoff.stage == State.REQUESTED:
        written_at = clock.ago(staged.age if staged else 0)
        document = verified(handoff, staged, path)
        assert staged
        try:
            if accept(handoff, staged.content, document, written_at):
                return
        except DatabaseError as error:
            logger.error("A snapshot was not stored: %s", first_line_of(error))
            handoff.refresh_from_db()
            message = "The snapshot could not be stored, through no fault of yours. Tell the user."
            raise Refused([remark("not-stored", message)]) from error
        handoff.refresh_from_db()

    came_by_another_door = staged and handoff.snapshot and handoff.snapshot.came_as(staged.content)
    if not came_by_another_door:
        raise NonceSpent(handoff)


@transaction.atomic
def accept(handoff: Handoff, content: bytes, document: Document, written_at: datetime) -> bool:
    """False, with nothing stored, if the handoff has moved meanwhile."""
    agent = handoff.agent
    agent.lock()
    snapshot = snapshots.store(agent, content, document, action=handoff.action)
    handoff.withdraw_send("The snapshot has arrived.")
    accepted = handoff.make(
        Move.VERIFY,
        snapshot=snapshot,
        written_at=written_at,
        verified_at=clock.now(),
        causes=[],
        send=None,
    )
    if not accepted:
        transaction.set_rollback(True)
        return False
    snapshot_request.take_answers(handoff, snapshot.document)
    if agent.is_manual:  # without a pane, our part ends with the archive
        if handoff.kind.leaves_asleep:
            agent.change(asleep=True)
            agent.close_session()
        elif handoff.kind != Action.TRANSFER:
            composing.start_session(agent, handoff.action)
        handoff.make(Move.LEAVE_TO_PERSON)
    handoff.nudge()
    return True


def submit_posted(handoff: Handoff, staged: Staged | None, path: str) -> None:
    """For an agent that hands the text in itself, and reads the refusal in the answer."""
    agent = handoff.agent
    try:
        submit(handoff, staged, path)
    except Refused as refusal:
        refuse(handoff, refusal, prompt=False)
        if staged and staged.content.strip() and not path:  # no file has a copy of it
            with suppress(Problem):  # it was refused for being unreadable
                document = snapshots.read(staged.content)
                draft = snapshots.keep_draft(agent.name, agent, staged.content, document)
                refusal.extra["draft"] = draft.pk
        raise
    assert handoff.snapshot_id
    if agent.worktree:
        jobs.Ground(handoff.snapshot_id).start_and_wait(agent.host, wait=GROUNDING_SECONDS)


def refuse(handoff: Handoff, refusal: Refused, prompt: bool) -> bool:
    """Record a refusal where the operator sees it. With `prompt`, type it to the agent too."""
    if handoff.stage != State.REQUESTED:  # another door's snapshot was accepted meanwhile
        return False
    counted: dict[str, Any] = {
        "causes": refusal.causes,
        "refusals": min(handoff.refusals + 1, MOST_COUNTED),
    }
    if handoff.refusals >= MOST_REFUSALS:
        return handoff.hold(refusal.code, refusal.detail, asked_at=clock.now(), **counted)
    with transaction.atomic():
        if not handoff.make(Move.REFUSE, refusal.code, refusal.detail, **counted):
            return False
        if prompt:
            why = f"Your snapshot was refused ({refusal.code}). {one_line(refusal.detail, 320)}"
            prompts.ask(handoff, why)
    return True
