"""One handoff, with every move that it has made."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from fleet.api.base import Request
from fleet.models import Role
from fleet.views.base import allow
from handoffs.cycle import prompts
from handoffs.models import Handoff


@allow(Role.COORDINATOR)
def handoff_page(request: Request, pk: int) -> HttpResponse:
    handoff = get_object_or_404(Handoff.objects.select_related("agent"), pk=pk)
    context = {"handoff": handoff, "next": prompts.next_step(handoff)}
    return render(request, "handoffs/handoff.html", context)
