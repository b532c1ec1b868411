"""Keeping a briefing ready on the host, for a hook that no worker answers."""

from fleet.hooks import host_files
from fleet.models import Agent
from fleet.terminal.runtime import Event
from handoffs.briefing import history, hook_prompts, rescue
from handoffs.briefing.composing import Briefing, Standby
from handoffs.briefing.history import History
from handoffs.models import Entry


class Fallback:
    """One agent's file, and what it was composed from. Call it outside any transaction."""

    def __init__(self, agent_name: str) -> None:
        self.name = agent_name
        self.briefing: Briefing | None = None  # with its sections, until `invalidate`
        self.history: History | None = None  # which outlasts that
        self.has_news = False
        self.late_session: int | None = None  # the earliest that got entries after its end
        self.seen: dict[str, object] = {}  # of the agent's row
        self.stamp: host_files.Stamp | None = None  # of the file, as we left it

    def take_in(self, agent: Agent, entries: list[Entry]) -> None:
        """All that `storing.store` returns for the agent must come here, in order."""
        for entry in entries:
            if agent.session_id and entry.session_id < agent.session_id:
                self.late_session = min(entry.session_id, self.late_session or entry.session_id)
            if self.history and (entry.revised or entry.session_id != self.history.session):
                self.history = None
        if self.history:
            self.history.take_in(entries)
        self.has_news |= bool(entries)

    def invalidate(self) -> None:
        """Something other than its transcript and its own row may have changed."""
        self.briefing = None

    def write(self, agent: Agent) -> None:
        seen: dict[str, object] = {
            "place": (agent.session_id, agent.runtime, agent.worktree),
            "team": agent.is_lead and agent.turn_ended_at,  # whose states change unannounced
            "prompt": agent.prompted_at,
            "other": (list(agent.background), agent.briefing_owed),
        }
        changed = {name for name in seen if seen[name] != self.seen.get(name)}
        if agent.is_manual or (self.briefing and not changed and not self.has_news):
            return
        if self.late_session:
            rescue.take_in_late_entries(agent, self.late_session)
            self.late_session = None

        with host_files.fallback_lock(self.name):
            if (
                "place" in changed or host_files.fallback_stamp(self.name) != self.stamp
            ):  # as by a purge
                self.briefing = self.history = None
            if "team" in changed:
                self.briefing = None
            if self.history and "prompt" in changed:
                self.history.listen()
            briefing = self.compose(agent)
            leave_for_hooks(briefing)
            self.stamp = host_files.fallback_stamp(self.name)
        self.briefing, self.seen, self.has_news = briefing, seen, False  # a failure is tried again
        if self.history:
            hook_prompts.forget_written(self.history)

    def compose(self, agent: Agent) -> Briefing:
        """A handoff's own briefing while one carries a snapshot across, and otherwise a rescue."""
        briefing = self.briefing
        if not briefing:
            briefing = Briefing(agent)
            if not briefing.handoff:
                briefing = Standby(agent)
        if not isinstance(briefing, Standby):
            briefing.agent = agent
            return briefing
        if agent.session_id and not (self.briefing and self.history):
            snapshot = history.last_snapshot(agent, agent.session_id)
            if not self.history or self.history.snapshot != snapshot:
                self.history = History(agent, agent.session_id, snapshot)
        briefing.renew(agent, self.history)
        return briefing


def leave_for_hooks(briefing: Briefing) -> None:
    """Hold the file's lock. It is due if a hook may not itself have seen the context end."""
    agent, session = briefing.agent, briefing.agent.session
    if agent.terminal.briefs_on == Event.START:
        is_due = briefing.handoff is not None
    else:
        is_new = session is not None and session.cause != "start" and not session.prompts
        is_due = is_new or agent.briefing_owed
    host_files.write_fallback(agent.name, briefing.parts(), is_due)


def discard(agent: Agent) -> None:
    """After a purge. Whoever holds the words in memory sees that the file is no longer theirs."""
    with host_files.fallback_lock(agent.name):
        host_files.fallback_file(agent.name).unlink(missing_ok=True)
    if agent.has_live_pane:
        Fallback(agent.name).write(agent)
