"""The accounts that we derived of sessions which ended with no snapshot."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow, paged
from handoffs.briefing import rescue_search
from handoffs.models import Rescue


@allow(Role.COORDINATOR)
def rescue_list(request: Request) -> HttpResponse:
    found = rescue_search.log(request.caller, request.GET.get("agent", ""))
    return render(request, "handoffs/rescues.html", {"page": paged(request, found)})


@allow(Role.COORDINATOR)
def rescue_page(request: Request, pk: int) -> HttpResponse:
    rescue = get_object_or_404(Rescue, pk=pk)
    return render(request, "handoffs/rescue.html", {"rescue": rescue})
