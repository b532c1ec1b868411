"""The board, the console, and the pages of an agent and of a send."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents, health, sends
from fleet.api.base import Request
from fleet.models import Alert, AuditEntry, Role
from fleet.views.base import allow, paged, shared_by_viewers
from fleet.views.board_forms import AgentFilter, AnswerDialog, SendText, SettleSend
from fleet.views.submitting import is_htmx, submit

MOST_CARDS = 50


def attention() -> dict[str, object]:
    return {
        "stuck": sends.stuck()[:MOST_CARDS],
        "waiting": health.waiting_agents()[:MOST_CARDS],
        "sockets": health.troubled_sockets(),
    }


@allow(Role.COORDINATOR)
@shared_by_viewers
def board(request: Request) -> HttpResponse:
    filters = AgentFilter(request.GET)
    page = paged(request, filters.narrow(agents.everyone().defer("binding__capture")))
    if is_htmx(request):
        return render(request, "fleet/parts/agents.html", {"page": page})
    return render(request, "fleet/board.html", {"filters": filters, "page": page, **attention()})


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


@allow(Role.OPERATOR, "POST")
def add_send(request: Request, name: str) -> HttpResponse:
    return submit(request, SendText, agents.find(name))


@allow(Role.OPERATOR, "POST")
def answer(request: Request, name: str) -> HttpResponse:
    return submit(request, AnswerDialog, agents.find(name))


@allow(Role.COORDINATOR)
def send_page(request: Request, pk: int) -> HttpResponse:
    send = get_object_or_404(sends.listing(), pk=pk)
    return render(request, "fleet/send.html", {"send": send})


@allow(Role.OPERATOR, "POST")
def act_on_send(request: Request, pk: int) -> HttpResponse:
    return submit(request, SettleSend, get_object_or_404(sends.listing(), pk=pk))


@allow(Role.COORDINATOR)
def audit(request: Request) -> HttpResponse:
    page = paged(request, AuditEntry.objects.order_by("-pk"))
    return render(request, "fleet/audit.html", {"page": page})
