from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema, Status

from fleet import agents, attention, console, jobs, reports, sends
from fleet.api.attention import AttentionOut
from fleet.api.base import (
    AGENTS,
    PEOPLE_AND_LEADS,
    Capture,
    Name,
    Page,
    Paged,
    PathText,
    Request,
    page_of,
)
from fleet.api.openapi import SHOWN_ONCE_NOTE
from fleet.inputs import Input
from fleet.models import Agent, Binding
from fleet.service import events, retirement
from fleet.terminal import secrets
from fleet.terminal.menus import Option
from fleet.terminal.screen_reports import ScreenReport

router = Router()


class AgentIn(Input):
    name: Name
    runtime: Name
    worktree: str = Field("", max_length=1000)
    host: PathText = ""
    coordinator: Name = ""
    role: Name = ""


class AgentOut(Schema):
    name: str
    role: str
    runtime: str
    state: str
    trouble: str
    host: str
    worktree: str
    repository: str
    coordinator: str
    is_lead: bool
    attention: AttentionOut | None
    headline: str
    prompted_at: datetime | None
    turn_ended_at: datetime | None
    socket: str | None = Field(None, alias="socket.path")
    pane: str | None = Field(None, alias="binding.pane")
    context_percent: float | None = Field(None, alias="session.context_percent")

    @staticmethod
    def resolve_attention(agent: Agent | dict[str, Any]) -> object:
        if isinstance(agent, dict):
            return agent["attention"]
        return attention.most_pressing(agent)


class NewAgent(AgentOut, populate_by_name=True):
    token: str | None = Field(description=SHOWN_ONCE_NOTE)


class BindIn(Input):
    socket: PathText
    pane: Name


class CommandIn(Input):
    runtime: Name = ""
    argv: list[str] = []
    env: dict[str, str] = {}


class CommandOut(AgentOut, populate_by_name=True):
    command: list[str]


class LaunchIn(Input):
    socket: PathText = ""


class FirstLaunchIn(AgentIn, LaunchIn):
    argv: list[str] = []
    env: dict[str, str] = {}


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


class PickIn(Input):
    option: int  # its position in `options`, counted from 1
    screen: Name


class AnswerIn(Input):
    key: Name
    screen: Name


def record(agent: Agent) -> dict[str, Any]:
    return AgentOut.from_orm(agent).model_dump()


@router.get("/agents", auth=PEOPLE_AND_LEADS, response=Page[AgentOut])
def list_agents(request: Request, paging: Paged, retired: bool = False) -> dict[str, Any]:
    """A lead gets its team."""
    rows = agents.directed_by(request.caller)
    if not retired:
        rows = rows.filter(retired_at=None)
    return page_of(attention.with_episodes(rows), paging)


@router.post("/agents", response={201: NewAgent})
def add_agent(request: Request, body: AgentIn) -> Status[dict[str, Any]]:
    """The agent, with its `token`."""
    agent, secret = agents.add(request.caller, **body.model_dump())
    return Status(201, record(agent) | {"token": secret})


@router.get("/agents/{name}", auth=PEOPLE_AND_LEADS, response=AgentOut)
def show_agent(request: Request, name: str) -> Agent:
    return agents.overseen_by(request.caller, name)


@router.post("/agents/{name}/bind", response=AgentOut)
def bind_agent(request: Request, name: str, body: BindIn) -> Agent:
    return agents.bind(request.caller, agents.find(name), body.socket, body.pane)


@router.post("/agents/{name}/command", response=CommandOut)
def set_launch_command(request: Request, name: str, body: CommandIn) -> dict[str, Any]:
    agent = agents.find(name)
    runtime = body.runtime or agent.runtime
    agents.set_launch_command(request.caller, agent, runtime, body.argv, body.env)
    command = [secrets.masked(word) for word in agent.launch_commands[runtime]]
    return record(agent) | {"command": command}


@router.post("/agents/{name}/launch", response=AgentOut)
def launch_agent(request: Request, name: str, body: LaunchIn) -> Agent:
    return agents.launch(request.caller, agents.find(name), body.socket)


@router.post("/launches", response=AgentOut)
def add_and_launch_agent(request: Request, body: FirstLaunchIn) -> Agent:
    """Add an agent, set its command and launch it. If a new one does not start, it is not kept."""
    given = agents.Description(**body.model_dump(include=set(AgentIn.model_fields)))
    return agents.add_and_launch(request.caller, given, body.argv, body.env, body.socket)


@router.post("/agents/{name}/retire", response=AgentOut)
def retire_agent(request: Request, name: str) -> Agent:
    agent = agents.find(name)
    retirement.retire(request.caller, agent)
    return agent


@router.get("/agents/{name}/screen", auth=PEOPLE_AND_LEADS, response=ScreenOut)
def show_screen(request: Request, name: str) -> Binding:
    """The last look at the pane. Actions carry its `screen` back."""
    agent = agents.overseen_by(request.caller, name)
    if not agent.binding:
        raise sends.no_pane(agent)
    return agent.binding


@router.get("/agents/{name}/screen-report", response=ScreenReportOut)
def report_screen(request: Request, name: str) -> ScreenReport:
    """A fresh look at the pane, for a bug report. Secrets, addresses and home folders are masked."""
    agent = agents.find(name)
    console.binding_of(agent)
    return jobs.ReportScreen(agent.pk).ask_at_pane_of(agent, wait=20)


@router.post("/agents/{name}/answer", response=ScreenOut)
def answer_dialog(request: Request, name: str, body: AnswerIn) -> Binding:
    console.answer(request.caller, agents.find(name), body.key, body.screen)
    return show_screen(request, name)


@router.post("/agents/{name}/pick", response=ScreenOut)
def pick_option(request: Request, name: str, body: PickIn) -> Binding:
    """Choose one of the screen's `options`. The first is 1."""
    console.pick(request.caller, agents.find(name), body.option, body.screen)
    return show_screen(request, name)


@router.post("/events", auth=AGENTS, response=reports.Reply)
def report_event(request: Request, body: reports.HookEvent) -> reports.Reply:
    """For the hooks that `fleet install` sets up."""
    answer = events.receive(request.caller.as_agent(), body)
    return reports.Reply(context=answer.context, deny=answer.deny)
