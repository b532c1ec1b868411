"""Learning from hooks which files an agent writes. This touches only the database."""

from datetime import datetime
from operator import attrgetter

from django.db.models import Q, Subquery

from fleet import clock
from fleet.hooks.reports import HookEvent
from fleet.models import Agent
from fleet.terminal.runtime import Event
from handoffs.models import Transcript

WATCH_SECONDS = 3600  # at most, and at least half of it, after the last hook or the last new line
LONGEST_PATH_BYTES = 2000  # what PostgreSQL can index


def note_file(agent: Agent, event: HookEvent, in_use: list[Transcript]) -> None:
    """Nearly every hook names the file that the last one did, and changes nothing."""
    path = event.transcript_path
    if event.event == Event.TOOL or not path.startswith("/"):
        return
    if len(path.encode()) > LONGEST_PATH_BYTES:
        return
    named = [each for each in in_use if each.named_at]
    current = max(named, key=attrgetter("named_at"), default=None)
    known = next((each for each in in_use if each.path == path), None)
    if known and (known == current or event.subagent) and not needs_a_longer_watch(known):
        return
    transcript = known or file_of(agent, path, event.session_id)
    if transcript.agent_id != agent.pk and is_in_use(transcript):
        return
    named_at = transcript.named_at if event.subagent else clock.now()
    transcript.change(
        agent=agent, runtime=agent.runtime, named_at=named_at, watched_until=end_of_watch()
    )


def in_use_by(agent: Agent) -> list[Transcript]:
    """Its current file, and all that are watched. A parent comes before its subagents."""
    own = agent.transcripts.filter(host=agent.host, imported=False)
    current = agent.transcripts.exclude(named_at=None).order_by("-named_at").values("pk")[:1]
    return list(own.filter(Q(watched_until__isnull=False) | Q(pk=Subquery(current))).order_by("pk"))


def file_of(agent: Agent, path: str, conversation: str) -> Transcript:
    new = {
        "agent": agent,
        "runtime": agent.runtime,
        "conversation": conversation,
        "watched_until": end_of_watch(),
    }
    return Transcript.objects.get_or_create(new, host=agent.host, path=path, imported=False)[0]


def end_of_watch() -> datetime:
    return clock.after(WATCH_SECONDS)


def needs_a_longer_watch(transcript: Transcript) -> bool:
    until = transcript.watched_until
    return until is None or until < clock.after(WATCH_SECONDS / 2)


def current_file(agent: Agent) -> Transcript | None:
    return agent.transcripts.exclude(named_at=None).order_by("named_at").last()


def is_in_use(transcript: Transcript) -> bool:
    """One that is not passes to the agent that resumes it, from where it has been read to."""
    owner = transcript.agent
    current = current_file(owner)
    is_current = current is not None and current.conversation == transcript.conversation
    return is_current and owner.has_live_pane
