"""Who is calling, and the users, tokens and sign-in links that say so."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import TypeVar

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Model, QuerySet
from django.urls import reverse

from fleet import clock
from fleet.access import own_token, revocation, teams
from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Binding, Role, SignInLink, Token, User
from fleet.prepared import prepared

Record = TypeVar("Record", bound=Model)
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
OUR_NAMES = ("fleet", "autopilot", "recovery")  # in the audit log, and on sends
LINK_SECONDS = 15 * 60


@dataclass(frozen=True)
class Caller:
    name: str
    role: str
    agent: Agent | None = None
    token: Token | None = None

    def audit(self, what: str, subject: object, detail: str = "", quote: str = "") -> None:
        """Open the detail with a record's kind and number, as in "send 12", to have it linked."""
        AuditEntry.objects.create(
            who=self.name, what=what, subject=str(subject), detail=detail, quote=quote
        )

    def audit_settings(
        self, what: str, subject: object, old: dict[str, object], new: dict[str, object]
    ) -> None:
        changes = [
            f"{name} from {old[name]} to {new[name]}" for name in new if old[name] != new[name]
        ]
        self.audit(what, subject, ", ".join(changes) or "no setting changed")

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
        if not self.agent or teams.directs(self.agent, agent):
            return
        if not self.agent.is_lead:
            raise Problem("forbidden", "An agent acts only for itself, unless it is a lead.", 403)
        detail = f"{agent} is not in the team of {self.agent}. `fleet agent list` shows who is."
        raise Problem("forbidden", detail, 403)

    def may_oversee(self, agent: Agent) -> None:
        """As `may_direct`, and every agent oversees itself."""
        if self.agent != agent:
            self.may_direct(agent)

    def overseen(self, rows: QuerySet[Record]) -> QuerySet[Record]:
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


@prepared
def tokens_in_use(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("agent", "user").filter(digest=digest, revoked_at=None)


def identify(secret: str) -> Caller | None:
    token = tokens_in_use.first(digest(secret))
    if not token or (token.user and not token.user.is_active):
        return None
    if not token.last_used_at or token.last_used_at < clock.ago(Token.LAST_USE_SECONDS):
        token.change(last_used_at=clock.now())
    return Caller(token.name, token.role, token.agent, token)


def find_user(name: str) -> User:
    user = User.objects.filter(name=name).first()
    if user:
        return user
    twin = spelled_alike(name)
    hint = f"Did you mean {twin.name}?" if twin else "See `fleet user list`."
    raise Problem("no-such-user", f"There is no user {name!r}. {hint}", 404)


def spelled_alike(name: str) -> User | None:
    return User.objects.filter(name__iexact=name).first()


def check_role(role: str) -> None:
    if role not in (Role.COORDINATOR, Role.OPERATOR):
        raise Problem("bad-role", "A user is a coordinator or an operator.")


@transaction.atomic
def add_user(caller: Caller, name: str, role: str) -> User:
    check_name(name)
    if name.lower() in OUR_NAMES:
        detail = f"The service signs its own acts as {name.lower()}. Pick another name."
        raise Problem("name-taken", detail, 409)
    check_role(role)
    if twin := spelled_alike(name):
        raise Problem("name-taken", f"There is a user {twin.name} already.", 409)
    caller.audit("add user", name, role)
    return User.objects.create(name=name, role=role)


@transaction.atomic
def change_user(
    caller: Caller, user: User, role: str | None = None, active: bool | None = None
) -> User:
    """What is not given stays as it is."""
    role = role or user.role
    active = user.is_active if active is None else active
    check_role(role)
    stays_operator = active and role == Role.OPERATOR
    if user.name == caller.name and not stays_operator:
        raise Problem("own-access", "Ask another operator to take away your own access.", 409)
    is_lowered = user.is_operator and role != Role.OPERATOR
    if role != user.role:
        caller.audit("change user", user.name, f"from {user.role} to {role}")
    if active != user.is_active:
        caller.audit("enable user" if active else "disable user", user.name)
        # On enabling too, since version 0.1 only suspended its credentials.
        user.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
        SignInLink.objects.filter(user=user).update(used=True)
        for session in Session.objects.filter(expire_date__gt=clock.now()):
            if session.get_decoded().get(auth.SESSION_KEY) == str(user.pk):
                session.delete()
    user.role = role
    user.is_active = active
    user.save(update_fields=["role", "is_active"])
    if is_lowered or not active:
        revocation.cancel_sends(user, Role.OPERATOR)
    return user


@transaction.atomic
def add_token(caller: Caller, name: str, role: str) -> tuple[Token, str]:
    """A new name makes a new user. A token never changes the role of an old one."""
    holder: User | Agent | None
    if role == Role.AGENT:
        holder = Agent.objects.filter(name=name, retired_at=None).first()
        if not holder:
            raise Problem("no-such-agent", f"Add the agent first: fleet agent add {name}", 404)
    else:
        holder = User.objects.filter(name=name).first() or add_user(caller, name, role)
        if holder.role != role or not holder.is_active:
            detail = f"{name} is not an active {role}. First: fleet user add {name} --role {role}"
            raise Problem("role-differs", detail, 409)
    caller.audit("add token", name, role)
    return mint(holder)


@transaction.atomic
def revoke(caller: Caller, token: Token) -> None:
    if not token.change({"revoked_at": None}, revoked_at=clock.now()):
        raise Problem("already-revoked", "That token is already revoked.", 409)
    caller.audit("revoke token", token.name, token.hint)
    revocation.cancel_sends(token.holder)


@transaction.atomic
def rotate(caller: Caller, token: Token) -> tuple[Token, str]:
    if token.binding:
        raise Problem("pane-token", "A pane's token is replaced by binding its agent again.", 409)
    revoke(caller, token)
    replacement, secret = add_token(caller, token.name, token.role)
    if is_the_hosts_own(token):
        own_token.write(secret)
    return replacement, secret


def is_the_hosts_own(token: Token) -> bool:
    return token.digest == digest(own_token.read())


def sign_in_secret(user: User) -> str:
    secret = new_secret()
    SignInLink.objects.create(digest=digest(secret), user=user)
    return secret


def usable_link(secret: str) -> SignInLink | None:
    links = SignInLink.objects.filter(digest=digest(secret), created_at__gt=clock.ago(LINK_SECONDS))
    return links.filter(user__is_active=True, used=False).first()


def sign_in_link(caller: Caller, name: str = "") -> str:
    """A one-time link for the caller or, from an operator, for another user."""
    for_another = name not in ("", caller.name)
    if for_another and caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator makes links for others.", 403)
    secret = sign_in_secret(find_user(name or caller.name))
    if for_another:
        caller.audit("sign-in link", name)
    return settings.FLEET_PUBLIC_URL + reverse("sign-in-link", args=[secret])
