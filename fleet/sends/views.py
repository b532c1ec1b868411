"""The page of a send, and the forms that type into a pane."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents, sends
from fleet.models import Role
from fleet.sends.forms import AnswerDialog, PickOption, SendText, SettleSend, TypeAnswer
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit


@allow(Role.OPERATOR, "POST")
def add_send(request: Request, name: str) -> HttpResponse:
    return submit(request, SendText, agents.find(name))


@allow(Role.OPERATOR, "POST")
def answer(request: Request, name: str) -> HttpResponse:
    return submit(request, AnswerDialog, agents.find(name))


@allow(Role.OPERATOR, "POST")
def pick_option(request: Request, name: str) -> HttpResponse:
    return submit(request, PickOption, agents.find(name))


@allow(Role.OPERATOR, "POST")
def type_answer(request: Request, name: str) -> HttpResponse:
    return submit(request, TypeAnswer, agents.find(name))


@allow(Role.COORDINATOR)
def send_page(request: Request, pk: int) -> HttpResponse:
    send = get_object_or_404(sends.listing(), pk=pk)
    return render(request, "fleet/send.html", {"send": send})


@allow(Role.OPERATOR, "POST")
def act_on_send(request: Request, pk: int) -> HttpResponse:
    return submit(request, SettleSend, get_object_or_404(sends.listing(), pk=pk))
