from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from adepts.models import Workpad
from fleet.models import Role, Session
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit
from handoffs.domains.forms import BringUpToDate, JournalFromSession, JournalFromTask
from handoffs.models import Task


@allow(Role.COORDINATOR, "POST")
def journal_from_session(request: Request, pk: int) -> HttpResponse:
    return submit(request, JournalFromSession, get_object_or_404(Session, pk=pk))


@allow(Role.COORDINATOR, "POST")
def journal_from_task(request: Request, pk: int) -> HttpResponse:
    return submit(request, JournalFromTask, get_object_or_404(Task, pk=pk))


@allow(Role.OPERATOR, "POST")
def bring_up_to_date(request: Request, pk: int) -> HttpResponse:
    return submit(request, BringUpToDate, get_object_or_404(Workpad, pk=pk))
