"""The sections of a briefing that come from an agent's memory, its snapshot and its repository.

With `to_another`, a section is for the agent that takes this one's work.
"""

from django.db.models import Q

from fleet import clock
from fleet.home import fleet_command
from fleet.models import Agent
from fleet.repo import staging
from fleet.repo.anchors import Anchors
from fleet.text import some
from handoffs.carried.words import Said, moment
from handoffs.formats import findings
from handoffs.formats.parts import attributed, joined, section
from handoffs.memory import directives as orders
from handoffs.memory import todo_list
from handoffs.memory.notes import quoted
from handoffs.models import Note, Snapshot, Task
from handoffs.snapshots import grounding
from handoffs.transcripts import pauses

FRESH_SECONDS = 10
MOST_DOUBTS = 30
MOST_TRACKER_ITEMS = 40


def listed(title: str, lines: list[str]) -> str:
    return joined(*section(title, lines))


def directives(agent: Agent, to_another: bool = False) -> str:
    title = "Directives, now yours" if to_another else "Directives"
    itself = agent.name if to_another else ""
    lines = []
    # A taker gets copies of the agent's own, under other numbers, and has the shared ones already.
    standing = orders.directives(agent) if to_another else orders.in_force(agent)
    for directive in standing.prefetch_related("gates"):
        number = "" if to_another else f"{directive.pk}: "
        line = f"{number}[{directive.tag}] {directive.text}"
        if patterns := ", ".join(f"`{gate.pattern}`" for gate in directive.gates.all()):
            line += f" (A gate denies commands that match {patterns}.)"
        author = directive.author or itself
        if directive.is_shared:
            author += f", for the whole {directive.scope}"
        lines.append(attributed(line, author))
    return listed(f"{title} (auto: follow; confirm: ask first; hard: never break)", lines)


def todos(agent: Agent, to_another: bool = False) -> str:
    itself = agent.name if to_another else ""
    lines = []
    for todo in todo_list.todos(agent):
        number = "" if to_another else f"{todo.pk}: "
        lines.append(attributed(f"{number}[{todo.status}] {todo.text}", todo.author or itself))
    if to_another:
        return listed("To-dos, now yours (`fleet todo list` has their numbers)", lines)
    return listed("Your to-dos (close one with `fleet todo set ID done`)", lines)


def questions(agent: Agent, snapshot: Snapshot | None) -> str:
    """A snapshot has only the new ones."""
    unanswered = agent.questions.filter(is_open=True).exclude(snapshot=snapshot).order_by("pk")
    lines = [f"question {each.pk}: {each.text}" for each in unanswered]
    return listed("Your questions that no person has answered yet", lines)


def values(agent: Agent, to_another: bool = False) -> str:
    lines = [attributed(f"{each.key} = {each.value}", each.author) for each in agent.values.all()]
    return listed(f"Values that {agent} kept" if to_another else "Your state", lines)


def notes(news: list[Note]) -> str:
    title = (
        "Notes and answers that you have not seen. They come before any plan or question of yours."
    )
    return listed(title, [quoted(note) for note in news])


def unheard(agent: Agent, words: list[Said]) -> str:
    since_the_first = Q(ended_at=None) | Q(ended_at__gt=words[0].at) if words else None
    if not since_the_first or not pauses.of(agent).filter(since_the_first).exists():
        return ""
    return (
        "Your transcript was not kept for a time. What people said then is missing below, and may "
        "overrule what is there."
    )


def advice(snapshot: Snapshot | None, path: str) -> str:
    said = "Where the snapshot and the repository disagree, believe the repository."
    if not snapshot:
        said = "You have written no snapshot yet."
    return f"{said} Until you begin work, the whole briefing is also in {path}" if path else said


def still_running(agent: Agent) -> str:
    lines = [f"{task['kind']}: {task['label']}" for task in agent.background]
    return listed("Still running, so do not start it again", lines)


def whole_snapshot(snapshot: Snapshot | None, to_another: bool = False, caution: str = "") -> str:
    if not snapshot or not snapshot.raw:
        return ""
    whose = f"written by {snapshot.author}, not by you" if snapshot.author else "your own"
    if to_another:
        writer = snapshot.author or snapshot.agent
        whose = f"written by {writer} on {moment(snapshot.saved_at)}, not by you"
    elif not snapshot.author:
        whose += f", from {moment(snapshot.saved_at)}"
    text = bytes(snapshot.raw).decode("utf-8-sig").rstrip()
    return joined(f"## Snapshot {snapshot.pk} ({whose})", caution, text, "## End of the snapshot")


def drift(snapshot: Snapshot | None, is_fresh: bool) -> str:
    if not snapshot:
        return ""
    title = "What changed since the snapshot"
    if not is_fresh:
        return listed(title, ["Unverified: the repository could not be probed for this briefing."])
    lines = grounding.drift(snapshot, grounding.stored(snapshot.latest_anchors))
    probed_at = snapshot.latest_anchors_at
    if probed_at and probed_at < clock.ago(FRESH_SECONDS):
        lines.insert(0, f"Unverified since the last probe, {clock.age(probed_at)} ago.")
    nothing = "Nothing: the branch, the tip, and the cited and uncommitted files agree."
    return listed(title, lines or [nothing])


def doubts(snapshot: Snapshot | None) -> str:
    if not snapshot:
        return ""
    standing = snapshot.findings.exclude(keep="drop").order_by("kind", "pk")[:MOST_DOUBTS]
    return listed("Where the snapshot was in doubt", list(map(grounding.describe, standing)))


def surroundings(agent: Agent, snapshot: Snapshot | None) -> str:
    anchors = grounding.stored(snapshot.latest_anchors) if snapshot else Anchors()
    facts = {
        "Role": agent.role,
        "Coordinator": agent.coordinator,
        "Worktree": agent.worktree,
        "Branch": anchors.get("branch"),
        "Uncommitted": findings.uncommitted(anchors),
        "Shipped specs": some(anchors.get("shipped", [])),
        "Ongoing specs": some(anchors.get("ongoing", [])),
        **{f"Gate command, {name}": line for name, line in anchors.get("gates", {}).items()},
        **anchors.get("project", {}),
    }
    items = sorted(anchors.get("items", []), key=lambda item: item["status"] != "in_progress")
    tracked = [f"{each['id']} [{each['status']}] {each['title']}" for each in items]
    if len(items) > MOST_TRACKER_ITEMS:
        tracked[MOST_TRACKER_ITEMS:] = [f"and {len(items) - MOST_TRACKER_ITEMS} more"]
    return joined(
        listed("Where you are", [f"{name}: {value}" for name, value in facts.items() if value]),
        listed("Recent commits", anchors.get("commits", [])),
        listed("Open in the tracker", tracked),
    )


def how_a_task_ends(task: Task, agent: Agent) -> str:
    fleet = fleet_command()
    check = task.check_command and (
        f"After your last edit, run `{task.check_command}` yourself, as a command of its own. It must pass. "
    )
    staged = staging.staged_path("", agent.name, "task")
    return (
        f'{check}When the task is finished, run `{fleet} task done "what you did"`. If you cannot go '
        f'on without an answer, run `{fleet} task ask "your question"` and end your turn. If a '
        f"sandbox stops those, write `done: SUMMARY` or `ask: QUESTION` to {staged} instead."
    )


def queued_task(task: Task | None, agent: Agent) -> str:
    """Its prompt said the same, but is no word of a person's."""
    if not task or not task.requested_by or not task.is_open:
        return ""
    return f"You are at task {task.pk}. {how_a_task_ends(task, agent)}"
