"""What keeps every page current, and the pages and forms of sends."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents, sends
from fleet.attention import needs
from fleet.changes import following
from fleet.models import Alert, Role
from fleet.sends.forms import AnswerDialog, SendText, SettleSend
from fleet.web.api import Request
from fleet.web.pages import allow, whole_number
from fleet.web.sharing import shared_by_viewers
from fleet.web.submitting import submit


@allow(Role.COORDINATOR)
@shared_by_viewers
def pulse(request: Request) -> HttpResponse:
    """The count for the navigation and the tab, and the alerts to notify of."""
    context = {"count": len(needs.present()), "alerts": Alert.objects.order_by("-pk")[:5]}
    return render(request, "fleet/pulse.html", context)


@allow(Role.COORDINATOR)
def stream_changes(request: Request) -> HttpResponse:
    after = whole_number(request.GET.get("after", ""), default=request.cursor)
    follower = following.follower_for(request.caller, following.resumed_from(request, after))
    return following.stream_to(request, follower)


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
