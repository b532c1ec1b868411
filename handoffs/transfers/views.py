"""A transfer's page, with exactly what its taker was given, and the forms that begin one."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet import agents
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit
from handoffs import holdings
from handoffs.briefing import transfer_wording
from handoffs.models import Spool, Transfer
from handoffs.transfers import bundles, settling
from handoffs.transfers.forms import BeginTransfer, FetchBundle, SendSpool, SettleTransfer


@allow(Role.COORDINATOR)
def transfer_page(request: Request, pk: int) -> HttpResponse:
    transfer = settling.find(request.caller, pk)
    context = {
        "transfer": transfer,
        "trail": holdings.trail(transfer),
        "bundle": bundles.without_packs().filter(transfer=transfer).first(),
        "file": transfer_wording.file_of(transfer),
    }
    return render(request, "handoffs/transfer.html", context)


@allow(Role.OPERATOR, "POST")
def begin_transfer(request: Request, name: str) -> HttpResponse:
    return submit(request, BeginTransfer, agents.find(name))


@allow(Role.OPERATOR, "POST")
def send_spool(request: Request, pk: int) -> HttpResponse:
    return submit(request, SendSpool, get_object_or_404(Spool, pk=pk))


@allow(Role.OPERATOR, "POST")
def settle_transfer(request: Request, pk: int) -> HttpResponse:
    return submit(request, SettleTransfer, get_object_or_404(Transfer, pk=pk))


@allow(Role.OPERATOR, "POST")
def fetch_transfer(request: Request, pk: int) -> HttpResponse:
    return submit(request, FetchBundle, get_object_or_404(Transfer, pk=pk))
