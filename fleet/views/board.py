"""The count of what needs a person, and the pages and forms of sends."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents, health, sends
from fleet.api.base import Request
from fleet.models import Alert, Role
from fleet.views.base import allow, shared_by_viewers
from fleet.views.board_forms import AnswerDialog, SendText, SettleSend
from fleet.views.submitting import submit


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
