"""Turning a person's words into a directive."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from fleet.errors import Problem
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit
from handoffs.models import Word
from handoffs.tasks import listing, words
from handoffs.tasks.forms import MakeDirective


@allow(Role.COORDINATOR, "POST")
def make_directive(request: Request, pk: int) -> HttpResponse:
    rows = Word.objects.filter(pk=pk)
    lines = listing.lines_of(words.said_in(rows, get_object_or_404(rows).agent))
    if not lines:
        raise Problem("not-found", "Those words were purged, or taken back.", 404)
    return submit(request, MakeDirective, lines[0])
