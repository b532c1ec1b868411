from django.http import HttpResponse

from fleet import agents, attention
from fleet.models import Role
from fleet.recovery.forms import DismissForm, RecoveryForm, ReviveAllForm, ReviveForm
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import submit


@allow(Role.OPERATOR, "POST")
def revive(request: Request, name: str) -> HttpResponse:
    return submit(request, ReviveForm, agents.find(name))


@allow(Role.OPERATOR, "POST")
def revive_all(request: Request) -> HttpResponse:
    return submit(request, ReviveAllForm, None)


@allow(Role.OPERATOR, "POST")
def dismiss(request: Request, pk: int) -> HttpResponse:
    return submit(request, DismissForm, attention.find(pk))


@allow(Role.OPERATOR, "POST")
def set_recovery(request: Request, name: str = "") -> HttpResponse:
    return submit(request, RecoveryForm, agents.find(name) if name else None)
