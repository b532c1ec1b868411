from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema
from pydantic import BaseModel

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo.staging import Staged
from fleet.web.api import AGENTS, ANYONE, OPERATORS, PEOPLE, Effect, Listing, Name, Page, Request
from fleet.web.declaring import AgentName, Argv, InQuery, Offer, Whose, command, operation, tool
from handoffs.briefing import composing, receipts
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning, policies, prompts, settling, snapshot_request, verify
from handoffs.formats import checks
from handoffs.formats.checks import Remark
from handoffs.models import Autopilot, Finding, Handoff, ProjectAnchor
from handoffs.snapshots import project_anchors
from handoffs.snapshots.operations import (
    DOCUMENT_BODY,
    Action,
    FindingOut,
    Form,
    SnapshotRemark,
    posted,
)

SUMMARY = "id agent action state reason detail next"
Several = Annotated[list[AgentName], Field(max_length=1000)]
All = Annotated[bool, "The whole fleet"]

PROBE_SECONDS = 3
OLDEST_SECONDS = 10**9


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
        return snapshot_request.text(handoff)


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
    text: str = Field(alias="when_asked")


class AutopilotOut(Schema):
    mode: str
    threshold: int
    threshold_tokens: int | None = Field(description="If set, `threshold` is not in force")
    sooner_at_tokens: int | None = Field(description="If set, it acts there at the latest")
    action: str
    form: str
    paused: str


class AnchorOut(Schema):
    repository: str
    name: str
    argv: list[str]


class AnchorSet(AnchorOut, Effect):
    pass


@command(
    "handoff begin",
    "As an agent: begin a handoff, and learn the path and the nonce.",
    without="agent runtime",
)
@command(
    "handoff request AGENT", "Ask an agent for a snapshot, then run the cycle.", fields=SUMMARY
)
@tool(
    "begin_handoff",
    "Begin your handoff, only when the user or a [fleet] message asks for one. Your context is "
    "then compacted or ended. Follow the `instructions` that this returns.",
    without="agent runtime",
)
@tool("request_handoff AGENT", without="runtime", for_leads=True)
@operation("POST /handoffs", ANYONE, Begun, 201)
def begin_handoff(
    caller: Caller,
    action: Action = "compact",
    form: Form = "standard",
    agent: Annotated[AgentName, "For a person or a lead who requests the handoff"] = "",
    runtime: Annotated[Name, "The runtime to restart under; operators only"] = "",
) -> Handoff:
    """An agent begins its own; a person or its lead requests one. Returns `id`, `path` and `nonce`."""
    return beginning.request_as(caller, agents.overseen_by(caller, agent), action, form, runtime)


@command(
    "handoff list",
    columns="id agent action state reason created_at",
    empty="No handoffs. Try `fleet handoff request NAME`.",
    limit=50,
)
@operation("GET /handoffs", ANYONE, Page[HandoffOut])
def list_handoffs(
    caller: Caller, agent: Whose = "", state: Annotated[str, "Such as held or failed"] = ""
) -> QuerySet[Handoff]:
    """List the latest handoffs."""
    rows = Handoff.objects.select_related("agent").order_by("-pk")
    if agent or caller.agent:
        rows = rows.filter(agent=agents.overseen_by(caller, agent))
    if state and state.lower() not in Handoff.State.values:
        detail = f"A handoff's state is one of: {', '.join(Handoff.State.values)}."
        raise Problem("bad-request", detail)
    return rows.filter(state=state.lower()) if state else rows


@command("handoff show ID", fields=SUMMARY)
@operation("GET /handoffs/{id}", ANYONE, HandoffWithHistory)
def show_handoff(caller: Caller, id: int) -> Handoff:
    """Show a handoff's state, and every move that it has made."""
    handoff = get_object_or_404(Handoff, pk=id)
    caller.may_oversee(handoff.agent)
    return handoff


@command("handoff instructions", says="{instructions}")
@operation("GET /handoff-instructions", AGENTS, Begun)
def show_instructions(caller: Caller) -> Handoff:
    """As an agent: read the request for your snapshot, if no hook has brought it."""
    handoff = Handoff.live(caller.as_agent())
    if not handoff or handoff.stage != Handoff.State.REQUESTED:
        detail = "No handoff waits for your snapshot. `fleet handoff begin` begins one."
        raise Problem("not-awaiting-snapshot", detail, 409)
    return handoff


@tool("submit_handoff", without="path age missing")
@operation("POST /handoffs/{id}/snapshot", AGENTS, Submitted, openapi=DOCUMENT_BODY)
def submit_snapshot(
    request: Request,
    id: int,
    path: InQuery[str] = "",
    age: InQuery[float] = 0,
    missing: InQuery[bool] = False,
) -> Handoff:
    """`fleet handoff commit` adds the file's `path` and `age`. Otherwise the nonce stands in."""
    handoff = get_object_or_404(Handoff, pk=id)
    request.caller.may_act_for(handoff.agent)
    content, _ = posted(request)
    plausible_age = min(age, OLDEST_SECONDS) if age > 0 else 0
    verify.submit_posted(handoff, None if missing else Staged(content, plausible_age), path)
    return handoff


@command("handoff retry ID", fields=SUMMARY)
@operation("POST /handoffs/{id}/retry", ANYONE, HandoffOut)
def retry_handoff(caller: Caller, id: int) -> Handoff:
    """Try a held handoff's step again."""
    handoff = get_object_or_404(Handoff, pk=id)
    settling.retry(caller, handoff)
    return handoff


@command("handoff cancel ID", fields=SUMMARY)
@operation("POST /handoffs/{id}/cancel", ANYONE, HandoffOut)
def cancel_handoff(caller: Caller, id: int) -> Handoff:
    """End a handoff, or dismiss one that has failed. Its snapshot stays in the archive."""
    handoff = get_object_or_404(Handoff, pk=id)
    settling.cancel(caller, handoff)
    return handoff


def for_each(
    names: list[str], everyone: Iterable[Agent] | None, start: Callable[[Agent], Handoff]
) -> dict[str, Any]:
    """One agent that cannot does not stop the others."""
    items = []
    for agent in [agents.find(name) for name in names] if everyone is None else everyone:
        try:
            items.append(HandoffOut.from_orm(start(agent)).model_dump())
        except Problem as problem:
            items.append(NotBegun(agent=agent.name, detail=problem.detail).model_dump())
    return {"items": items}


@command(
    "sleep [AGENTS...]",
    columns="id agent state detail next",
    empty="Nothing changed. No agent is running in a pane.",
    without="runtime",
)
@operation("POST /sleep", PEOPLE, SeveralOut)
def sleep(
    caller: Caller, agents: Several = [], all: All = False, runtime: Name = ""
) -> dict[str, Any]:
    """Have agents write a snapshot, and then end their processes."""
    # `runtime` is in the released route, and is not read: a wake chooses one.
    everyone = beginning.running_agents() if all else None
    return for_each(agents, everyone, partial(beginning.put_to_sleep, caller))


@command(
    "wake [AGENTS...]",
    columns="id agent state detail next",
    empty="Nothing changed. No agent is asleep.",
)
@operation("POST /wake", OPERATORS, SeveralOut)
def wake(
    caller: Caller,
    agents: Several = [],
    all: All = False,
    runtime: Annotated[Name, "To wake under"] = "",
) -> dict[str, Any]:
    """Start sleeping agents again, each with its briefing."""
    everyone = beginning.sleeping_agents() if all else None
    return for_each(agents, everyone, partial(beginning.wake, caller, runtime=runtime))


@command("brief", says="{text}")
@tool(
    "read_briefing",
    "Your briefing: what changed, your directives, your last snapshot and your open work.",
    says="{text}",
)
@operation("GET /briefing", ANYONE, BriefingOut)
def show_briefing(caller: Caller, agent: Whose = "") -> Briefing:
    """Show a briefing. Reading it consumes nothing."""
    briefed = agents.overseen_by(caller, agent)
    composing.refresh(briefed, PROBE_SECONDS)
    briefing = Briefing(briefed)
    if caller.agent == briefed:
        receipts.record_if_first(briefing, receipts.Way.COMMAND, briefing.when_asked)
    return briefing


@operation("GET /autopilot", PEOPLE, AutopilotOut)
def show_autopilot(agent: AgentName = "") -> Autopilot:
    return policies.policy(agents.find(agent) if agent else None)


@command("autopilot [MODE]", without="threshold threshold_tokens")
@operation("POST /autopilot", OPERATORS, AutopilotOut)
def set_autopilot(
    caller: Caller,
    agent: Annotated[AgentName, "The whole fleet by default"] = "",
    mode: Annotated[Name | None, Offer(("off", "advise", "handoff", "inherit"))] = None,
    threshold: Annotated[int | None, "A percentage of the window"] = None,
    threshold_tokens: Annotated[int | None, "In place of `threshold`"] = None,
    action: Annotated[Action | None, "`compact` until you set it"] = None,
    form: Annotated[Form | None, "`standard` until you set it"] = None,
) -> Autopilot:
    """Set what happens as a context fills up. What is left out stays as it is."""
    whose = agents.find(agent) if agent else None
    return policies.configure(caller, whose, mode, threshold, action, form, threshold_tokens)


@command("anchor list")
@operation("GET /anchors", PEOPLE, Listing[AnchorOut])
def list_anchors() -> QuerySet[ProjectAnchor]:
    """List the project anchors."""
    return ProjectAnchor.objects.order_by("repository", "name")


@command(
    "anchor set AGENT NAME",
    "Probe a fact of a repository with the command after `--`. With none, stop probing it.",
)
@operation("POST /anchors", OPERATORS, AnchorSet)
def set_anchor(
    caller: Caller,
    agent: Annotated[AgentName, "Any agent of the repository"],
    name: Annotated[Name, Field(min_length=1)],
    argv: Annotated[Argv, "Empty removes the anchor"] = [],
) -> AnchorSet:
    worker = agents.find(agent)
    before = ProjectAnchor.objects.filter(repository=worker.repository, name=name).first()
    anchor = project_anchors.set_anchor(caller, worker, name, argv)
    return AnchorSet.of(anchor, argv != (before.argv if before else []))
