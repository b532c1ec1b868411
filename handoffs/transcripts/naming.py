"""Learning from hooks which files an agent writes. This touches only the database."""

from datetime import datetime

from fleet import clock
from fleet.models import Agent
from fleet.reports import HookEvent
from fleet.terminal.runtime import Event
from handoffs.models import Transcript

WATCH_SECONDS = 3600  # after the last hook or the last new line
NEWS_SECONDS = 2  # a file that tool calls name again within this time is not written down again
LONGEST_PATH_BYTES = 2000  # what PostgreSQL can index


def on_event(agent: Agent, event: HookEvent) -> None:
    if agent.is_manual or not agent.terminal.transcript_reader:
        return
    if not event.is_news or event.event in (Event.STATUS, Event.TOOL):
        return
    path = event.transcript_path
    if not path.startswith("/") or len(path.encode()) > LONGEST_PATH_BYTES:
        return
    transcript = file_of(agent, path, event.session_id)
    if transcript.agent_id != agent.pk and is_in_use(transcript):
        return
    if event.event == Event.TOOL_DONE and was_just_named(transcript):
        return
    named_at = transcript.named_at if event.subagent else clock.now()
    transcript.change(
        agent=agent, runtime=agent.runtime, named_at=named_at, watched_until=end_of_watch()
    )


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


def was_just_named(transcript: Transcript) -> bool:
    until = transcript.watched_until
    return until is not None and until > clock.after(WATCH_SECONDS - NEWS_SECONDS)


def current_file(agent: Agent) -> Transcript | None:
    return agent.transcripts.exclude(named_at=None).order_by("named_at").last()


def is_in_use(transcript: Transcript) -> bool:
    """One that is not passes to the agent that resumes it, from where it has been read to."""
    owner = transcript.agent
    current = current_file(owner)
    is_current = current is not None and current.conversation == transcript.conversation
    return is_current and owner.has_live_pane
