"""What a successor reads: drift, directives, the snapshot, open work and the roster."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Q

from adepts import workpads
from fleet import clock
from fleet.models import Agent, Session
from fleet.repo import staging
from fleet.repo.anchors import Anchors
from handoffs import jobs
from handoffs.actions import Action
from handoffs.archive import snapshots
from handoffs.briefing import grounding
from handoffs.formats import findings
from handoffs.formats.parts import WHOLE_BYTES, clip, split
from handoffs.memory import orders, todo_list
from handoffs.models import Handoff, Note, Snapshot

# By the cause of the session: a handoff's action, or one of three that had no handoff
NOT_IN_IT = (
    "The snapshot below is the last one that you wrote: whatever you did after it is not in it."
)
OPENINGS = {
    **{action.value: action.opening for action in Action},
    Session.UNPLANNED: f"You were compacted, not restarted, and with no handoff. {NOT_IN_IT}",
    "cleared": f"Your conversation was cleared with no handoff. {NOT_IN_IT}",
    "start": "This is a new session.",
}
# After these the runtime's own summary remains, so the agent still knows its surroundings.
LIGHT = (*(action.value for action in Action if action.rules.keeps_summary), Session.UNPLANNED)

JUST_PROBED_SECONDS = 1  # within a handoff, a probe this recent is not repeated
FRESH_SECONDS = 10
HEAD_BYTES = 9_500
BIG_PICTURE_BYTES = 1500
MOST_DOUBTS = 30
MOST_TRACKER_ITEMS = 40


def start_session(agent: Agent, cause: str, written: datetime | None = None) -> Session:
    """Notes that were there when its briefing was `written` belong to the session that begins."""
    session = agent.open_session(cause)
    waiting = agent.notes.filter(for_briefing=True, briefed_in=None)
    waiting.filter(created_at__lte=written or clock.now()).update(briefed_in=session)
    return session


def refresh(agent: Agent, wait: float) -> None:
    """Ask the host to probe again and to rewrite the briefing file. If it is slow, do without."""
    if agent.worktree:
        jobs.PrepareBriefing(agent.pk).start_and_wait(agent.host, wait=wait)


def section(title: str, lines: list[str]) -> list[str]:
    if not lines:
        return []
    return [f"## {title}", "\n".join(f"- {line}" for line in lines)]


def attributed(text: str, author: str) -> str:
    return f"{text} (from {author})" if author else text


def quoted(note: Note) -> str:
    if hasattr(note, "question"):
        return f"You asked: {note.question.text}\n  {note.author} answers: {note.text}"
    return f"{note.author} writes: {note.text}"


@dataclass
class Briefing:
    """Reading a briefing consumes nothing."""

    agent: Agent

    @cached_property
    def handoff(self) -> Handoff | None:
        """The handoff that is carrying a snapshot across, if one is."""
        handoff = Handoff.live(self.agent)
        if handoff and handoff.snapshot_id and not handoff.halted:
            return handoff
        return None

    @cached_property
    def snapshot(self) -> Snapshot | None:
        return self.handoff.snapshot if self.handoff else snapshots.latest(self.agent)

    @property
    def cause(self) -> str:
        if self.handoff:
            return self.handoff.action
        return self.agent.session.cause if self.agent.session else "start"

    @property
    def is_light(self) -> bool:
        return self.cause in LIGHT

    @property
    def anchors(self) -> Anchors:
        if not self.snapshot:
            return Anchors()
        return grounding.stored(self.snapshot.latest_anchors)

    @property
    def path(self) -> str:
        if not self.agent.worktree:
            return ""
        return str(staging.briefing_path(self.agent.worktree, self.agent.name))

    @property
    def just_probed(self) -> bool:
        if not self.handoff or not self.snapshot:
            return False
        probed_at = self.snapshot.latest_anchors_at
        return probed_at is not None and probed_at > clock.ago(JUST_PROBED_SECONDS)

    def is_empty(self) -> bool:
        return not self.snapshot and not self.body()

    def text(self) -> str:
        return f"{self.head()}\n\n{self.body()}\n"

    def for_hooks(self) -> list[str]:
        """The text for each of the runtime's handlers."""
        handlers = self.agent.terminal.briefing_parts
        if handlers == 1:
            return [clip(self.text(), WHOLE_BYTES)]
        parts = [self.head(), *split(self.body(), handlers - 1)]
        return [
            f"[Briefing for {self.agent}, part {number} of {len(parts)}]\n{part}"
            for number, part in enumerate(parts, 1)
        ]

    def part(self, number: int) -> str:
        """The text for one handler. Those that are not needed get none."""
        parts = [] if self.is_empty() else self.for_hooks()
        return parts[number - 1] if number <= len(parts) else ""

    # The head

    def head(self) -> str:
        """The part that stands alone, and the only one that depends on a fresh probe."""
        blocks = [f"# Briefing for {self.agent}", OPENINGS[self.cause]]
        snapshot = self.snapshot
        if not snapshot:
            return "\n\n".join([*blocks, "You have no snapshot yet."])
        blocks += section("What changed since the snapshot", self.drift(snapshot))
        blocks += section("Where the snapshot was in doubt", self.doubts(snapshot))
        ending = self.ending(snapshot)
        beginning = clip("\n\n".join(blocks), HEAD_BYTES - len(ending.encode()))
        return f"{beginning}\n\n{ending}"

    def drift(self, snapshot: Snapshot) -> list[str]:
        lines = grounding.drift(snapshot, self.anchors)
        probed_at = snapshot.latest_anchors_at
        if probed_at and probed_at < clock.ago(FRESH_SECONDS):
            return [f"Unverified since the last probe, {clock.age(probed_at)} ago.", *lines]
        return lines or ["Nothing: the branch, the tip, and the cited and uncommitted files agree."]

    def doubts(self, snapshot: Snapshot) -> list[str]:
        standing = snapshot.findings.exclude(keep="drop").order_by("kind", "pk")
        return [grounding.describe(finding) for finding in standing[:MOST_DOUBTS]]

    def ending(self, snapshot: Snapshot) -> str:
        """What the head keeps, however much else must be cut."""
        heading = f"## Big picture, {clock.age(snapshot.saved_at)} ago"
        big_picture = attributed(clip(snapshot.big_picture, BIG_PICTURE_BYTES), snapshot.author)
        advice = "Where the snapshot and the repository disagree, believe the repository."
        if self.path:
            advice += f" The whole briefing is also in {self.path}"
        return "\n\n".join([heading, big_picture, advice])

    # The body

    def body(self) -> str:
        """Hooks fetch their parts of this separately, so what may change meanwhile comes last."""
        tags = "auto: follow; confirm: ask first; hard: never break"
        blocks = [
            *section(f"Directives ({tags})", self.directives()),
            *self.whole_snapshot(),
            *section("Notes and answers", self.notes()),
            *section("Your to-dos", self.todos()),
            *section("Your state", self.state()),
            *section("Still running, so do not start it again", self.still_running()),
        ]
        if not self.is_light:
            blocks += self.surroundings()
            blocks.append(workpads.roster_for(self.agent))
        return "\n\n".join(block for block in blocks if block)

    def directives(self) -> list[str]:
        return [
            attributed(f"[{directive.tag}] {directive.text}", directive.author)
            for directive in orders.directives(self.agent)
        ]

    def whole_snapshot(self) -> list[str]:
        snapshot = self.snapshot
        if not snapshot:
            return []
        whose = f"written by {snapshot.author}, not by you" if snapshot.author else "your own"
        text = bytes(snapshot.raw).decode("utf-8-sig").rstrip()
        return [f"## Snapshot {snapshot.pk} ({whose})", text, "## End of the snapshot"]

    def notes(self) -> list[str]:
        """Those that no session has had, and this session's own unless it is being handed off."""
        session_id = self.agent.session_id
        session_is_ending = self.handoff is not None and self.handoff.session_id == session_id
        due = Q(briefed_in=None)
        if not session_is_ending:
            due |= Q(briefed_in=session_id)
        notes = self.agent.notes.filter(due, for_briefing=True).select_related("question")
        return [quoted(note) for note in notes]

    def todos(self) -> list[str]:
        return [
            attributed(f"[{todo.status}] {todo.text}", todo.author)
            for todo in todo_list.todos(self.agent)
        ]

    def state(self) -> list[str]:
        return [
            attributed(f"{entry.key} = {entry.value}", entry.author)
            for entry in self.agent.values.all()
        ]

    def still_running(self) -> list[str]:
        return [f"{task['kind']}: {task['label']}" for task in self.agent.background]

    def surroundings(self) -> list[str]:
        return [
            *section("Where you are", self.whereabouts()),
            *section("Recent commits", self.anchors.get("commits", [])),
            *section("Open in the tracker", self.tracker_items()),
        ]

    def whereabouts(self) -> list[str]:
        anchors = self.anchors
        facts = {
            "Role": self.agent.role,
            "Coordinator": self.agent.coordinator,
            "Worktree": self.agent.worktree,
            "Branch": anchors.get("branch"),
            "Uncommitted": findings.uncommitted(anchors),
            "Shipped specs": findings.some(anchors.get("shipped", [])),
            "Ongoing specs": findings.some(anchors.get("ongoing", [])),
            **{f"Gate command, {name}": line for name, line in anchors.get("gates", {}).items()},
            **anchors.get("project", {}),
        }
        return [f"{name}: {value}" for name, value in facts.items() if value]

    def tracker_items(self) -> list[str]:
        """Those in progress come first."""
        items = self.anchors.get("items", [])
        items = sorted(items, key=lambda item: item["status"] != "in_progress")
        shown = items[:MOST_TRACKER_ITEMS]
        lines = [f"{item['id']} [{item['status']}] {item['title']}" for item in shown]
        if len(items) > len(shown):
            lines.append(f"and {len(items) - len(shown)} more")
        return lines
