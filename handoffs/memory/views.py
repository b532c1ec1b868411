"""The directives for the fleet and for each repository."""

from django.http import HttpResponse
from django.shortcuts import render

from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import posted_row, submit
from handoffs.memory import directives, forms
from handoffs.models import Directive


@allow(Role.COORDINATOR, "GET", "HEAD", "POST")
def shared_directives(request: Request) -> HttpResponse:
    if "retire" in request.POST:
        directive = posted_row(request, "retire", Directive.objects.filter(agent=None))
        return submit(request, forms.RetireDirective, directive)
    if request.method == "POST":
        return submit(request, forms.AddSharedDirective, None)
    context = {"directives": directives.shared().prefetch_related("gates"), "agent": None}
    return render(request, "handoffs/directives.html", context)
