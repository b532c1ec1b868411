"""An agent's page, and the parts of it that the browser keeps current."""

from django.http import HttpResponse
from django.shortcuts import render

from fleet import agents, needs, sends
from fleet.api.base import Request
from fleet.models import Agent, Episode, Role
from fleet.needs import Need
from fleet.views.base import allow
from fleet.views.board_forms import PickOption
from fleet.views.submitting import submit

MOST_STUCK = 5


def status_of(agent: Agent) -> dict[str, object]:
    if agent.binding:
        agent.binding.watch()
    stuck = sends.stuck().filter(agent=agent)[:MOST_STUCK]
    drawn = {send.get_absolute_url() for send in stuck}
    others = [need for need in needs.present(agent) if not is_drawn_anyway(need, drawn)]
    return {"agent": agent, "needs": others, "stuck": stuck}


def is_drawn_anyway(need: Need, paths_of_sends: set[str]) -> bool:
    """A dialog comes with the screen, and a stuck send has a card of its own."""
    if need.kind == Episode.Kind.DIALOG:
        return True
    return any(episode.path in paths_of_sends for episode in need.episodes)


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


@allow(Role.OPERATOR, "POST")
def pick_option(request: Request, name: str) -> HttpResponse:
    return submit(request, PickOption, agents.find(name))
