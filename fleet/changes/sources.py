"""Which rows and columns count as a change. The apps above add theirs in `AppConfig.ready`."""

from typing import NamedTuple

from django.db.models import Model

from fleet.models import (
    Agent,
    Alert,
    Binding,
    Episode,
    RecoveryPolicy,
    Send,
    Session,
    Socket,
    Token,
    User,
    Worker,
)

ACCESS = "access"  # nobody is told of it. It ends every stream, so that each is let in anew.


class Source(NamedTuple):
    kind: str
    model: type[Model]
    fields: str = ""  # set off by spaces. A new value in any of them is a change.
    state: str = ""  # the field that a change repeats
    agent: str = "agent"  # the field that says whose it is, if any does
    when_added: bool = True
    when_deleted: bool = False


AGENT_FIELDS = """
    role runtime coordinator is_lead worktree binding session asleep retired_at headline notice
"""

followed = [
    Source("agent", Agent, AGENT_FIELDS, agent="id"),
    Source("pane", Binding, "state ending ended_at", state="state"),
    Source("screen", Binding, "serial capture", when_added=False),
    Source("session", Session, "ended_at context_percent reviewed_by"),
    Source("send", Send, "state reason", state="state"),
    Source("attention", Episode, "detail outlook next_try_at resolved_at", state="kind"),
    Source("alert", Alert, agent=""),
    Source("setting", RecoveryPolicy, "mode fallback fallback_minutes", when_deleted=True),
    Source("setting", Binding, "unprotected", when_added=False),
    Source("worker", Worker, agent="", when_deleted=True),
    Source("socket", Socket, "error", agent="", when_added=False),
    Source(ACCESS, Token, "revoked_at", agent="", when_added=False),
    Source(ACCESS, User, "role is_active", agent="", when_added=False),
    Source(ACCESS, Agent, "coordinator is_lead", agent="", when_added=False),
]


def kinds() -> list[str]:
    return sorted({source.kind for source in followed} - {ACCESS})
