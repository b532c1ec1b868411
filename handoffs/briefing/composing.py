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
from handoffs.archive import snapshots
from handoffs.briefing import grounding
from handoffs.formats import findings
from handoffs.formats.parts import WHOLE_BYTES, clip, split
from handoffs.memory import orders, todo_list
from handoffs.models import Handoff, Snapshot

OPENINGS = {
    "compact": "You were compacted, not restarted. Your process, shells and schedules still run.",
    "unplanned": "You were compacted, not restarted, and with no handoff. The snapshot below is "
    "the last one that you wrote: whatever you did after it is not in it.",
    "clear": "Your conversation was cleared. Your process, shells and schedules still run.",
    "cleared": "Your conversation was cleared with no handoff. The snapshot below is the last one "
    "that you wrote: whatever you did after it is not in it.",
    "restart": "You were restarted. This is a new process; nothing of the old one still runs.",
    "sleep": "You were put to sleep. Nothing of your old process still runs.",
    "wake": "You were asleep and have been woken. Nothing of your old process still runs.",
    "start": "This is a new session.",
}
LIGHT = ("compact", "unplanned")
JUST_PROBED_SECONDS = 1  # within a handoff, a probe this recent is not repeated
FRESH_SECONDS = 10
HEAD_BYTES = 9_500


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
    return [f"## {title}", "\n".join(f"- {line}" for line in lines)] if lines else []


def attributed(text: str, author: str) -> str:
    return f"{text} (from {author})" if author else text


@dataclass
class Briefing:
    """Reading a briefing consumes nothing."""

    agent: Agent

    @cached_property
    def handoff(self) -> Handoff | None:
        """The handoff that is carrying a snapshot across, if one is."""
        handoff = Handoff.live(self.agent)
        return handoff if handoff and handoff.snapshot_id and not handoff.halted else None

    @cached_property
    def snapshot(self) -> Snapshot | None:
        return self.handoff.snapshot if self.handoff else snapshots.latest(self.agent)

    @property
    def cause(self) -> str:
        if self.handoff:
            return self.handoff.action
        return self.agent.session.cause if self.agent.session else "start"

    @property
    def anchors(self) -> Anchors:
        return grounding.stored(self.snapshot.latest_anchors if self.snapshot else None)

    @property
    def path(self) -> str:
        worktree = self.agent.worktree
        return str(staging.briefing_path(worktree, self.agent.name)) if worktree else ""

    @property
    def just_probed(self) -> bool:
        probed = self.snapshot.latest_anchors_at if self.handoff and self.snapshot else None
        return probed is not None and probed > clock.ago(JUST_PROBED_SECONDS)

    def is_empty(self) -> bool:
        return not self.snapshot and not self.body()

    def text(self) -> str:
        return f"{self.head()}\n\n{self.body()}\n"

    def for_hooks(self) -> list[str]:
        """The text for each of the runtime's handlers."""
        if (count := self.agent.terminal.briefing_parts) == 1:
            return [clip(self.text(), WHOLE_BYTES)]
        pieces = [self.head(), *split(self.body(), count - 1)]
        label = f"[Briefing for {self.agent}, part {{}} of {len(pieces)}]\n"
        return [label.format(number) + piece for number, piece in enumerate(pieces, 1)]

    def head(self) -> str:
        """The part that stands alone, and the only one that depends on a fresh probe."""
        agent, snapshot = self.agent, self.snapshot
        blocks = [f"# Briefing for {agent}", OPENINGS[self.cause]]
        if not snapshot:
            return "\n\n".join([*blocks, "You have no snapshot yet."])
        blocks += section("What changed since the snapshot", self.drift(snapshot))
        ending = [
            f"## Big picture, {clock.age(snapshot.saved_at)} ago",
            attributed(clip(snapshot.big_picture, 1500), snapshot.author),
            "Where the snapshot and the repository disagree, believe the repository."
            + (f" The whole briefing is also in {self.path}" if self.path else ""),
        ]
        rows = snapshot.findings.exclude(keep="drop").order_by("kind", "pk")[:30]
        blocks += section("Where the snapshot was in doubt", [grounding.describe(f) for f in rows])
        tail = "\n\n".join(ending)
        return clip("\n\n".join(blocks), HEAD_BYTES - len(tail.encode())) + "\n\n" + tail

    def drift(self, snapshot: Snapshot) -> list[str]:
        lines, probed = grounding.drift(snapshot, self.anchors), snapshot.latest_anchors_at
        if probed and probed < clock.ago(FRESH_SECONDS):
            return [f"Unverified since the last probe, {clock.age(probed)} ago.", *lines]
        return lines or ["Nothing: the branch, the tip, and the cited and uncommitted files agree."]

    def body(self) -> str:
        """Hooks fetch their parts of this separately, so what may change meanwhile comes last."""
        agent, snapshot = self.agent, self.snapshot
        standing = [attributed(f"[{d.tag}] {d.text}", d.author) for d in orders.directives(agent)]
        blocks = section(
            "Directives (auto: follow; confirm: ask first; hard: never break)", standing
        )
        if snapshot:
            whose = f"written by {snapshot.author}, not by you" if snapshot.author else "your own"
            text = bytes(snapshot.raw).decode("utf-8-sig")
            blocks += [
                f"## Snapshot {snapshot.pk} ({whose})",
                text.rstrip(),
                "## End of the snapshot",
            ]
        blocks += section("Notes and answers", self.notes())
        open_todos = [
            attributed(f"[{t.status}] {t.text}", t.author) for t in todo_list.todos(agent)
        ]
        blocks += section("Your to-dos", open_todos)
        state = [attributed(f"{v.key} = {v.value}", v.author) for v in agent.values.all()]
        blocks += section("Your state", state)
        running = [f"{task['kind']}: {task['label']}" for task in agent.background]
        blocks += section("Still running, so do not start it again", running)
        if self.cause not in LIGHT:
            blocks += [*self.surroundings(), workpads.roster_for(agent)]
        return "\n\n".join(filter(None, blocks))

    def notes(self) -> list[str]:
        waiting = Q(briefed_in=None)
        if not self.handoff or self.handoff.session_id != self.agent.session_id:
            waiting |= Q(briefed_in=self.agent.session_id)
        return [
            f"You asked: {note.question.text}\n  {note.author} answers: {note.text}"
            if hasattr(note, "question")
            else f"{note.author} writes: {note.text}"
            for note in self.agent.notes.filter(waiting, for_briefing=True).select_related(
                "question"
            )
        ]

    def surroundings(self) -> list[str]:
        agent, anchors = self.agent, self.anchors
        facts = {
            "Role": agent.role,
            "Coordinator": agent.coordinator,
            "Worktree": agent.worktree,
            "Branch": anchors.get("branch"),
            "Uncommitted": findings.uncommitted(anchors),
            "Shipped specs": findings.some(anchors.get("shipped", [])),
            "Ongoing specs": findings.some(anchors.get("ongoing", [])),
            **{f"Gate command, {name}": line for name, line in anchors.get("gates", {}).items()},
            **anchors.get("project", {}),
        }
        items = sorted(anchors.get("items", []), key=lambda item: item["status"] != "in_progress")
        work = [f"{item['id']} [{item['status']}] {item['title']}" for item in items[:40]]
        work += [f"and {len(items) - 40} more"] * (len(items) > 40)
        return [
            *section(
                "Where you are", [f"{name}: {value}" for name, value in facts.items() if value]
            ),
            *section("Recent commits", anchors.get("commits", [])),
            *section("Open in the tracker", work),
        ]
