from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from fleet import access
from fleet.access import Caller, audit
from fleet.models import Role, Token, User
from fleet.web.api import ANYONE, OPERATORS, PEOPLE, Effect, Name, Page, Paging, page_of
from fleet.web.declaring import Offer, command, operation
from fleet.web.openapi import SHOWN_ONCE_NOTE

USER_ROLES = Offer((Role.COORDINATOR, Role.OPERATOR))


class WhoAmI(Schema):
    name: str
    role: str
    runtime: str | None = None
    worktree: str | None = None
    repository: str | None = None
    coordinator: str | None = None
    is_lead: bool = False
    session: int | None = None


class UserOut(Schema):
    name: str
    role: str
    is_active: bool
    last_login: datetime | None


class UserChanged(UserOut, Effect):
    pass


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


class LinkOut(Schema):
    link: str | None = Field(description=SHOWN_ONCE_NOTE)


class AuditOut(Schema):
    created_at: datetime
    who: str
    what: str
    subject: str
    detail: str
    text: str = Field(description="The words of the send, directive, dialog or command.")


def shown_once(token: Token, secret: str, is_new_user: bool = False) -> NewToken:
    return NewToken(
        id=token.pk, name=token.name, role=token.role, token=secret, is_new_user=is_new_user
    )


def changed_user(caller: Caller, name: str, role: str | None, active: bool | None) -> UserChanged:
    user = access.find_user(name)
    before = (user.role, user.is_active)
    access.change_user(caller, user, role, active)
    return UserChanged.of(user, before != (user.role, user.is_active))


@command("whoami")
@operation("GET /whoami", ANYONE, WhoAmI)
def whoami(caller: Caller) -> dict[str, Any]:
    """Say whom the server takes you for."""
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


@command("login [USER]", "Print a new one-time sign-in link.")
@operation("POST /sign-in-links", PEOPLE, LinkOut)
def add_sign_in_link(
    caller: Caller, user: Annotated[Name, "Someone else, if you are an operator"] = ""
) -> LinkOut:
    """Make a one-time sign-in link."""
    return LinkOut(link=access.sign_in_link(caller, user))


@command("user list", columns="name role is_active last_login", empty="No users.")
@operation("GET /users", OPERATORS, Page[UserOut])
def list_users() -> QuerySet[User]:
    """List users."""
    return User.objects.order_by("name")


@command("user add NAME", says="{name} has the role {role}.", without="active")
@operation("POST /users", OPERATORS, UserChanged)
def save_user(
    caller: Caller, name: Name, role: Annotated[Role, USER_ROLES], active: bool = True
) -> UserChanged:
    """Add a user. `fleet login NAME` then gives them a link."""
    if active and not User.objects.filter(name=name).exists():
        return UserChanged.of(access.add_user(caller, name, role), changed=True)
    return changed_user(caller, name, role if active else None, active)


@command(
    "user role NAME ROLE",
    "Change a user's role.",
    says="{name} has the role {role}.",
    without="active",
)
@command(
    "user disable NAME",
    "Shut a user out: their tokens, sign-in links and browser sessions end for good.",
    says="{name} is shut out, and whatever they had queued is cancelled.",
    fixed={"active": False, "role": None},
)
@command(
    "user enable NAME",
    "Let a disabled user sign in again, with their password or a new link.",
    says="{name} may sign in.",
    fixed={"active": True, "role": None},
)
@operation("POST /users/{name}", OPERATORS, UserChanged)
def change_user(
    caller: Caller,
    name: str,
    role: Annotated[Role | None, USER_ROLES] = None,
    active: bool | None = None,
) -> UserChanged:
    """Change what is given, of a user who exists."""
    return changed_user(caller, name, role, active)


@command("token list", columns="id name role hint last_used_at revoked_at", empty="No tokens.")
@operation("GET /tokens", OPERATORS, Page[TokenOut])
def list_tokens() -> QuerySet[Token]:
    """List tokens, with their last use."""
    return Token.objects.select_related("user", "agent").order_by("-pk")


@command("token add NAME")
@operation("POST /tokens", OPERATORS, NewToken, 201)
def add_token(caller: Caller, name: Name, role: Role) -> NewToken:
    """Make a token, and its user if need be. It is shown once."""
    is_new_user = role != Role.AGENT and not User.objects.filter(name=name).exists()
    return shown_once(*access.add_token(caller, name, role), is_new_user)


@command("token rotate ID")
@operation("POST /tokens/{id}/rotate", OPERATORS, NewToken, 201)
def rotate_token(caller: Caller, id: int) -> NewToken:
    """Revoke a token, and show its replacement."""
    return shown_once(*access.rotate(caller, get_object_or_404(Token, pk=id)))


@command("token revoke ID", fields="id name revoked_at")
@operation("POST /tokens/{id}/revoke", OPERATORS, TokenOut)
def revoke_token(caller: Caller, id: int) -> Token:
    """End a token, and cancel what its holder queued while it was in use."""
    token = get_object_or_404(Token, pk=id)
    access.revoke(caller, token)
    return token


@command("audit", columns="created_at who what subject detail text", empty="No entries.", limit=50)
@operation("GET /audit", PEOPLE, Page[AuditOut])
def list_audit(
    paging: Paging,
    who: Annotated[str, "Only what this user or agent did"] = "",
    what: Annotated[str, "Only this act, such as `send`"] = "",
    subject: Annotated[str, "Only what was done to this agent or user"] = "",
) -> dict[str, Any]:
    """Show the latest entries of the audit log."""
    page = page_of(audit.entries(who, what, subject), paging)
    return page | {"items": audit.lines(page["items"])}
