"""What a successor reads: drift, what was asked, directives, the snapshot, open work and the roster."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from adepts import workpads
from fleet import clock
from fleet.models import Agent, Session
from fleet.repo import staging
from fleet.repo.anchors import Anchors
from handoffs import jobs
from handoffs.actions import Action
from handoffs.archive import snapshots
from handoffs.briefing import accounts, gathering, grounding, rescue
from handoffs.briefing.accounts import ACCOUNT_BYTES, Account
from handoffs.formats import findings
from handoffs.formats.parts import WHOLE_BYTES, attributed, clip, joined, section, size, split
from handoffs.leading import briefing as team_briefing
from handoffs.memory import notes, orders, todo_list
from handoffs.models import Handoff, Note, Rescue, Snapshot
from handoffs.transfers import telling

NOT_IN_IT = (
    "The snapshot below is the latest: whatever you did after it is not in it, "
    "and whatever people asked after it comes before its resume plan."
)
NEXT_PROMPT_DECIDES = "What follows is background. If the next prompt begins other work, do that."
# By the cause of the session: a handoff's action, or one of three that had no handoff
OPENINGS = {
    **{action.value: action.opening for action in Action},
    Session.UNPLANNED: "You were compacted, not restarted, and with no handoff.",
    "cleared": f"Your conversation was cleared with no handoff. {NEXT_PROMPT_DECIDES}",
    "start": "This is a new session.",
}
AFTER_A_LOST_PROCESS = f"Your last one ended with no handoff. {NEXT_PROMPT_DECIDES}"
# After these the runtime's own summary remains, so the agent still knows its surroundings.
LIGHT = (*(action.value for action in Action if action.rules.keeps_summary), Session.UNPLANNED)

JUST_PROBED_SECONDS = 1  # within a handoff, a probe this recent is not repeated
FRESH_SECONDS = 10
HEAD_BYTES = 9_500
LEAST_HEAD_BYTES = 3_000
LEAST_ACCOUNT_BYTES = 1_500
SEAMS_BYTES = 100  # blank lines, and the note of a cut
BIG_PICTURE_BYTES = 1500
MOST_DOUBTS = 30
MOST_TRACKER_ITEMS = 40


def start_session(
    agent: Agent, cause: str, written: datetime | None = None, began: datetime | None = None
) -> Session:
    """Notes that were there when its briefing was `written` belong to the session that begins."""
    ended = agent.session
    session = agent.open_session(cause)
    if began:
        session.change(created_at=began)
    if ended:
        rescue.keep(agent, ended, session)
    waiting = notes.unbriefed(agent)
    waiting.filter(created_at__lte=written or clock.now()).update(briefed_in=session)
    return session


def refresh(agent: Agent, wait: float) -> None:
    """Ask the host to probe again and to rewrite the briefing file. If it is slow, do without."""
    if agent.worktree:
        jobs.PrepareBriefing(agent.pk).start_and_wait(agent.host, wait=wait)


@dataclass
class Briefing:
    """Reading a briefing consumes nothing."""

    agent: Agent
    account_bytes: int = ACCOUNT_BYTES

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
        if self.handoff and not self.has_come_between(self.handoff):
            return self.handoff.action
        return self.agent.session.cause if self.agent.session else "start"

    def has_come_between(self, handoff: Handoff) -> bool:
        """The context ended by itself while the handoff waited to act."""
        return not handoff.action_begun and handoff.session_id != self.agent.session_id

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

    @cached_property
    def received_rescue(self) -> Rescue | None:
        if self.handoff or not self.agent.session:
            return None
        return Rescue.objects.filter(successor=self.agent.session).first()

    @cached_property
    def account(self) -> Account:
        """What the transcript tells of the session that has ended, or is being handed off."""
        if self.received_rescue:
            return rescue.account_of(self.received_rescue)
        session = self.agent.session
        if not session or not self.snapshot:
            return Account(is_rescue=False)
        if self.session_is_ending:
            return gathering.for_handoff(self.agent, session, self.snapshot)
        ended = gathering.lived_sessions(self.agent).filter(pk__lt=session.pk).last()
        if not ended:
            return Account(is_rescue=False)
        return gathering.for_handoff(self.agent, ended, self.snapshot, session.created_at)

    @property
    def session_is_ending(self) -> bool:
        return self.handoff is not None and self.handoff.session_id == self.agent.session_id

    def is_empty(self) -> bool:
        return not self.snapshot and not self.body() and not self.account.text()

    def text(self) -> str:
        return joined(self.head(), self.account.text(self.account_bytes), self.body()) + "\n"

    def within(self, room: int) -> str:
        """For a single hook. What is cut is the end of the body, and never what people asked."""
        text = self.text()
        if size(text) <= room:
            return text
        body = self.body()
        front = self.head_and_account(max(room - size(body), min(room, HEAD_BYTES)) - SEAMS_BYTES)
        return clip(joined(front, body), room)

    def head_and_account(self, room: int) -> str:
        """Both, where they have to share less room than they might take."""
        least_head = min(size(self.head()), LEAST_HEAD_BYTES)
        account_room = max(room - least_head, LEAST_ACCOUNT_BYTES)
        account = self.account.text(min(account_room, self.account_bytes))
        return joined(self.head(max(room - size(account), least_head)), account)

    def for_hooks(self) -> list[str]:
        """The text for each of the runtime's handlers. Some may have none."""
        handlers = self.agent.terminal.briefing_parts
        if handlers == 1:
            return [self.within(WHOLE_BYTES)]
        body = split(self.body(), handlers - 1)
        if len(body) == handlers - 1:
            return self.numbered([self.head_and_account(HEAD_BYTES), *body])
        account = self.account.text()
        if not account:
            return self.numbered([self.head(), *body])
        # It has the last handler, so that no part moves if another grows between two hooks.
        *parts, last = self.numbered([self.head(), *body, account])
        unused = [""] * (handlers - len(parts) - 1)
        return [*parts, *unused, last]

    def numbered(self, parts: list[str]) -> list[str]:
        return [
            f"[Briefing for {self.agent}, part {number} of {len(parts)}]\n{part}"
            for number, part in enumerate(parts, 1)
        ]

    def parts(self) -> list[str]:
        return [] if self.is_empty() else self.for_hooks()

    def part(self, number: int) -> str:
        return part_of(self.parts(), number)

    # The head

    def head(self, room: int = HEAD_BYTES) -> str:
        """The part that stands alone, and the only one that depends on a fresh probe."""
        opening = joined(self.opening(), telling.who_has_its_work(self.agent))
        blocks = [f"# Briefing for {self.agent}", opening]
        snapshot = self.snapshot
        if not snapshot:
            return "\n\n".join([*blocks, f"You have no snapshot yet. {self.file_note()}".strip()])
        if self.had_no_handoff:
            blocks.append(NOT_IN_IT)
        blocks += section("What changed since the snapshot", self.drift(snapshot))
        blocks += section("Where the snapshot was in doubt", self.doubts(snapshot))
        ending = self.ending(snapshot)
        beginning = clip("\n\n".join(blocks), room - size(ending) - 2)
        return f"{beginning}\n\n{ending}"

    def opening(self) -> str:
        if self.received_rescue and self.cause == "start":
            return f"{OPENINGS[self.cause]} {AFTER_A_LOST_PROCESS}"
        return OPENINGS[self.cause]

    @property
    def had_no_handoff(self) -> bool:
        return self.received_rescue is not None or self.cause in (Session.UNPLANNED, "cleared")

    def file_note(self) -> str:
        return (
            f"Until you begin work, the whole briefing is also in {self.path}" if self.path else ""
        )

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
        return joined(heading, big_picture, f"{advice} {self.file_note()}".strip())

    # The body

    def body(self) -> str:
        """Hooks fetch their parts of this separately, so what may change meanwhile comes last."""
        tags = "auto: follow; confirm: ask first; hard: never break"
        blocks = [
            *section(f"Directives ({tags})", self.directives()),
            *telling.remembered(self.agent),
            *self.whole_snapshot(),
            *section("Notes and answers", self.notes()),
            *section("You were given these before", notes.reminders(self.notes_due, self.snapshot)),
            *section("Your to-dos", self.todos()),
            *section("Your state", self.state()),
            *section("Still running, so do not start it again", self.still_running()),
            *team_briefing.blocks_for(self.agent),
        ]
        if not self.is_light:
            blocks += self.surroundings()
            blocks.append(workpads.roster_for(self.agent))
        return joined(*blocks)

    def directives(self) -> list[str]:
        return [
            attributed(orders.as_briefed(directive), directive.author)
            for directive in orders.directives(self.agent).prefetch_related("gates")
        ]

    def whole_snapshot(self) -> list[str]:
        snapshot = self.snapshot
        if not snapshot:
            return []
        whose = f"written by {snapshot.author}, not by you" if snapshot.author else "your own"
        text = bytes(snapshot.raw).decode("utf-8-sig").rstrip()
        return [f"## Snapshot {snapshot.pk} ({whose})", text, "## End of the snapshot"]

    @cached_property
    def notes_due(self) -> list[Note]:
        """Those that no session has had, and this session's own unless it is being handed off."""
        session = None if self.session_is_ending else self.agent.session
        return notes.for_briefing(self.agent, session)

    def notes(self) -> list[str]:
        return [notes.quoted(note) for note in self.notes_due if not note.was_read]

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


class Standby(Briefing):
    """What the agent should read if its context ended now, and no worker were there to tell it."""

    @cached_property
    def handoff(self) -> None:
        return None

    @cached_property
    def account(self) -> Account:
        if not self.agent.session:
            return Account(is_rescue=True)
        return gathering.for_rescue(self.agent, self.agent.session)

    @property
    def cause(self) -> str:
        return Session.UNPLANNED

    @property
    def path(self) -> str:
        """The file is of an earlier briefing."""
        return ""

    def opening(self) -> str:
        return (
            "Your context was compacted or cleared with no handoff, and Fleet Handoffs did not "
            f"answer in time. This copy was prepared on {accounts.moment(clock.now())}, and lacks "
            "whatever was asked or done later. `fleet brief` gets a current one. If your "
            "conversation was cleared and the next prompt begins other work, do that."
        )

    def drift(self, snapshot: Snapshot) -> list[str]:
        return ["Unverified: the repository could not be probed for this briefing."]


def part_of(parts: list[str], number: int) -> str:
    """The text for one handler. Those that are not needed get none."""
    return parts[number - 1] if number <= len(parts) else ""
