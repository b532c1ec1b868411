"""Which rows and columns the database's triggers follow. Models are named by their labels."""

from typing import NamedTuple

ACCESS = "access"  # nobody is told of it. It ends every stream, so that each is let in anew.


class Source(NamedTuple):
    """Of lines in the log of changes."""

    kind: str
    model: str
    fields: str = ""  # set off by spaces. A new value in any of them is a change.
    state: str = ""  # the field that a change repeats
    agent: str = "agent"  # the field that says whose it is, if any does
    when_added: bool = True
    when_deleted: bool = False


class Fact(NamedTuple):
    """Of revisions. Its name is that of the attribute of `AgentState` that a write outdates."""

    name: str
    model: str
    ignored: str = ""  # fields that only the owner writes, or that it never reads
    whose: str = "id = {row}.agent_id"  # picks the agents that it is about


AGENT_FIELDS = (
    "role runtime coordinator is_lead worktree binding session asleep retired_at headline"
)
MOVES = "state stage reason dismissed"

FOLLOWED = [
    Source("agent", "fleet.Agent", AGENT_FIELDS, agent="id"),
    Source("pane", "fleet.Binding", "state ending ended_at", state="state"),
    Source("screen", "fleet.Binding", "serial capture", when_added=False),
    Source("session", "fleet.Session", "ended_at context_percent reviewed_by"),
    Source("turn", "fleet.Turn", "ended_at answer", state="ending"),
    Source("send", "fleet.Send", "state reason", state="state"),
    Source("attention", "fleet.Episode", "detail outlook next_try_at resolved_at", state="kind"),
    Source("alert", "fleet.Alert", agent=""),
    Source("quota", "fleet.QuotaWindow", "used_percent resets_at is_current", agent=""),
    Source("worker", "fleet.Worker", agent="", when_deleted=True),
    Source("socket", "fleet.Socket", "error", agent="", when_added=False),
    Source("task", "handoffs.Task", "state title agent is_current position", state="state"),
    Source("task", "handoffs.Stint", "ended_at", when_added=False),
    Source("handoff", "handoffs.Handoff", MOVES, state="state"),
    Source("transfer", "handoffs.Transfer", MOVES, state="state", agent="giver"),
    Source("transfer", "handoffs.Transfer", MOVES, state="state", agent="taker"),
    Source("ask", "handoffs.Ask", "state reason", state="state"),
    Source("snapshot", "handoffs.Snapshot", "state", state="state"),
    Source("commit", "handoffs.Commit"),
    Source("transcript", "handoffs.Transcript", "offset", when_added=False),
    Source("question", "handoffs.Question", "is_open"),
    Source("note", "handoffs.Note", "given_at"),
    Source(
        "setting",
        "fleet.RecoveryPolicy",
        "mode fallback fallback_runtime fallback_minutes",
        when_deleted=True,
    ),
    Source("setting", "fleet.Binding", "unprotected", when_added=False),
    Source("setting", "handoffs.Autopilot", "changed_at paused"),
    Source("setting", "handoffs.Directive", "tag retired_at"),
    Source("setting", "handoffs.Gate", "unlocked", agent="", when_added=False),
    Source("setting", "handoffs.GateCopy"),
    Source(ACCESS, "fleet.Token", "revoked_at", agent="", when_added=False),
    Source(ACCESS, "fleet.User", "role is_active", agent="", when_added=False),
    Source(ACCESS, "fleet.Agent", "coordinator is_lead", agent="", when_added=False),
]

ACTIVITY = "event_at prompted_at worked_at turn_ended_at followed_at"
SCREEN = "fingerprint serial capture watched_until stirred_at"
BOOKMARK = "offset seal memory skipped conversation subagent folder"
OWN_OR_SHARED = "id = coalesce({row}.agent_id, id) AND retired_at IS NULL"
BOUND_BY = """(
    fleet_agent.id = {row}.agent_id OR {row}.agent_id IS NULL
    AND {row}.repository IN ('', fleet_agent.repository) AND fleet_agent.retired_at IS NULL
)"""
OF_ITS_DIRECTIVE = f"""EXISTS (
    SELECT 1 FROM handoffs_directive directive
    WHERE directive.id = {{row}}.directive_id AND {BOUND_BY.format(row="directive")}
)"""
OF_ITS_SNAPSHOT = "id IN (SELECT agent_id FROM handoffs_snapshot WHERE id = {row}.snapshot_id)"
OF_ITS_NOTE = "id IN (SELECT agent_id FROM handoffs_note WHERE send_id = {row}.id)"
OF_ITS_ACCOUNT = "account_id = {row}.account_id AND retired_at IS NULL"
MAY_TAKE_IT = """{row}.requested_by <> '' AND retired_at IS NULL
    AND (id = {row}.queued_for_id OR repository = {row}.repository)"""
EVERYONE = "retired_at IS NULL"

REVISED = [
    Fact("agent", "fleet.Agent", f"owner {ACTIVITY}", whose="id = {row}.id"),
    Fact("agent", "fleet.Session", "prompts own_prompts context_percent context_tokens"),
    Fact("pane", "fleet.Binding", f"heard last_event {SCREEN}"),
    Fact("sends", "fleet.Send"),
    Fact("episodes", "fleet.Episode"),
    Fact("masker", "fleet.PurgedSecret", whose=EVERYONE),
    Fact("unsaved_windows", "fleet.QuotaWindow", "changed_at", whose=OF_ITS_ACCOUNT),
    Fact("task", "handoffs.Task"),
    Fact("has_queue", "handoffs.Task", whose=MAY_TAKE_IT),
    Fact("task", "handoffs.Transfer", whose="id = {row}.giver_id"),
    Fact("stint", "handoffs.Stint", "read_at changes commits notes outline"),
    Fact("handoff", "handoffs.Handoff"),
    Fact("early_snapshot", "handoffs.EarlySnapshot"),
    Fact("transfers", "handoffs.Transfer", whose="id IN ({row}.giver_id, {row}.taker_id)"),
    Fact("asks", "handoffs.Ask"),
    Fact("notes", "handoffs.Note"),
    Fact("gates", "handoffs.Gate", "unlocked", whose=OF_ITS_DIRECTIVE),
    Fact("gates", "handoffs.Directive", whose=BOUND_BY),
    Fact("autopilot", "handoffs.Autopilot", whose=OWN_OR_SHARED),
    Fact("transcripts", "handoffs.Transcript", BOOKMARK),
    Fact("pauses", "handoffs.TranscriptPause", whose=OWN_OR_SHARED),
    Fact("atlas", "adepts.Use"),
    Fact("visits", "handoffs.DomainVisit"),
    Fact("visits", "handoffs.Task"),
    # No event is decided from these, but the fallback briefing holds them.
    Fact("briefing", "handoffs.Directive", whose=BOUND_BY),
    Fact("briefing", "handoffs.Gate", whose=OF_ITS_DIRECTIVE),
    Fact("briefing", "handoffs.Snapshot"),
    Fact("briefing", "handoffs.Finding", whose=OF_ITS_SNAPSHOT),
    Fact("briefing", "handoffs.Ask", whose="id = {row}.lead_id"),
    Fact("briefing", "fleet.Send", whose=OF_ITS_NOTE),
    Fact("briefing", "fleet.User", "password last_login", whose=EVERYONE),
    Fact("briefing", "handoffs.DomainVisit", "was_told was_asked"),
    Fact("briefing", "handoffs.Todo"),
    Fact("briefing", "handoffs.StateValue"),
    Fact("briefing", "handoffs.Question"),
]


def kinds() -> list[str]:
    return sorted({source.kind for source in FOLLOWED} - {ACCESS})
