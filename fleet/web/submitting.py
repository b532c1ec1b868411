"""Answering a posted form, with htmx or without JavaScript."""

from typing import TypeVar

from django import forms
from django.contrib import messages
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from fleet.web.api import Request
from fleet.web.base_form import ActionForm, Subject
from fleet.web.submissions import Outcome

Record = TypeVar("Record", bound=Model)


def submit(request: Request, kind: type[ActionForm[Subject]], subject: Subject) -> HttpResponse:
    form = kind(request, subject, request.POST)
    if outcome := form.submit():
        return go_on(request, outcome)
    return refused(request, form)


def go_on(request: HttpRequest, outcome: Outcome) -> HttpResponse:
    if outcome.message:
        messages.success(request, outcome.message, extra_tags=outcome.follows)
    url = outcome.url or came_from(request)
    if is_htmx(request):
        return HttpResponseClientRedirect(url)
    return redirect(url)


def refused(request: HttpRequest, form: ActionForm[Subject]) -> HttpResponse:
    """The form with its errors and its text. htmx puts it in the old one's place."""
    if is_htmx(request):
        return render(request, form.template, {"form": form}, status=422)
    context = {"form": form, "came_from": came_from(request)}
    return render(request, "fleet/refused.html", context, status=422)


def came_from(request: HttpRequest) -> str:
    """The page that the form was first on. One that was refused carries it along."""
    url = request.POST.get("came_from") or request.headers.get("Referer", "")
    is_whole = url.startswith(("/", "http://", "https://"))
    if is_whole and url_has_allowed_host_and_scheme(url, request.get_host()):
        return url
    return "/"


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def posted_row(request: HttpRequest, field: str, rows: QuerySet[Record]) -> Record:
    """The subject of a form that names it in a field, and not in its address."""
    try:
        row: Record = forms.ModelChoiceField(rows).clean(request.POST.get(field))
    except forms.ValidationError:
        raise Http404 from None
    return row
