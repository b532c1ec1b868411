"""Released helpers of the pages, which `fleet.views.submitting` has replaced."""

from django.http import HttpRequest, HttpResponse

from fleet.api.base import Request
from fleet.errors import Problem
from fleet.submissions import Outcome
from fleet.views.access import posted_access_form
from fleet.views.submitting import go_on


def back(request: HttpRequest, message: str = "") -> HttpResponse:
    return go_on(request, Outcome(message))


def change_access(request: Request) -> str:
    form = posted_access_form(request)
    if outcome := form.submit():
        return outcome.secret
    raise Problem("bad-request", form.errors.as_text())
