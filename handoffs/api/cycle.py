from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from fleet import agents, dispatch
from fleet.api.base import AGENTS, ANYONE, PEOPLE, Name, Page, Paged, Request, page_of
from fleet.errors import Problem
from fleet.inputs import Input
from fleet.models import Agent, Role
from fleet.repo.staging import Staged
from handoffs.api.snapshots import DOCUMENT_BODY, Action, Form, findings_of, posted
from handoffs.archive import snapshots
from handoffs.briefing import composing
from handoffs.cycle import autopilot, beginning, hooks, prompts, settling, verify
from handoffs.formats import checks
from handoffs.models import Autopilot, Handoff, ProjectAnchor

router = Router()
PROBE_SECONDS = 3


class HandoffIn(Input):
    action: Action
    form: Form = "standard"
    agent: Name = Field("", description="For a person who requests the handoff")
    runtime: Name = Field("", description="The runtime to restart under; operators only")


class HandoffOut(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    action: str
    form: str
    state: str
    reason: str | None
    detail: str
    causes: list[dict[str, Any]]
    path: str | None
    nonce: str
    snapshot: int | None = Field(alias="snapshot_id")
    send: int | None = Field(alias="send_id")
    created_at: datetime
    next: str

    @staticmethod
    def resolve_reason(handoff: Handoff) -> str | None:
        return handoff.reason or None

    @staticmethod
    def resolve_path(handoff: Handoff) -> str | None:
        return handoff.path or None

    @staticmethod
    def resolve_next(handoff: Handoff) -> str:
        return prompts.next_step(handoff)


class Several(Input):
    agents: list[Name] = Field([], max_length=1000)
    all: bool = False
    runtime: Name = ""


class AutopilotIn(Input):
    agent: Name = ""
    mode: Name
    threshold: int = 80
    action: Action = "compact"
    form: Form = "standard"


class AutopilotOut(Schema):
    mode: str
    threshold: int
    action: str
    form: str
    paused: str


class AnchorIn(Input):
    agent: Name = Field(description="Any agent of the repository")
    name: Name = Field(min_length=1)
    argv: list[str] = Field([], description="Empty removes the anchor")


def record(handoff: Handoff) -> dict[str, Any]:
    return HandoffOut.from_orm(handoff).model_dump()


def own(request: Request, id: int) -> Handoff:
    handoff = get_object_or_404(Handoff, pk=id)
    request.caller.may_act_for(handoff.agent)
    return handoff


@router.post("/handoffs", auth=ANYONE, response={201: dict[str, Any]})
def begin_handoff(request: Request, body: HandoffIn) -> Status[dict[str, Any]]:
    """An agent begins its own; a person requests one. Returns `id`, `path` and `nonce`."""
    caller, agent = request.caller, agents.acted_for(request.caller, body.agent)
    if body.runtime and caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator chooses what is launched.", 403)
    if caller.agent:
        handoff = beginning.begin_own(agent, body.action, body.form)
    else:
        handoff = beginning.request(caller.name, agent, body.action, body.form, body.runtime)
        caller.audit("request handoff", agent, body.action)
    return Status(201, record(handoff) | {"instructions": hooks.instructions(handoff)})


@router.get("/handoffs", auth=ANYONE, response=Page[HandoffOut])
def list_handoffs(
    request: Request, paging: Paged, agent: str = "", state: str = ""
) -> dict[str, Any]:
    rows = Handoff.objects.select_related("agent").order_by("-pk")
    if agent or request.caller.agent:
        rows = rows.filter(agent=agents.acted_for(request.caller, agent))
    return page_of(rows.filter(state=state) if state else rows, paging)


@router.get("/handoffs/{int:id}", auth=ANYONE, response=HandoffOut)
def show_handoff(request: Request, id: int) -> Handoff:
    return own(request, id)


@router.post("/handoffs/{int:id}/snapshot", auth=AGENTS, openapi_extra=DOCUMENT_BODY)
def submit_snapshot(
    request: Request, id: int, path: str = "", age: float = 0, missing: bool = False
) -> dict[str, Any]:
    """`fleet handoff commit` adds the file's `path` and `age`. Otherwise the nonce stands in."""
    handoff, (content, _) = own(request, id), posted(request)
    agent, staged = handoff.agent, Staged(content, min(age, 10**9) if age > 0 else 0)
    try:
        verify.submit(handoff, None if missing else staged, verify.Activity.reported(agent), path)
    except verify.Refused as refusal:
        verify.refuse(handoff, refusal, prompt=False)
        with suppress(Problem):
            if content.strip() and not path:
                draft = snapshots.keep_draft(agent.name, agent, content, snapshots.read(content))
                refusal.extra["draft"] = draft.pk
        raise
    snapshot = handoff.snapshot
    assert snapshot
    if agent.worktree:
        with suppress(Problem):
            job = dispatch.start_job("ground", agent.host, "", 30, snapshot_id=snapshot.pk)
            dispatch.result_of(job, PROBE_SECONDS)
    warnings = checks.report(snapshot.document)["warnings"]
    return record(handoff) | {"warnings": warnings, "findings": findings_of(snapshot)}


@router.post("/handoffs/{int:id}/retry", auth=ANYONE, response=HandoffOut)
def retry_handoff(request: Request, id: int) -> Handoff:
    settling.retry(request.caller, handoff := own(request, id))
    return handoff


@router.post("/handoffs/{int:id}/cancel", auth=ANYONE, response=HandoffOut)
def cancel_handoff(request: Request, id: int) -> Handoff:
    settling.cancel(request.caller, handoff := own(request, id))
    return handoff


def for_each(body: Several, everyone: Any, start: Callable[[Agent], Handoff]) -> dict[str, Any]:
    """One agent that cannot does not stop the others."""
    items = []
    for agent in everyone if body.all else [agents.find(name) for name in body.agents]:
        try:
            items.append(record(start(agent)))
        except Problem as problem:
            items.append(
                {"id": None, "agent": agent.name, "state": "refused", "detail": str(problem)}
            )
    return {"items": items}


@router.post("/sleep", auth=PEOPLE)
def sleep(request: Request, body: Several) -> dict[str, Any]:
    request.caller.audit("sleep", "fleet" if body.all else ", ".join(body.agents)[:128])
    running = agents.everyone().exclude(binding=None).exclude(binding__state__in=["exited", "gone"])
    return for_each(
        body, running, lambda agent: beginning.request(request.caller.name, agent, "sleep")
    )


@router.post("/wake")
def wake(request: Request, body: Several) -> dict[str, Any]:
    asleep = agents.everyone().filter(asleep=True, retired_at=None)
    return for_each(body, asleep, lambda agent: beginning.wake(request.caller, agent, body.runtime))


@router.get("/briefing", auth=ANYONE)
def show_briefing(request: Request, agent: str = "") -> dict[str, Any]:
    composing.refresh(briefed := agents.acted_for(request.caller, agent), PROBE_SECONDS)
    found = composing.Briefing(briefed)
    snapshot = found.snapshot and found.snapshot.pk
    return {"agent": briefed.name, "snapshot": snapshot, "path": found.path, "text": found.text()}


@router.get("/autopilot", auth=PEOPLE, response=AutopilotOut)
def show_autopilot(request: Request, agent: str = "") -> Autopilot:
    return autopilot.policy(agents.find(agent) if agent else None)


@router.post("/autopilot", response=AutopilotOut)
def set_autopilot(request: Request, body: AutopilotIn) -> Autopilot:
    agent = agents.find(body.agent) if body.agent else None
    return autopilot.configure(request.caller, agent, **body.model_dump(exclude={"agent"}))


@router.get("/anchors", auth=PEOPLE)
def list_anchors(request: Request) -> dict[str, Any]:
    return {"items": list(ProjectAnchor.objects.values("repository", "name", "argv"))}


@router.post("/anchors")
def set_anchor(request: Request, body: AnchorIn) -> dict[str, Any]:
    if not (repository := agents.find(body.agent).repository):
        raise Problem("no-repository", f"No worker has read {body.agent}'s repository yet.", 409)
    key: dict[str, Any] = {"repository": repository, "name": body.name}
    if body.argv:
        ProjectAnchor.objects.update_or_create(defaults={"argv": body.argv}, **key)
    else:
        ProjectAnchor.objects.filter(**key).delete()
    request.caller.audit("set anchor", body.name, " ".join(body.argv))
    return key | {"argv": body.argv}
