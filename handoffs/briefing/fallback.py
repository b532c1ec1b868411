"""Keeping a briefing ready on the host, for a hook that no worker answers."""

from fleet.hooks import host_files
from fleet.models import Agent
from fleet.terminal.runtime import Event
from fleet.terminal.transcripts.entries import Kind
from handoffs.briefing import trails
from handoffs.briefing.composing import Briefing, Standby
from handoffs.models import Entry


class Fallback:
    """One agent's file, and what it was composed from. Call it outside any transaction."""

    def __init__(self, agent_name: str) -> None:
        self.name = agent_name
        self.briefing: Briefing | None = None  # with its sections, until `invalidate`
        self.has_news = False
        self.has_new_words = False
        self.seen: dict[str, object] = {}  # of the agent's row
        self.stamp: host_files.Stamp | None = None  # of the file, as we left it

    def take_in(self, entries: list[Entry]) -> None:
        """All that `storing.store` returns for the agent must come here, in order."""
        if any(entry.revised for entry in entries):
            self.briefing = None
        elif isinstance(self.briefing, Standby):
            self.briefing.followed.take_in(entries)
        self.has_news |= bool(entries)
        self.has_new_words |= any(entry.kind in (Kind.PROMPT, Kind.REMARK) for entry in entries)

    def note_changed_task(self) -> None:
        """Many turns end on a question, so this spares the other sections."""
        self.has_news = self.has_new_words = True
        if isinstance(self.briefing, Standby):
            vars(self.briefing).pop("task", None)
        else:
            self.briefing = None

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

        with host_files.fallback_lock(self.name):
            was_purged = host_files.fallback_stamp(self.name) != self.stamp
            if was_purged or changed & {"place", "team"}:
                self.briefing = None
            briefing = self.compose(agent, self.has_new_words or "prompt" in changed)
            leave_for_hooks(briefing)
            self.stamp = host_files.fallback_stamp(self.name)
            briefing.followed.save_if_due()
        # Only now, so that a failure is tried again
        self.briefing, self.seen, self.has_news, self.has_new_words = briefing, seen, False, False

    def compose(self, agent: Agent, has_new_words: bool) -> Briefing:
        """A handoff's own briefing while one carries a snapshot across, and otherwise a rescue."""
        if not self.briefing:
            briefing = Briefing(agent)
            return briefing if briefing.handoff else Standby(agent)
        self.briefing.agent = agent
        if isinstance(self.briefing, Standby):
            self.briefing.renew(has_new_words)
        return self.briefing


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
        host_files.printed_fallback_file(agent.name).unlink(missing_ok=True)
        trails.forget(agent)
    if agent.has_live_pane:
        Fallback(agent.name).write(agent)
