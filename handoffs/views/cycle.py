from datetime import datetime
from typing import Any

from django.core.cache import cache
from django.db.models import Count, Q, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents, clock
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import Agent, Role, Session
from fleet.views.base import allow, back, shared_by_viewers, whole_number
from handoffs.archive import snapshots
from handoffs.briefing import composing
from handoffs.cycle import beginning, policies, prompts, settling
from handoffs.formats.skills import ACTIONS
from handoffs.memory import gates, orders, todo_list
from handoffs.models import Directive, Gate, Handoff, Todo

WEEK = 7 * 86400
CHART_WIDTH, CHART_HEIGHT = 600, 100


def week_in_figures() -> dict[str, Any]:
    recent = {"created_at__gt": clock.ago(WEEK)}
    totals = Handoff.objects.filter(**recent).aggregate(
        done=Count("pk", filter=Q(state="done") & ~Q(action="wake")), held=Sum("held_seconds")
    )
    holding = Handoff.objects.filter(state="held").values_list("changed_at", flat=True)
    held = (totals["held"] or 0) + sum((clock.now() - since).total_seconds() for since in holding)
    unplanned = Session.objects.filter(cause__in=[Session.UNPLANNED, "cleared"], **recent).count()
    return {"done": totals["done"], "unplanned": unplanned, "held": clock.span(held)}


@allow(Role.COORDINATOR)
@shared_by_viewers
def attention(request: Request) -> HttpResponse:
    context = {"handoffs": settling.needing_a_person()[:50], "paused": policies.paused()[:50]}
    return render(request, "handoffs/parts/attention.html", context)


@allow(Role.COORDINATOR)
def figures(request: Request) -> HttpResponse:
    context = {"week": cache.get_or_set("week", week_in_figures, 3)}
    return render(request, "handoffs/parts/figures.html", context)


def chart(agent: Agent) -> dict[str, Any]:
    """Context use over the latest readings, with a mark where each session began."""
    readings = list(agent.readings.exclude(percent=None).order_by("-pk")[:300])[::-1]
    if not readings:
        return {}
    start, starts = (
        readings[0].created_at,
        agent.sessions.filter(created_at__gt=readings[0].created_at),
    )
    sessions = list(starts.order_by("pk")[:100])
    end = max(each.created_at for each in (readings[-1], *sessions))

    def x(moment: datetime) -> float:
        return round(
            4
            + (CHART_WIDTH - 8)
            * (moment - start).total_seconds()
            / max((end - start).total_seconds(), 1),
            1,
        )

    points = [(x(each.created_at), CHART_HEIGHT - min(each.percent or 0, 100)) for each in readings]
    return {
        "points": " ".join(f"{across},{down:.1f}" for across, down in [points[0], *points]),
        "marks": [(x(session.created_at), session) for session in sessions],
        "start": start,
    }


@allow(Role.COORDINATOR)
def agent_log(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    latest, setting = agent.handoffs.order_by("pk").last(), policies.policy(agent)
    context = {
        "agent": agent,
        "handoff": latest,
        "next": latest and prompts.next_step(latest),
        "chart": chart(agent),
        "threshold_y": CHART_HEIGHT - setting.threshold,
        "snapshots": snapshots.log(request.caller, agent=name)[:20],
    }
    return render(request, "handoffs/parts/agent_log.html", context)


@allow(Role.COORDINATOR)
def agent_controls(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    context = {"agent": agent, "actions": ACTIONS, "autopilot": policies.policy(agent)}
    context |= {
        "directives": orders.directives(agent).prefetch_related("gates"),
        "todos": todo_list.todos(agent),
    }
    return render(request, "handoffs/parts/agent_controls.html", context)


@allow(Role.COORDINATOR)
def fleet_controls(request: Request) -> HttpResponse:
    context = {"actions": ACTIONS, "autopilot": policies.policy(None)}
    return render(request, "handoffs/parts/autopilot.html", context)


@allow(Role.COORDINATOR)
def briefing_page(request: Request, name: str) -> HttpResponse:
    composing.refresh(agent := agents.find(name), 2)
    return render(
        request,
        "handoffs/briefing.html",
        {"agent": agent, "text": composing.Briefing(agent).text()},
    )


@allow(Role.COORDINATOR, "POST")
def request_handoff(request: Request, name: str) -> HttpResponse:
    action, form = request.POST.get("action", ""), request.POST.get("form", "standard")
    beginning.request(request.caller.name, agent := agents.find(name), action, form)
    request.caller.audit("request handoff", agent, action)
    return back(request, f"Asked {agent} for a snapshot.")


@allow(Role.OPERATOR, "POST")
def wake(request: Request, name: str) -> HttpResponse:
    beginning.wake(request.caller, agents.find(name))
    return back(request, f"Waking {name}.")


@allow(Role.COORDINATOR, "POST")
def act_on_handoff(request: Request, pk: int) -> HttpResponse:
    act = settling.retry if request.POST.get("action") == "retry" else settling.cancel
    act(request.caller, get_object_or_404(Handoff, pk=pk))
    return back(request)


@allow(Role.OPERATOR, "POST")
def set_autopilot(request: Request) -> HttpResponse:
    field = request.POST.get
    agent = agents.find(field("agent", "")) if field("agent") else None
    threshold = whole_number(field("threshold", ""))
    policies.configure(
        request.caller,
        agent,
        field("mode", ""),
        threshold,
        field("action", ""),
        field("form", "standard"),
    )
    return back(request, "Autopilot is set.")


@allow(Role.COORDINATOR, "POST")
def change_memory(request: Request, name: str) -> HttpResponse:
    agent, field, author = agents.find(name), request.POST.get, request.caller.name
    if "retire" in request.POST:
        directive = get_object_or_404(agent.directives, pk=whole_number(field("retire", "")))
        orders.retire_directive(request.caller, directive)
    elif "done" in request.POST:
        agent.todos.filter(pk=whole_number(field("done", ""))).update(status=Todo.Status.DONE)
    elif "tag" in request.POST:
        orders.add_directive(agent, field("text", ""), field("tag"), author)
    else:
        todo_list.save_todo(agent, field("text", ""), Todo.Status.PENDING, author)
    return back(request)


@allow(Role.OPERATOR, "POST")
def change_gate(request: Request) -> HttpResponse:
    field = request.POST.get
    if "directive" in request.POST:
        directive = get_object_or_404(Directive, pk=whole_number(field("directive", "")))
        gates.promote(request.caller, directive, field("pattern", ""), "regex" in request.POST)
    elif verb := next((verb for verb in ("unlock", "remove") if verb in request.POST), ""):
        gate = get_object_or_404(Gate, pk=whole_number(field(verb, "")))
        (gates.unlock if verb == "unlock" else gates.remove)(request.caller, gate)
    else:
        raise Problem("bad-request", "Add, unlock or remove a gate.")
    return back(request)
