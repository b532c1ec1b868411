from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from fleet import access, audit, health
from fleet.api.base import ANYONE, PEOPLE, Listing, Name, Page, Paged, Request, page_of
from fleet.api.openapi import SHOWN_ONCE_NOTE
from fleet.diagnosis import Topic, Verdict
from fleet.inputs import Input
from fleet.models import Alert, Role, Token, User

router = Router()


class WhoAmI(Schema):
    name: str
    role: str
    runtime: str | None = None
    worktree: str | None = None
    repository: str | None = None
    coordinator: str | None = None
    is_lead: bool = False
    session: int | None = None


class Holder(Input):
    name: Name
    role: Role


class UserIn(Holder):
    active: bool = True


class UserChange(Input):
    role: Role | None = None
    active: bool | None = None


class UserOut(Schema):
    name: str
    role: str
    is_active: bool
    last_login: datetime | None


class TokenOut(Schema):
    id: int
    name: str
    role: str
    hint: str
    created_at: datetime
    last_used_at: datetime | None
    revoked_at: datetime | None


class NewToken(Schema):
    id: int
    name: str
    role: str
    token: str | None = Field(description=SHOWN_ONCE_NOTE)
    is_new_user: bool = False


class LinkIn(Input):
    user: Name = ""


class LinkOut(Schema):
    link: str | None = Field(description=SHOWN_ONCE_NOTE)


class AuditOut(Schema):
    created_at: datetime
    who: str
    what: str
    subject: str
    detail: str
    text: str = Field(description="The words of the send, directive, dialog or command.")


class AlertOut(Schema):
    id: int
    created_at: datetime
    message: str
    url: str


class AgentFindingOut(Schema):
    topic: Topic
    verdict: Verdict
    problem: str
    evidence: str
    mend: str


class CheckOut(Schema):
    subject: str
    ok: bool = Field(description="True only on evidence. `verdict` tells unproven from failed.")
    problem: str
    mend: str
    verdict: Verdict
    findings: list[AgentFindingOut]


def shown_once(token: Token, secret: str, is_new_user: bool = False) -> Status[NewToken]:
    made = NewToken(
        id=token.pk, name=token.name, role=token.role, token=secret, is_new_user=is_new_user
    )
    return Status(201, made)


@router.get("/whoami", auth=ANYONE, response=WhoAmI)
def whoami(request: Request) -> dict[str, Any]:
    caller = request.caller
    identity = {"name": caller.name, "role": caller.role}
    agent = caller.agent
    if not agent:
        return identity
    return {
        **identity,
        "runtime": agent.runtime,
        "worktree": agent.worktree,
        "repository": agent.repository,
        "coordinator": agent.coordinator,
        "is_lead": caller.is_lead,
        "session": agent.session_id,
    }


@router.post("/sign-in-links", auth=PEOPLE, response=LinkOut)
def add_sign_in_link(request: Request, body: LinkIn) -> dict[str, str]:
    return {"link": access.sign_in_link(request.caller, body.user)}


@router.get("/users", response=Page[UserOut])
def list_users(request: Request, paging: Paged) -> dict[str, Any]:
    return page_of(User.objects.order_by("name"), paging)


@router.post("/users", response=UserOut)
def save_user(request: Request, body: UserIn) -> User:
    return access.save_user(request.caller, body.name, body.role, body.active)


@router.post("/users/{name}", response=UserOut)
def change_user(request: Request, name: str, body: UserChange) -> User:
    """Change what is given, of a user who exists."""
    return access.change_user(request.caller, access.find_user(name), body.role, body.active)


@router.get("/tokens", response=Page[TokenOut])
def list_tokens(request: Request, paging: Paged) -> dict[str, Any]:
    return page_of(Token.objects.select_related("user", "agent").order_by("-pk"), paging)


@router.post("/tokens", response={201: NewToken})
def add_token(request: Request, body: Holder) -> Status[NewToken]:
    is_new_user = body.role != Role.AGENT and not User.objects.filter(name=body.name).exists()
    token, secret = access.add_token(request.caller, body.name, body.role)
    return shown_once(token, secret, is_new_user)


@router.post("/tokens/{int:id}/rotate", response={201: NewToken})
def rotate_token(request: Request, id: int) -> Status[NewToken]:
    token, secret = access.rotate(request.caller, get_object_or_404(Token, pk=id))
    return shown_once(token, secret)


@router.post("/tokens/{int:id}/revoke", response=TokenOut)
def revoke_token(request: Request, id: int) -> Token:
    token = get_object_or_404(Token, pk=id)
    access.revoke(request.caller, token)
    return token


@router.get("/audit", auth=PEOPLE, response=Page[AuditOut])
def list_audit(
    request: Request, paging: Paged, who: str = "", what: str = "", subject: str = ""
) -> dict[str, Any]:
    page = page_of(audit.entries(who, what, subject), paging)
    return page | {"items": audit.lines(page["items"])}


@router.get("/alerts", auth=PEOPLE, response=Page[AlertOut])
def list_alerts(request: Request, paging: Paged) -> dict[str, Any]:
    return page_of(Alert.objects.order_by("-pk"), paging)


@router.get("/doctor", auth=PEOPLE, response=Listing[CheckOut])
def doctor(request: Request) -> dict[str, Any]:
    return {"items": list(health.examine())}
