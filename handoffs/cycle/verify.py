"""Submitting a snapshot to a handoff: the one function behind all three doors."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db import DatabaseError, transaction

from fleet import clock, dispatch
from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo.staging import Staged
from fleet.terminal.text import one_line
from handoffs.archive import snapshots
from handoffs.briefing import composing
from handoffs.cycle import prompts
from handoffs.formats import checks, structures
from handoffs.formats.checks import Remark, remark
from handoffs.formats.compose import nonce_comment
from handoffs.formats.document import Document
from handoffs.models import Handoff

State = Handoff.State
MOST_REFUSALS = 2  # after these, the handoff is held


class Activity(NamedTuple):
    """When an agent last did each thing."""

    prompted: datetime | None
    worked: datetime | None
    turn_ended: datetime | None
    followed: datetime | None = None  # the last end of a turn that another turn followed

    @classmethod
    def reported(cls, agent: Agent) -> "Activity":
        return cls(agent.prompted_at, agent.worked_at, agent.turn_ended_at)

    def went_on_after(self, written: datetime) -> bool:
        return any(moment and moment > written for moment in (self.worked, self.followed))


class Refused(Problem):
    def __init__(self, causes: list[Remark]) -> None:
        detail = " ".join(cause["message"] for cause in causes)
        super().__init__(causes[0]["cause"], detail, cause=causes[0]["cause"], causes=causes)
        self.causes = causes


def faults(
    handoff: Handoff, document: Document, age: float, activity: Activity
) -> Iterator[Remark]:
    agent, comment = handoff.agent, nonce_comment(handoff.nonce)
    if not document.text.strip():
        yield from checks.errors(document)
        return
    if not document.nonces:
        yield remark(
            "nonce-missing", f"The nonce is missing, so the file may be cut. Add {comment}."
        )
    elif handoff.nonce not in document.nonces:
        yield remark("nonce-mismatch", f"The nonce is of another handoff. This one's is {comment}.")
    if age > settings.FLEET_SNAPSHOT_AGE_SECONDS:
        yield remark("stale", f"The file was written {clock.span(age)} ago. Write it again.")
    elif activity.went_on_after(clock.ago(age)):
        yield remark("stale", "You went on working after writing it. Write it again, last of all.")
    if document.format not in structures.FORMS:
        message = f"This reads as {document.format}. A handoff needs the standard or extended form."
        yield remark("not-a-snapshot", message)
    yield from checks.errors(document)
    named = document.field("agent")
    if named != agent.name and Agent.objects.filter(name=named).exists():
        yield remark("wrong-agent", f"The front matter names {named}, but you are {agent}.")
    if not agent.is_manual and not agent.has_live_pane:
        yield remark("no-pane", f"{agent} has no live pane to carry the action out in.")


def verified(
    handoff: Handoff, staged: Staged | None, activity: Activity, path: str = ""
) -> Document:
    """The parsed document, or Refused with every cause."""
    if path and path != handoff.path:
        raise Refused(
            [remark("wrong-path", f"The snapshot belongs in {handoff.path}, not {path}.")]
        )
    if staged is None:
        raise Refused([remark("missing", f"There is no file at {handoff.path}.")])
    try:
        document = snapshots.read(staged.content, expecting_form=True)
    except Problem as problem:
        if problem.status == 413 and not path:
            raise
        raise Refused([remark(problem.code, problem.detail)]) from problem
    if causes := list(faults(handoff, document, staged.age, activity)):
        raise Refused(causes)
    return document


def submit(handoff: Handoff, staged: Staged | None, activity: Activity, path: str = "") -> None:
    """Verify and archive. The action may start only once this transaction has committed."""
    agent = handoff.agent
    if not handoff.is_live or handoff.stage != State.REQUESTED:
        if staged and handoff.snapshot and bytes(handoff.snapshot.raw) == staged.content:
            return  # it came through another door first
        detail = f"Handoff {handoff.pk} is {handoff.state} and its nonce is spent. Begin another."
        raise Problem("not-awaiting-snapshot", detail, 409)
    written = clock.ago(staged.age if staged else 0)
    document = verified(handoff, staged, activity, path)
    assert staged
    try:
        with transaction.atomic():
            snapshot = snapshots.store(agent, staged.content, document, action=handoff.action)
            fields = {"snapshot": snapshot, "written_at": written, "verified_at": clock.now()}
            prompts.withdraw_send(handoff, "The snapshot has arrived.")
            if moved := handoff.proceed(State.VERIFIED, causes=[], send=None, **fields):
                finish_manual(handoff)
                dispatch.nudge(agent)
            transaction.set_rollback(not moved)
    except DatabaseError as error:
        handoff.refresh_from_db()
        message = "The snapshot could not be stored. Keep working; an operator has to look."
        raise Refused([remark("not-stored", message)]) from error
    if not moved:
        handoff.refresh_from_db()
        submit(handoff, staged, activity, path)


def finish_manual(handoff: Handoff) -> None:
    """Without a pane, the service's part ends with the archive. A person does the rest."""
    agent = handoff.agent
    if agent.is_manual:
        if handoff.action == "sleep":
            agent.change(asleep=True)
            agent.close_session()
        else:
            composing.start_session(agent, handoff.action)
        handoff.move(State.DONE)


def refuse(handoff: Handoff, refusal: Refused, prompt: bool) -> bool:
    """Record a refusal where the operator sees it. With `prompt`, type it to the agent too."""
    counted: dict[str, Any] = {"causes": refusal.causes, "refusals": min(handoff.refusals + 1, 100)}
    if handoff.refusals >= MOST_REFUSALS:
        return handoff.hold(refusal.code, refusal.detail, asked_at=clock.now(), **counted)
    if prompt:
        why = f"Your snapshot was refused ({refusal.code}). {one_line(refusal.detail, 320)}"
        return prompts.ask(handoff, why, **counted)
    return handoff.proceed(State.REQUESTED, **counted)
