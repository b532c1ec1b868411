from datetime import datetime
from typing import Annotated, Any

from ninja import Field, Schema

from fleet import agents, attention, jobs
from fleet.access import Caller, teams
from fleet.agents import adoption
from fleet.agents.adoption import Search, Survey
from fleet.attention.operations import AttentionOut
from fleet.errors import Problem
from fleet.hooks import reports
from fleet.models import Agent, Binding
from fleet.quota.showing import Quota, quota_of, with_quota
from fleet.recovery import overnight
from fleet.sends import console
from fleet.service import events, retirement
from fleet.terminal import runtimes, secrets
from fleet.terminal.menus import Option
from fleet.terminal.screen_reports import ScreenReport
from fleet.web.api import (
    AGENTS,
    OPERATORS,
    PEOPLE_AND_LEADS,
    Capture,
    Name,
    Page,
    Paging,
    PathText,
    page_of,
)
from fleet.web.declaring import AgentName, Argv, Folder, Hint, Host, command, operation, tool
from fleet.web.openapi import SHOWN_ONCE_NOTE
from handoffs import status, tasks

RUNTIMES = ", ".join(runtimes.CHOICES)
AgentRole = Annotated[Name, "Such as implementer or reviewer"]
Socket = Annotated[PathText, Hint.FILE, "A tmux socket; the service's own by default"]
Screen = Annotated[Name, "As `fleet sends show` or `fleet dialog show` printed it"]


class ItsTask(Schema):
    id: int
    title: str
    state: str


class AgentOut(Schema):
    name: str
    role: str
    runtime: str
    status: str = Field(description=status.EXPLAINED)
    state: str = Field(description="Its pane's alone, which may be `ready` at a usage limit")
    trouble: str
    host: str
    worktree: str
    repository: str
    coordinator: str
    is_lead: bool
    attention: AttentionOut | None
    task: ItsTask | None
    quota: list[Quota] = Field(description="Its account's windows that have not been reset")
    headline: str
    prompted_at: datetime | None
    turn_ended_at: datetime | None
    socket: str | None = Field(None, alias="socket.path")
    pane: str | None = Field(None, alias="binding.pane")
    context_percent: float | None = Field(None, alias="session.context_percent")

    @staticmethod
    def resolve_status(agent: Agent | dict[str, Any]) -> object:
        if isinstance(agent, dict):
            return agent["status"]
        return getattr(agent, "listed_status", None) or status.of(agent).word

    @staticmethod
    def resolve_attention(agent: Agent | dict[str, Any]) -> object:
        if isinstance(agent, dict):
            return agent["attention"]
        return attention.most_pressing(agent)

    @staticmethod
    def resolve_task(agent: Agent | dict[str, Any]) -> object:
        return agent["task"] if isinstance(agent, dict) else tasks.current(agent)

    @staticmethod
    def resolve_quota(agent: Agent | dict[str, Any]) -> object:
        return agent["quota"] if isinstance(agent, dict) else quota_of(agent)


class NewAgent(AgentOut, populate_by_name=True):
    token: str | None = Field(description=SHOWN_ONCE_NOTE)


class CommandOut(AgentOut, populate_by_name=True):
    command: list[str]


class MovedOut(AgentOut, populate_by_name=True):
    advice: str = Field(description="What is left to do")


class OptionOut(Schema):
    label: str
    description: str


class ScreenOut(Schema):
    state: str
    screen: str
    capture: Capture
    options: list[OptionOut]

    @staticmethod
    def resolve_options(binding: Binding) -> list[Option]:
        menu = binding.menu
        return menu.options if menu else []


class ScreenReportOut(Schema):
    runtime: str
    title: str
    command: str
    cursor: str
    capture: Capture


def record(agent: Agent) -> dict[str, Any]:
    return AgentOut.from_orm(agent).model_dump()


@command(
    "agent list",
    columns="name runtime status context_percent pane worktree",
    empty="No agents. Start one with `fleet launch`.",
    renamed={"retired": "all"},
)
@tool(
    "list_agents",
    "As a lead: the agents of your team, each with its status, its context and any trouble.",
    for_leads=True,
    without="retired",
)
@operation("GET /agents", PEOPLE_AND_LEADS, Page[AgentOut])
def list_agents(
    caller: Caller, paging: Paging, retired: Annotated[bool, "Retired ones too"] = False
) -> dict[str, Any]:
    """List agents, each with its status. A lead gets its team."""
    rows = agents.everyone()
    if caller.agent:
        rows = rows.filter(pk__in=teams.team_of(caller.agent))
    rows = rows if retired else rows.filter(retired_at=None)
    page = page_of(tasks.with_current(attention.with_episodes(with_quota(rows))), paging)
    statuses = status.of_each(page["items"])
    for agent in page["items"]:
        agent.listed_status = statuses[agent.pk].word
    return page


@command("agent add NAME")
@operation("POST /agents", OPERATORS, NewAgent, 201)
def add_agent(
    caller: Caller,
    name: AgentName,
    runtime: Annotated[Name, f"{RUNTIMES}; manual for one outside tmux"],
    worktree: Folder = "",
    host: Host = "",
    coordinator: AgentName = "",
    role: AgentRole = "",
) -> dict[str, Any]:
    """Register an agent. Its token is shown once."""
    given = agents.Description(name, runtime, worktree, host, coordinator, role)
    agent, secret = agents.add(caller, given)
    return record(agent) | {"token": secret}


@operation("GET /agents/{name}", PEOPLE_AND_LEADS, AgentOut)
def show_agent(caller: Caller, name: AgentName) -> Agent:
    return agents.overseen_by(caller, name)


@command("agent bind NAME", fields="name runtime status worktree socket pane")
@operation("POST /agents/{name}/bind", OPERATORS, AgentOut)
def bind_agent(
    caller: Caller,
    name: AgentName,
    socket: Annotated[PathText, Hint.FILE, "tmux display -p '#{socket_path}'"],
    pane: Annotated[Name, "tmux display -p '#{pane_id}'"],
) -> Agent:
    """Adopt a runtime that already runs in a pane."""
    return agents.bind(caller, agents.find(name), socket, pane)


@command("agent move NAME WORKTREE", says="{advice}")
@operation("POST /agents/{name}/move", OPERATORS, MovedOut)
def move_agent(caller: Caller, name: AgentName, worktree: Folder) -> dict[str, Any]:
    """Say where an agent's worktree is now, after it was renamed or removed."""
    agent = agents.move(caller, agents.find(name), worktree)
    return record(agent) | {"advice": agents.after_a_move(agent)}


@command("agent command NAME", without="env")
@operation("POST /agents/{name}/command", OPERATORS, CommandOut)
def set_launch_command(
    caller: Caller,
    name: AgentName,
    runtime: Annotated[Name, "Its own by default"] = "",
    argv: Argv = [],
    env: dict[str, str] = {},
) -> dict[str, Any]:
    """Set what a restart or a wake runs."""
    agent = agents.find(name)
    runtime = runtime or agent.runtime
    agents.set_launch_command(caller, agent, runtime, argv, env)
    words = [secrets.masked(word) for word in agent.launch_commands[runtime]]
    return record(agent) | {"command": words}


@operation("POST /agents/{name}/launch", OPERATORS, AgentOut)
def launch_agent(caller: Caller, name: AgentName, socket: Socket = "") -> Agent:
    return agents.launch(caller, agents.find(name), socket)


@command(
    "launch NAME --worktree",
    says="{name} runs in pane {pane}. To open it: fleet attach {name}",
    without="env",
)
@operation("POST /launches", OPERATORS, AgentOut)
def add_and_launch_agent(
    caller: Caller,
    name: AgentName,
    runtime: Annotated[Name, RUNTIMES],
    worktree: Folder = "",
    host: Host = "",
    coordinator: AgentName = "",
    role: AgentRole = "",
    socket: Socket = "",
    argv: Argv = [],
    env: dict[str, str] = {},
) -> Agent:
    """Add an agent, set its command and launch it. If a new one does not start, it is not kept."""
    given = agents.Description(name, runtime, worktree, host, coordinator, role)
    with agents.on_trial(caller, given) as agent:
        command = argv or [agent.terminal.program]
        agents.set_launch_command(caller, agent, agent.runtime, command, env)
        return agents.launch(caller, agent, socket)


@command("agent retire NAME", fields="name state")
@operation("POST /agents/{name}/retire", OPERATORS, AgentOut)
def retire_agent(caller: Caller, name: AgentName) -> Agent:
    """End an agent's tokens and keep its history. Its process is left running."""
    agent = agents.find(name)
    retirement.retire(caller, agent)
    return agent


@command("dialog show NAME", "Show an agent's screen.")
@operation("GET /agents/{name}/screen", PEOPLE_AND_LEADS, ScreenOut)
def show_screen(caller: Caller, name: AgentName) -> Binding:
    """The last look at the pane. Actions carry its `screen` back."""
    return console.binding_of(agents.overseen_by(caller, name))


@command("agent report NAME")
@operation("GET /agents/{name}/screen-report", OPERATORS, ScreenReportOut)
def report_screen(name: AgentName) -> ScreenReport:
    """A fresh look at the pane, for a bug report. Secrets, addresses and home folders are masked."""
    agent = agents.find(name)
    console.binding_of(agent)
    return jobs.ReportScreen(agent.pk).ask_at_pane_of(agent, wait=20)


@command("dialog answer NAME KEY", fields="state screen")
@operation("POST /agents/{name}/answer", OPERATORS, ScreenOut)
def answer_dialog(
    caller: Caller,
    name: AgentName,
    key: Annotated[Name, "Enter, Escape, Up, Down, y, n or a digit"],
    screen: Screen,
) -> Binding:
    """Press one key in the dialog that you saw."""
    console.answer(caller, agents.find(name), key, screen)
    return console.binding_of(agents.find(name))


@command("dialog pick NAME OPTION", fields="state screen")
@operation("POST /agents/{name}/pick", OPERATORS, ScreenOut)
def pick_option(
    caller: Caller,
    name: AgentName,
    option: Annotated[int, "Its place among the screen's options. The first is 1."],
    screen: Screen,
) -> Binding:
    """Choose an option of the dialog that you saw."""
    console.pick(caller, agents.find(name), option, screen)
    return console.binding_of(agents.find(name))


@command("dialog type NAME TEXT", fields="state screen")
@operation("POST /agents/{name}/type", OPERATORS, ScreenOut)
def type_answer(
    caller: Caller,
    name: AgentName,
    text: Annotated[str, Field(max_length=console.LONGEST_ANSWER), "One line"],
    screen: Screen,
) -> Binding:
    """Answer the question that you saw in your own words."""
    console.type_answer(caller, agents.find(name), text, screen)
    return console.binding_of(agents.find(name))


def needs_no_worker(caller: Caller) -> bool:
    return caller.agent is not None and caller.agent.is_manual


@operation("POST /events", AGENTS, reports.Reply, atomic=needs_no_worker)
def report_event(caller: Caller, body: reports.HookEvent) -> reports.Reply:
    """For the hooks that `fleet install` sets up."""
    answer = events.receive(caller.as_agent(), body)
    return reports.Reply(context=answer.context, deny=answer.deny)


OnlySocket = Annotated[PathText, Hint.FILE, "Search only this tmux server"]
Sockets = Annotated[PathText, "The folder of the user's tmux sockets"]
Current = Annotated[PathText, "The socket of the tmux in which the user sits"]


@operation("GET /adoptions", OPERATORS, Survey)
def find_agents(
    host: PathText = "", socket: OnlySocket = "", folder: Sockets = "", current: Current = ""
) -> Survey:
    """The runtimes that run in a host's tmux servers, adopted or not."""
    return adoption.survey(host, Search(socket, folder, current))


@command("adopt", without="host folder current")
@operation("POST /adoptions", OPERATORS, Survey)
def adopt_agents(
    caller: Caller,
    host: PathText = "",
    socket: OnlySocket = "",
    folder: Sockets = "",
    current: Current = "",
    all: Annotated[bool, "Take on every agent that is found"] = False,
    pane: Annotated[Name, "Take on the agent in this pane, such as %3"] = "",
    name: Annotated[Name, "With a pane; by default its window's, session's or folder's"] = "",
) -> Survey:
    """Add, install and bind `all` of them, or the one in `pane`. Each may have a `refusal`."""
    if not all and not pane:
        raise Problem("invalid-request", "Say which to adopt, with --all or --pane.")
    found = adoption.adopt(caller, host, Search(socket, folder, current), pane, name)
    adopted = agents.everyone().filter(name__in=[each.name for each in found.items if each.adopted])
    found.overnight = overnight.forecast(list(adopted.order_by("name")))
    return found


class PlaceOut(Schema):
    """An agent's place among the teams."""

    name: str
    lead: bool = Field(alias="is_lead")
    team: list[str] = Field(description="The agents in service that it directs")
    coordinator: str
    directed_by: str | None = Field(description="Its coordinator, if that is a lead")

    @staticmethod
    def resolve_team(agent: Agent) -> list[str]:
        return [member.name for member in teams.team_of(agent).filter(retired_at=None)]

    @staticmethod
    def resolve_directed_by(agent: Agent) -> str | None:
        lead = teams.lead_of(agent)
        return lead.name if lead else None


@command("agent lead NAME", without="lead")
@operation("POST /agents/{name}/lead", OPERATORS, PlaceOut)
def set_lead(caller: Caller, name: AgentName, lead: bool = True) -> Agent:
    """Let an agent direct the agents whose coordinator it is, or take that away."""
    agent = agents.find(name)
    agents.set_lead(caller, agent, lead)
    return agent


@command("agent coordinator NAME COORDINATOR")
@operation("POST /agents/{name}/coordinator", OPERATORS, PlaceOut)
def set_coordinator(
    caller: Caller,
    name: AgentName,
    coordinator: Annotated[AgentName, "An agent or a person; '' for none"],
) -> Agent:
    """Name an agent's coordinator. If that is a lead, the agent joins its team."""
    agent = agents.find(name)
    agents.set_coordinator(caller, agent, coordinator)
    return agent
