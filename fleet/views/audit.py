"""The audit log's page."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from fleet import audit
from fleet.api.base import Request
from fleet.forms import FilterForm, choices
from fleet.models import Role
from fleet.views.base import allow, paged


class AuditFilter(FilterForm):
    who = forms.ChoiceField(required=False, choices=lambda: choices(audit.every("who"), "Anyone"))
    what = forms.ChoiceField(
        required=False, choices=lambda: choices(audit.every("what"), "Anything")
    )
    subject = forms.CharField(
        label="On", required=False, widget=forms.SearchInput({"placeholder": "An agent or a user"})
    )


@allow(Role.COORDINATOR)
def audit_page(request: Request) -> HttpResponse:
    filters = AuditFilter(request.GET)
    page = paged(request, audit.entries(**filters.chosen))
    context = {"filters": filters, "page": page, "lines": audit.lines(page["items"])}
    return render(request, "fleet/audit.html", context)
