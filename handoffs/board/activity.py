"""What each agent is doing and has done, in a fixed number of queries for any number of agents."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, When, Window
from django.db.models.functions import Left, RowNumber
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from fleet import agents
from fleet.access import teams
from fleet.models import Agent, Turn
from fleet.terminal.screen import PaneState
from fleet.terminal.transcripts.entries import Kind
from fleet.text import tree
from handoffs import status, tasks
from handoffs.models import Commit, Entry, ModelReply
from handoffs.status import STOPS, Status
from handoffs.transcripts import usage
from handoffs.transcripts.usage import By, Usage

DEFAULT_SINCE = "24h"
LONGEST_WORDS = 600
LINES = (tree.Kind.PARAGRAPH, tree.Kind.HEADING, tree.Kind.ROW, tree.Kind.CODE)
PAUSES = tuple(".!?:;。")
COMMITS_LISTED = 5


class LastWords(BaseModel):
    text: str = Field(description=f"Without Markdown, and cut after {LONGEST_WORDS} characters")
    at: datetime


class MadeCommit(BaseModel):
    sha: str
    subject: str
    at: datetime
    shared: bool = Field(description="Another agent was working in that worktree, and may own it")


class MadeCommits(BaseModel):
    count: int = 0
    shared: int = Field(default=0, description="How many of them may be another agent's")
    verified: bool = Field(default=True, description="False if git could not tell of some turn")
    latest: list[MadeCommit] = []


class HeldTask(BaseModel, from_attributes=True):
    id: int
    title: str
    state: str
    question: str


class Activity(BaseModel):
    name: str
    runtime: str
    lead: str = Field(description="The lead that directs it, if one does")
    is_lead: bool
    status: str = Field(description=status.EXPLAINED)
    status_remark: str = Field(description="Such as `work given to ada`")
    state: str = Field(description="Here, the same as `status`")
    working_since: datetime | None
    idle_since: datetime | None
    task: HeldTask | None
    last_words: LastWords | None
    turns: int
    commits: MadeCommits
    usage: Usage | None = Field(description="Null if its transcripts show none")

    @property
    def is_in_a_team(self) -> bool:
        """A lead heads its own team, even if another directs it."""
        return bool(self.lead) and not self.is_lead


class AgentRow(NamedTuple):
    agent: Agent
    activity: Activity
    status: Status


class Sheet(NamedTuple):
    rows: list[AgentRow]
    total: Usage

    @property
    def has_shared_commits(self) -> bool:
        return any(row.activity.commits.shared for row in self.rows)


def in_teams() -> QuerySet[Agent]:
    """Every agent, with each lead just before those that it directs."""
    leads = teams.leads().values("name")
    is_directed = Q(coordinator__in=leads) & ~Q(coordinator=F("name"))
    return (
        agents.everyone()
        .defer("binding__capture")
        .annotate(team=Case(When(is_directed, is_lead=False, then="coordinator"), default="name"))
        .order_by("team", "-is_lead", "name")
    )


def sheet_for(shown: list[Agent], since: datetime) -> Sheet:
    leads = set(teams.leads().values_list("name", flat=True))
    statuses = status.of_each(shown)
    newest = Turn.objects.filter(newest_of_each(shown, Turn.objects.reverse()))
    last_turns = {turn.agent_id: turn for turn in newest.only("agent", "started_at", "ended_at")}
    last_words = last_words_of(shown)
    held = {pk: HeldTask.model_validate(task) for pk, task in tasks.current_of(shown).items()}
    turns = Turn.objects.filter(agent__in=shown).exclude(ended_at__lt=since).order_by()
    turn_counts = dict(turns.values_list("agent").annotate(Count("pk")))
    commits = commits_of(shown, since, turns)
    used = usage.report(ModelReply.objects.filter(agent__in=shown), By.AGENT, since)
    usages = {row.key: Usage(**dict(row)) for row in used.items}

    def activity_of(agent: Agent) -> Activity:
        state = statuses[agent.pk].word
        turn = last_turns.get(agent.pk)
        began_work = turn.started_at if turn and not turn.ended_at else None
        if agent.binding:
            began_work = (began_work or agent.binding.state_at) if state == PaneState.BUSY else None
        is_directed = agent.coordinator in leads and agent.coordinator != agent.name
        return Activity(
            name=agent.name,
            runtime=agent.runtime,
            lead=agent.coordinator if is_directed else "",
            is_lead=agent.name in leads,
            status=state,
            status_remark=statuses[agent.pk].remark,
            state=state,
            working_since=began_work,
            idle_since=None if began_work else idle_since(agent, state, turn),
            task=held.get(agent.pk),
            last_words=last_words.get(agent.pk),
            turns=turn_counts.get(agent.pk, 0),
            commits=commits[agent.pk],
            usage=usages.get(agent.name),
        )

    rows = [AgentRow(agent, activity_of(agent), statuses[agent.pk]) for agent in shown]
    return Sheet(rows, used.total)


def idle_since(agent: Agent, state: str, turn: Turn | None) -> datetime | None:
    if state == PaneState.UNKNOWN:  # it may well be working
        return None
    if turn and turn.ended_at:
        return turn.ended_at
    if turn and state in STOPS:
        return max(turn.started_at, agent.event_at or turn.started_at)
    if turn and agent.binding:  # a dialog, say, has stopped it in the middle of its turn
        return max(turn.started_at, agent.binding.state_at)
    if agent.turn_ended_at:
        return agent.turn_ended_at
    return agent.binding.created_at if agent.binding else None


def newest_of_each(shown: list[Agent], newest_first: QuerySet[Turn] | QuerySet[Entry]) -> Q:
    newest = newest_first.filter(agent=OuterRef("pk")).values("pk")[:1]
    rows = Agent.objects.filter(pk__in=[agent.pk for agent in shown])
    return Q(pk__in=rows.values(row=Subquery(newest)))


def last_words_of(shown: list[Agent]) -> dict[int, LastWords]:
    """A hook tells of a turn's end first, but only the transcript has what is said during one."""
    answered = Turn.objects.filter(ending=Turn.Ending.ANSWERED).exclude(answer="")
    turns = Turn.objects.filter(newest_of_each(shown, answered.reverse()))
    said = Entry.objects.filter(kind=Kind.ANSWER, subagent="", rewound=False).exclude(text="")
    entries = Entry.objects.filter(newest_of_each(shown, said.reverse()))
    found = [
        *turns.values_list("ended_at", "agent", Left("answer", 2 * LONGEST_WORDS)),
        *entries.values_list("at", "agent", Left("text", 2 * LONGEST_WORDS)),
    ]
    newest = {agent: (text, at) for at, agent, text in sorted(found)}
    return {agent: LastWords(text=readable(text), at=at) for agent, (text, at) in newest.items()}


def readable(markdown: str) -> str:
    """On one line, with a mark where a heading or an item would run into what follows."""
    parts = (part for block in tree.blocks(markdown) for part in block.walk())
    line = ""
    for text in filter(None, (part.text for part in parts if part.kind in LINES)):
        if line:
            line += " " if line.endswith(PAUSES) else " · "
        line += text
    return Truncator(line).chars(LONGEST_WORDS)


def commits_of(
    shown: list[Agent], since: datetime, turns: QuerySet[Turn]
) -> dict[int, MadeCommits]:
    made: dict[int, MadeCommits] = defaultdict(MadeCommits)
    of_another = Commit.objects.filter(sha=OuterRef("sha")).exclude(agent=OuterRef("agent"))
    commits = Commit.objects.filter(agent__in=shown, at__gte=since)

    counts = commits.values_list("agent").annotate(
        every=Count("pk"), doubtful=Count("pk", filter=Q(Exists(of_another)))
    )
    for agent, count, shared in counts:
        made[agent] = MadeCommits(count=count, shared=shared)

    place = Window(RowNumber(), partition_by="agent", order_by=["-at", "-pk"])
    placed = commits.annotate(place=place, shared=Exists(of_another))
    latest = placed.filter(place__lte=COMMITS_LISTED)
    for commit in latest.order_by("-at", "-pk"):
        made[commit.agent_id].latest.append(MadeCommit.model_validate(commit, from_attributes=True))

    unverified = turns.filter(git=Turn.Git.UNVERIFIED)
    for agent in unverified.values_list("agent", flat=True).distinct():
        made[agent].verified = False
    return made
