"""Claude Code's views that draw a composer, and send its text elsewhere."""

import re
from pathlib import Path

from fleet.terminal.payloads import object_in
from fleet.terminal.screen import Screen

SUBAGENT = "A subagent's view is open. Press ↓, choose main, and press Enter."
SUBAGENTS = "The list of subagents has the keys. Press ↑ until the cursor is in the composer."
SESSIONS = "The list of background sessions is open. Open the agent's own."
OTHER_SESSION = "Another background session is open. Press ←, and open the agent's own."
LIST_HINT = re.compile(r"  enter to (create|open|return|collapse|expand)\b")
LIST_TITLE = re.compile(r"(^|· )claude agents$")


def view_of_composer(placeholder: str, footer: list[str]) -> str:
    """Its placeholder says where a text would go. Once there is a draft, only the footer does."""
    if placeholder.startswith("Message @") or any(re.match(r" +◯ main\b", row) for row in footer):
        return SUBAGENT
    if placeholder.startswith("describe a task for") or any(map(LIST_HINT.match, footer)):
        return SESSIONS
    return ""


def view_without_composer(screen: Screen) -> str:
    footer = screen.filled(screen.rules[-1] + 1) if screen.rules else []
    if any(re.match(r"[ ❯] ◯ main\b", row) for row in footer):
        return SUBAGENT
    if any(re.match(r"[ ❯] ● main\b", row) for row in footer):
        return SUBAGENTS
    return SESSIONS if LIST_TITLE.search(screen.title) else ""


def shows_other_session(screen: Screen, sessions: Path, pid: int) -> bool:
    """Once ← has moved its conversation into the shared service, it can show any that is there.

    They all look alike, but each notes in a file of `sessions` whether a terminal shows it.
    """
    parked = object_in(sessions / f"{pid}.json").get("parkedJobId")
    if not parked:
        return False
    jobs = [job for job in map(object_in, sessions.glob("*.json")) if job.get("jobId")]
    shown = {job["jobId"]: job.get("name") for job in jobs if not job.get("unwatched")}
    if parked not in shown:
        return bool(shown) or any(job["jobId"] == parked for job in jobs)
    # Another terminal may show ours. The composer's upper rule has the name of this one's.
    name = screen.lines[screen.rules[-2]].strip("─ ")
    return name != shown[parked] and name in shown.values()
