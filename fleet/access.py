"""Who is calling, and the users, tokens and sign-in links that say so."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import Model, QuerySet
from django.urls import reverse

from fleet import clock, teams
from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Binding, Role, SignInLink, Token, User

Row = TypeVar("Row", bound=Model)
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
LINK_SECONDS = 15 * 60
LAST_USE_SECONDS = 60  # how exact "last used" is; it saves a write on most requests


@dataclass(frozen=True)
class Caller:
    name: str
    role: str
    agent: Agent | None = None
    token: Token | None = None

    def audit(self, what: str, subject: object, detail: str = "") -> None:
        AuditEntry.objects.create(who=self.name, what=what, subject=str(subject), detail=detail)

    def as_agent(self) -> Agent:
        if not self.agent:
            detail = f"{self.name} is not an agent. Name one with --agent, or use an agent's token."
            raise Problem("not-an-agent", detail, 403)
        return self.agent

    def may_act_for(self, agent: Agent) -> None:
        if self.agent and self.agent != agent:
            raise Problem("forbidden", "An agent acts only for itself.", 403)

    def may_direct(self, agent: Agent) -> None:
        """A person directs any agent, as far as their role goes. A lead directs its team."""
        if self.agent and not teams.directs(self.agent, agent):
            raise teams.not_directed(self.agent, agent)

    def may_oversee(self, agent: Agent) -> None:
        """As `may_direct`, and every agent oversees itself."""
        if self.agent != agent:
            self.may_direct(agent)

    def overseen(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        """Of rows that have an `agent`, those of the agents that the caller oversees."""
        if not self.agent:
            return rows
        return rows.filter(agent__in=teams.with_team(self.agent))

    @property
    def is_lead(self) -> bool:
        return self.agent is not None and teams.is_leading(self.agent)


def digest(secret: str) -> str:
    # Secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return f"fleet_{secrets.token_urlsafe(32)}"


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        allowed = "up to 64 letters, digits, `-` and `_`"
        raise Problem("bad-name", f"A name is {allowed}, and starts with a letter or digit.")


def mint(holder: User | Agent, binding: Binding | None = None) -> tuple[Token, str]:
    secret = new_secret()
    token = holder.tokens.create(digest=digest(secret), hint=secret[:10], binding=binding)
    return token, secret


def identify(secret: str) -> Caller | None:
    try:
        token = Token.objects.select_related("agent").get(digest=digest(secret), revoked_at=None)
    except Token.DoesNotExist:
        return None
    if token.user and not token.user.is_active:
        return None
    if not token.last_used_at or token.last_used_at < clock.ago(LAST_USE_SECONDS):
        token.change(last_used_at=clock.now())
    return Caller(token.name, token.role, token.agent, token)


def find_user(name: str) -> User:
    user = User.objects.filter(name=name).first()
    if not user:
        raise Problem("no-such-user", f"There is no user {name!r}. See `fleet user list`.", 404)
    return user


@transaction.atomic
def save_user(caller: Caller, name: str, role: str, active: bool = True) -> User:
    """Add a user, change their role, or shut them out."""
    check_name(name)
    if role not in (Role.COORDINATOR, Role.OPERATOR):
        raise Problem("bad-role", "A user is a coordinator or an operator.")
    stays_operator = active and role == Role.OPERATOR
    if name == caller.name and not stays_operator:
        raise Problem("own-access", "Ask another operator to take away your own access.", 409)
    user, _ = User.objects.update_or_create(name=name, defaults={"role": role, "is_active": active})
    caller.audit("save user", name, role if active else "disabled")
    return user


@transaction.atomic
def add_token(caller: Caller, name: str, role: str) -> tuple[Token, str]:
    holder = agent_to_hold(name) if role == Role.AGENT else user_to_hold(caller, name, role)
    caller.audit("add token", name, role)
    return mint(holder)


def agent_to_hold(name: str) -> Agent:
    agent = Agent.objects.filter(name=name, retired_at=None).first()
    if not agent:
        raise Problem("no-such-agent", f"Add the agent first: fleet agent add {name}", 404)
    return agent


def user_to_hold(caller: Caller, name: str, role: str) -> User:
    """A new name makes a new user. A token never changes the role of an old one."""
    user = User.objects.filter(name=name).first()
    if not user:
        return save_user(caller, name, role)
    if user.role != role or not user.is_active:
        detail = f"{name} is not an active {role}. First: fleet user add {name} --role {role}"
        raise Problem("role-differs", detail, 409)
    return user


def revoke(caller: Caller, token: Token) -> None:
    if not token.change({"revoked_at": None}, revoked_at=clock.now()):
        raise Problem("already-revoked", "That token is already revoked.", 409)
    caller.audit("revoke token", token.name, token.hint)


@transaction.atomic
def rotate(caller: Caller, token: Token) -> tuple[Token, str]:
    if token.binding:
        raise Problem("pane-token", "A pane's token is replaced by binding its agent again.", 409)
    revoke(caller, token)
    return add_token(caller, token.name, token.role)


def sign_in_secret(user: User) -> str:
    secret = new_secret()
    SignInLink.objects.create(digest=digest(secret), user=user)
    return secret


def redeem(secret: str) -> User | None:
    links = SignInLink.objects.filter(digest=digest(secret), created_at__gt=clock.ago(LINK_SECONDS))
    link = links.filter(user__is_active=True).first()
    if not link:
        return None
    is_first_use = link.change({"used": False}, used=True)
    return link.user if is_first_use else None


def sign_in_link(caller: Caller, name: str = "") -> str:
    """A one-time link for the caller or, from an operator, for another user."""
    for_another = name not in ("", caller.name)
    if for_another and caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator makes links for others.", 403)
    secret = sign_in_secret(find_user(name or caller.name))
    if for_another:
        caller.audit("sign-in link", name)
    return settings.FLEET_PUBLIC_URL + reverse("sign-in-link", args=[secret])
