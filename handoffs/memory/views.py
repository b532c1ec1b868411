"""The page of shared directives, and the forms that change directives, gates and to-dos."""

from django.http import HttpResponse
from django.shortcuts import render

from fleet import agents
from fleet.errors import Problem
from fleet.models import Role
from fleet.web.api import Request
from fleet.web.pages import allow
from fleet.web.submitting import posted_row, submit
from handoffs.memory import directives, forms
from handoffs.models import Directive, Gate


@allow(Role.COORDINATOR, "GET", "HEAD", "POST")
def shared_directives(request: Request) -> HttpResponse:
    if "retire" in request.POST:
        directive = posted_row(request, "retire", Directive.objects.filter(agent=None))
        return submit(request, forms.RetireDirective, directive)
    if request.method == "POST":
        return submit(request, forms.AddSharedDirective, None)
    context = {"directives": directives.shared().prefetch_related("gates"), "agent": None}
    return render(request, "handoffs/directives.html", context)


@allow(Role.COORDINATOR, "POST")
def change_memory(request: Request, name: str) -> HttpResponse:
    agent = agents.find(name)
    if "retire" in request.POST:
        directive = posted_row(request, "retire", agent.directives.all())
        return submit(request, forms.RetireDirective, directive)
    if "done" in request.POST:
        return submit(request, forms.FinishTodo, posted_row(request, "done", agent.todos.all()))
    if "tag" in request.POST:
        return submit(request, forms.AddDirective, agent)
    return submit(request, forms.AddTodo, agent)


@allow(Role.OPERATOR, "POST")
def change_gate(request: Request) -> HttpResponse:
    if "directive" in request.POST:
        directive = posted_row(request, "directive", Directive.objects.all())
        return submit(request, forms.AddGate, directive)
    if "unlock" in request.POST:
        return submit(request, forms.UnlockGate, posted_row(request, "unlock", Gate.objects.all()))
    if "remove" in request.POST:
        return submit(request, forms.RemoveGate, posted_row(request, "remove", Gate.objects.all()))
    raise Problem("bad-request", "Add, unlock or remove a gate.")
