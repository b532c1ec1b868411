"""An agent's page, and the parts of it that the browser keeps current."""

from django.http import HttpResponse
from django.shortcuts import render

from fleet import agents, sends
from fleet.agents import adoption
from fleet.agents.adoption import Search, Survey
from fleet.agents.forms import AdoptAll, MoveAgent, SetCoordinator, SetLead
from fleet.attention import needs
from fleet.errors import Problem
from fleet.models import Agent, Episode, Role, Worker
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit

MOST_STUCK = 5


def status_of(agent: Agent) -> dict[str, object]:
    if agent.binding:
        agent.binding.watch()
    stuck = sends.stuck().filter(agent=agent)[:MOST_STUCK]
    drawn = {send.get_absolute_url() for send in stuck}
    others = [  # a dialog comes with the screen, and a stuck send has a card of its own
        need
        for need in needs.present(agent)
        if need.kind != Episode.Kind.DIALOG
        and drawn.isdisjoint(each.path for each in need.episodes)
    ]
    return {"agent": agent, "needs": others, "stuck": stuck}


def send_box_of(agent: Agent) -> dict[str, object]:
    takes_sends = not agent.retired_at and sends.next_binding(agent) is not None
    return {"agent": agent, "takes_sends": takes_sends}


@allow(Role.COORDINATOR)
def agent_page(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    return render(request, "fleet/agent.html", status_of(agent) | send_box_of(agent))


@allow(Role.COORDINATOR)
def status(request: Request, name: str) -> HttpResponse:
    return render(request, "fleet/agent/status.html", status_of(agents.find(name)))


@allow(Role.OPERATOR)
def send_box(request: Request, name: str) -> HttpResponse:
    return render(request, "fleet/agent/send_box.html", send_box_of(agents.find(name)))


@allow(Role.OPERATOR)
def offer(request: Request) -> HttpResponse:
    surveys = []
    for host in sorted(Worker.served_hosts()):
        try:
            found = adoption.survey(host, Search())
            found.items = [each for each in found.items if not each.adopted]
            surveys.append((host, found))
        except Problem as problem:
            surveys.append((host, Survey(items=[], troubles=[problem.detail])))
    return render(
        request,
        "fleet/parts/adoption.html",
        {"surveys": surveys, "is_quiet": "quiet" in request.GET},
    )


@allow(Role.OPERATOR, "POST")
def adopt(request: Request) -> HttpResponse:
    return submit(request, AdoptAll, None)


@allow(Role.OPERATOR, "POST")
def move(request: Request, name: str) -> HttpResponse:
    return submit(request, MoveAgent, agents.find(name))


@allow(Role.OPERATOR, "POST")
def set_lead(request: Request, name: str) -> HttpResponse:
    return submit(request, SetLead, agents.find(name))


@allow(Role.OPERATOR, "POST")
def set_coordinator(request: Request, name: str) -> HttpResponse:
    return submit(request, SetCoordinator, agents.find(name))
