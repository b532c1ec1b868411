from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from pydantic import BaseModel

from fleet import agents
from fleet.api.base import AGENTS, ANYONE, PEOPLE, Name, Page, Paged, Request, page_of
from fleet.errors import Problem
from fleet.inputs import Input
from fleet.models import Agent
from fleet.repo.staging import Staged
from handoffs.api.snapshots import DOCUMENT_BODY, Action, FindingOut, Form, SnapshotRemark, posted
from handoffs.briefing import composing, project_anchors
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning, hooks, policies, prompts, settling, verify
from handoffs.formats import checks
from handoffs.formats.checks import Remark
from handoffs.models import Autopilot, Finding, Handoff, ProjectAnchor

router = Router()
PROBE_SECONDS = 3
OLDEST_SECONDS = 10**9


class HandoffIn(Input):
    action: Action
    form: Form = "standard"
    agent: Name = Field("", description="For a person or a lead who requests the handoff")
    runtime: Name = Field("", description="The runtime to restart under; operators only")


class HandoffFields(BaseModel):
    id: int
    agent: str
    action: str
    form: str
    state: str
    reason: str | None
    detail: str
    dismissed: bool
    causes: list[SnapshotRemark]
    path: str | None
    nonce: str
    snapshot: int | None
    send: int | None
    created_at: datetime
    next: str


class HandoffOut(HandoffFields, Schema):
    """Those fields, read from the row."""

    agent: str = Field(alias="agent.name")
    snapshot: int | None = Field(alias="snapshot_id")
    send: int | None = Field(alias="send_id")

    @staticmethod
    def resolve_reason(handoff: Handoff) -> str | None:
        return handoff.reason or None

    @staticmethod
    def resolve_path(handoff: Handoff) -> str | None:
        return handoff.path or None

    @staticmethod
    def resolve_next(handoff: Handoff) -> str:
        return prompts.next_step(handoff)


class MoveOut(Schema):
    created_at: datetime
    move: str
    state: str
    reason: str
    text: str
    by: str


class HandoffWithHistory(HandoffOut):
    moves: list[MoveOut]


class Begun(HandoffOut):
    instructions: str

    @staticmethod
    def resolve_instructions(handoff: Handoff) -> str:
        return hooks.instructions(handoff)


class Submitted(HandoffOut):
    warnings: list[SnapshotRemark]
    findings: list[FindingOut]

    @staticmethod
    def resolve_warnings(handoff: Handoff) -> list[Remark]:
        assert handoff.snapshot
        warnings: list[Remark] = checks.report(handoff.snapshot.document)["warnings"]
        return warnings

    @staticmethod
    def resolve_findings(handoff: Handoff) -> list[Finding]:
        assert handoff.snapshot
        return list(handoff.snapshot.findings.all())


class Several(Input):
    agents: list[Name] = Field([], max_length=1000)
    all: bool = False
    runtime: Name = ""


class NotBegun(BaseModel):
    id: None = None
    agent: str
    state: Literal["refused"] = "refused"
    detail: str


class SeveralOut(BaseModel):
    items: list[NotBegun | HandoffFields]


class BriefingOut(Schema):
    agent: str = Field(alias="agent.name")
    snapshot: int | None = Field(None, alias="snapshot.pk")
    path: str
    text: str


class AutopilotIn(Input):
    """What is left out stays as it is."""

    agent: Name = ""
    mode: Name | None = None
    threshold: int | None = Field(None, description="A percentage of the window")
    threshold_tokens: int | None = Field(None, description="In place of `threshold`")
    action: Action | None = None
    form: Form | None = None


class AutopilotOut(Schema):
    mode: str
    threshold: int
    threshold_tokens: int | None = Field(description="If set, `threshold` is not in force")
    action: str
    form: str
    paused: str


class AnchorIn(Input):
    agent: Name = Field(description="Any agent of the repository")
    name: Name = Field(min_length=1)
    argv: list[str] = Field([], description="Empty removes the anchor")


class AnchorOut(Schema):
    repository: str
    name: str
    argv: list[str]


class AnchorList(Schema):
    items: list[AnchorOut]


def record(handoff: Handoff) -> dict[str, Any]:
    return HandoffOut.from_orm(handoff).model_dump()


def own(request: Request, id: int) -> Handoff:
    handoff = get_object_or_404(Handoff, pk=id)
    request.caller.may_act_for(handoff.agent)
    return handoff


@router.post("/handoffs", auth=ANYONE, response={201: Begun})
def begin_handoff(request: Request, body: HandoffIn) -> Status[Handoff]:
    """An agent begins its own; a person or its lead requests one. Returns `id`, `path` and `nonce`."""
    agent = agents.overseen_by(request.caller, body.agent)
    handoff = beginning.request_as(request.caller, agent, body.action, body.form, body.runtime)
    return Status(201, handoff)


@router.get("/handoffs", auth=ANYONE, response=Page[HandoffOut])
def list_handoffs(
    request: Request, paging: Paged, agent: str = "", state: str = ""
) -> dict[str, Any]:
    rows = Handoff.objects.select_related("agent").order_by("-pk")
    if agent or request.caller.agent:
        rows = rows.filter(agent=agents.overseen_by(request.caller, agent))
    if state and state not in Handoff.State.values:
        detail = f"A handoff's state is one of: {', '.join(Handoff.State.values)}."
        raise Problem("bad-request", detail)
    if state:
        rows = rows.filter(state=state)
    return page_of(rows, paging)


@router.get("/handoffs/{int:id}", auth=ANYONE, response=HandoffWithHistory)
def show_handoff(request: Request, id: int) -> Handoff:
    handoff = get_object_or_404(Handoff, pk=id)
    request.caller.may_oversee(handoff.agent)
    return handoff


@router.post(
    "/handoffs/{int:id}/snapshot", auth=AGENTS, response=Submitted, openapi_extra=DOCUMENT_BODY
)
def submit_snapshot(
    request: Request, id: int, path: str = "", age: float = 0, missing: bool = False
) -> Handoff:
    """`fleet handoff commit` adds the file's `path` and `age`. Otherwise the nonce stands in."""
    handoff = own(request, id)
    content, _ = posted(request)
    plausible_age = min(age, OLDEST_SECONDS) if age > 0 else 0
    staged = None if missing else Staged(content, plausible_age)
    verify.submit_posted(handoff, staged, path)
    return handoff


@router.post("/handoffs/{int:id}/retry", auth=ANYONE, response=HandoffOut)
def retry_handoff(request: Request, id: int) -> Handoff:
    handoff = own(request, id)
    settling.retry(request.caller, handoff)
    return handoff


@router.post("/handoffs/{int:id}/cancel", auth=ANYONE, response=HandoffOut)
def cancel_handoff(request: Request, id: int) -> Handoff:
    """Cancels a live handoff, or dismisses a failed one."""
    handoff = own(request, id)
    settling.cancel(request.caller, handoff)
    return handoff


def for_each(
    body: Several, everyone: Iterable[Agent], start: Callable[[Agent], Handoff]
) -> dict[str, Any]:
    """One agent that cannot does not stop the others."""
    chosen = everyone if body.all else [agents.find(name) for name in body.agents]
    items = []
    for agent in chosen:
        try:
            items.append(record(start(agent)))
        except Problem as problem:
            items.append(NotBegun(agent=agent.name, detail=problem.detail).model_dump())
    return {"items": items}


@router.post("/sleep", auth=PEOPLE, response=SeveralOut)
def sleep(request: Request, body: Several) -> dict[str, Any]:
    put_to_sleep = partial(beginning.put_to_sleep, request.caller)
    return for_each(body, beginning.running_agents(), put_to_sleep)


@router.post("/wake", response=SeveralOut)
def wake(request: Request, body: Several) -> dict[str, Any]:
    wake_one = partial(beginning.wake, request.caller, runtime=body.runtime)
    return for_each(body, beginning.sleeping_agents(), wake_one)


@router.get("/briefing", auth=ANYONE, response=BriefingOut)
def show_briefing(request: Request, agent: str = "") -> Briefing:
    briefed = agents.overseen_by(request.caller, agent)
    composing.refresh(briefed, PROBE_SECONDS)
    return Briefing(briefed)


@router.get("/autopilot", auth=PEOPLE, response=AutopilotOut)
def show_autopilot(request: Request, agent: str = "") -> Autopilot:
    return policies.policy(agents.find(agent) if agent else None)


@router.post("/autopilot", response=AutopilotOut)
def set_autopilot(request: Request, body: AutopilotIn) -> Autopilot:
    agent = agents.find(body.agent) if body.agent else None
    return policies.configure(
        request.caller,
        agent,
        body.mode,
        body.threshold,
        body.action,
        body.form,
        body.threshold_tokens,
    )


@router.get("/anchors", auth=PEOPLE, response=AnchorList)
def list_anchors(request: Request) -> dict[str, Any]:
    return {"items": ProjectAnchor.objects.order_by("repository", "name")}


@router.post("/anchors", response=AnchorOut)
def set_anchor(request: Request, body: AnchorIn) -> ProjectAnchor:
    agent = agents.find(body.agent)
    return project_anchors.set_anchor(request.caller, agent, body.name, body.argv)
