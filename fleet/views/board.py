from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents, console, health, sends
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import Alert, AuditEntry, Role
from fleet.views.base import allow, back, paged, shared_by_viewers


def attention() -> dict[str, object]:
    return {
        "stuck": sends.stuck()[:50],
        "waiting": health.waiting_agents()[:50],
        "sockets": health.troubled_sockets(),
        "keys": console.KEYS[:11],
    }


@allow(Role.COORDINATOR)
@shared_by_viewers
def board(request: Request) -> HttpResponse:
    rows = agents.everyone().defer("binding__capture")
    rows = rows.filter(retired_at__isnull=not request.GET.get("retired"))
    if words := request.GET.get("q", "").strip():
        fields = ("name", "repository", "coordinator", "host")
        rows = rows.filter(Q(*((f"{f}__icontains", words) for f in fields), _connector=Q.OR))
    if request.headers.get("HX-Request"):
        return render(request, "fleet/parts/agents.html", {"page": paged(request, rows)})
    return render(request, "fleet/board.html", {"page": paged(request, rows), **attention()})


@allow(Role.COORDINATOR)
@shared_by_viewers
def attention_items(request: Request) -> HttpResponse:
    return render(request, "fleet/parts/attention_items.html", attention())


@allow(Role.COORDINATOR)
def console_page(request: Request) -> HttpResponse:
    alerts = Alert.objects.order_by("-pk")[:10]
    return render(request, "fleet/console.html", {"alerts": alerts, **attention()})


@allow(Role.COORDINATOR)
@shared_by_viewers
def pulse(request: Request) -> HttpResponse:
    """The count for the navigation and the tab, and the alerts to notify of."""
    context = {"count": health.needing_a_person(), "alerts": Alert.objects.order_by("-pk")[:5]}
    return render(request, "fleet/pulse.html", context)


@allow(Role.COORDINATOR)
def agent_page(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    context = {
        "agent": agent,
        "sends": sends.listing().filter(agent=agent)[:8],
        "keys": console.KEYS[:11],
        "typed": request.session.pop("unsent", ""),
    }
    return render(request, "fleet/agent.html", context)


@allow(Role.OPERATOR, "POST")
def add_send(request: Request, name: str) -> HttpResponse:
    text = request.POST.get("text", "")
    try:
        send = sends.submit(request.caller, agents.find(name), text, "force" in request.POST)
    except Problem:
        request.session["unsent"] = text
        raise
    return back(request, f"Send {send.pk} is queued.")


@allow(Role.OPERATOR, "POST")
def answer(request: Request, name: str) -> HttpResponse:
    key = request.POST.get("key", "")
    console.answer(request.caller, agents.find(name), key, request.POST.get("screen", ""))
    return back(request, f"Pressed {key} for {name}.")


@allow(Role.COORDINATOR)
def send_page(request: Request, pk: int) -> HttpResponse:
    context = {"send": get_object_or_404(sends.listing(), pk=pk), "keys": console.KEYS[:11]}
    return render(request, "fleet/send.html", context)


@allow(Role.OPERATOR, "POST")
def act_on_send(request: Request, pk: int) -> HttpResponse:
    action = request.POST.get("action", "")
    if action not in ("release", "clear", "cancel", "confirm"):
        raise Problem("bad-request", "Choose release, clear, cancel or confirm.")
    send = get_object_or_404(sends.listing(), pk=pk)
    send = console.act(request.caller, send, action, request.POST.get("screen", ""))
    return back(request, f"Send {pk} is {send.state}.")


@allow(Role.COORDINATOR)
def audit(request: Request) -> HttpResponse:
    page = paged(request, AuditEntry.objects.order_by("-pk"))
    return render(request, "fleet/audit.html", {"page": page})
