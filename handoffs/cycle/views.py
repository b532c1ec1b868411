"""Handoffs, the autopilot and an agent's memory, as parts of the board and the agent's page."""

from django.core.cache import cache
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents
from fleet.attention import recovery_policy
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit
from handoffs import tasks
from handoffs.board.figures import week_in_figures
from handoffs.briefing import composing
from handoffs.cycle import beginning, policies, prompts
from handoffs.cycle.charts import chart, threshold_height
from handoffs.cycle.forms import RequestHandoff, SetAutopilot, SettleHandoff, Wake
from handoffs.memory import directives, todo_list
from handoffs.models import Handoff
from handoffs.sessions import listing


@allow(Role.COORDINATOR)
def figures(request: Request) -> HttpResponse:
    week = cache.get_or_set("week", week_in_figures, timeout=3)
    return render(request, "handoffs/parts/figures.html", {"week": week})


@allow(Role.COORDINATOR)
def agent_actions(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    latest = agent.handoffs.order_by("pk").last()
    context = {
        "agent": agent,
        "task": tasks.current(agent),
        "handoff": latest,
        "next": prompts.next_step(latest) if latest else "",
        "can_hand_off": beginning.can_be_asked(agent),
    }
    return render(request, "handoffs/parts/agent_actions.html", context)


@allow(Role.COORDINATOR)
def agent_log(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    settled = agent.episodes.exclude(resolved_at=None).defer("capture")
    context = {
        "agent": agent,
        "sends": agent.sends.defer("capture").order_by("-pk")[:8],
        "episodes": settled.order_by("-resolved_at")[:8],
        "chart": chart(agent),
        "threshold_y": threshold_height(agent, policies.policy(agent)),
        "rows": listing.latest_of(request.caller, agent, most=20),
    }
    return render(request, "handoffs/parts/agent_log.html", context)


@allow(Role.COORDINATOR)
def agent_controls(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    context = {
        "agent": agent,
        "autopilot": policies.policy(agent),
        "directives": directives.in_force(agent).prefetch_related("gates"),
        "todos": todo_list.todos(agent),
        "values": agent.values.all(),
    }
    return render(request, "handoffs/parts/agent_controls.html", context)


@allow(Role.COORDINATOR)
def fleet_controls(request: Request) -> HttpResponse:
    context = {
        "agent": None,
        "autopilot": policies.policy(None),
        "recovery": recovery_policy.policy_of(None),
    }
    return render(request, "handoffs/parts/fleet_controls.html", context)


@allow(Role.COORDINATOR)
def briefing_page(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    composing.refresh(agent, 2)
    context = {"agent": agent, "text": composing.Briefing(agent).text()}
    return render(request, "handoffs/briefing.html", context)


@allow(Role.COORDINATOR, "POST")
def request_handoff(request: Request, name: str) -> HttpResponse:
    return submit(request, RequestHandoff, agents.find(name))


@allow(Role.OPERATOR, "POST")
def wake(request: Request, name: str) -> HttpResponse:
    return submit(request, Wake, agents.find(name))


@allow(Role.COORDINATOR, "GET", "HEAD", "POST")
def show_or_settle(request: Request, pk: int) -> HttpResponse:
    handoff = get_object_or_404(Handoff.objects.select_related("agent"), pk=pk)
    if request.method == "POST":
        return submit(request, SettleHandoff, handoff)
    context = {"handoff": handoff, "next": prompts.next_step(handoff)}
    return render(request, "handoffs/handoff.html", context)


@allow(Role.OPERATOR, "POST")
def set_autopilot(request: Request) -> HttpResponse:
    name = request.POST.get("agent")
    return submit(request, SetAutopilot, agents.find(name) if name else None)
