"""The forms of a workpad's pages. Each that writes waits for the worker of the workpad's host."""

from operator import itemgetter
from typing import Any

from django import forms
from django.urls import reverse

from adepts import workpads
from adepts.models import Workpad
from fleet.access import Caller
from fleet.forms import ActionForm, Button, FilterForm, Layout, choices, hidden_text
from fleet.submissions import Outcome

Domain = dict[str, Any]  # as the worker's reading has it
# The field to sort by, and whether the largest comes first
ORDERS = {"name": ("slug", False), "active": ("last_active", True), "sessions": ("sessions", True)}
STATES = ("active", "split", "merged", "unmigrated", "broken")


class Words(forms.CharField):
    def clean(self, value: object) -> list[str]:
        text: str = super().clean(value)
        return text.split()


class RosterFilter(FilterForm):
    q = forms.CharField(label="Filter", required=False, widget=forms.SearchInput)
    status = forms.ChoiceField(required=False, choices=choices(STATES, "any"))
    sort = forms.ChoiceField(label="Sort by", required=False, choices=choices(ORDERS))

    def narrow(self, domains: list[Domain]) -> list[Domain]:
        field, largest_first = ORDERS[self.chosen.get("sort") or "name"]
        return sorted(filter(self.admits, domains), key=itemgetter(field), reverse=largest_first)

    def admits(self, domain: Domain) -> bool:
        status = self.chosen.get("status")
        if status and status != domain["state"]:
            return False
        text = " ".join([domain["slug"], domain["summary"], *domain["covers"]])
        return self.chosen.get("q", "").lower() in text.lower()


class WhoKnows(FilterForm):
    paths = Words(
        label="Who knows",
        required=False,
        widget=forms.TextInput({"placeholder": "src/auth/login.py"}),
    )


class WorkpadForm(ActionForm[Workpad]):
    """Runs one of `adepts.workpad.operations.WRITES`, with its fields as the arguments."""

    operation: str
    button: str

    def url(self) -> str:
        return reverse("workpad-write", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button(self.button, "operation", self.operation)]

    def act(self, caller: Caller) -> Outcome:
        workpads.write(caller, self.subject, self.operation, **self.cleaned_data)
        return Outcome("The workpad is updated.")


class RegenerateTemplate(WorkpadForm):
    operation = "init"
    button = "Regenerate the template"
    layout = Layout.LABELLED_ROW


class FoundDomain(WorkpadForm):
    operation = "found"
    button = "Found"
    layout = Layout.LABELLED_ROW

    slug = forms.CharField()
    summary = forms.CharField()
    covers = Words(required=False, widget=forms.TextInput({"placeholder": "src/auth/ tests/auth*"}))
    title = hidden_text()
    related = Words(required=False, widget=forms.HiddenInput)


class AddJournalEntry(WorkpadForm):
    operation = "journal"
    button = "Add"
    layout = Layout.STACK

    slug = hidden_text()
    topic = forms.CharField()
    text = forms.CharField(label="Entry", strip=False, widget=forms.Textarea({"rows": 6}))


class ReplaceHandoff(WorkpadForm):
    operation = "handoff"
    button = "Replace"
    layout = Layout.STACK

    slug = hidden_text()
    version = hidden_text()
    text = forms.CharField(
        label="", strip=False, widget=forms.Textarea({"rows": 16, "aria-label": "handoff.md"})
    )


class MigrateDomain(WorkpadForm):
    """Without `apply`, it leads to the preview."""

    operation = "migrate"

    slug = forms.RegexField(r"^[^/]+\Z", widget=forms.HiddenInput)
    apply = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def buttons(self) -> list[Button]:
        label = "Migrate" if self["apply"].value() else "Preview its migration"
        return [Button(label, "operation", self.operation, style="primary")]

    def act(self, caller: Caller) -> Outcome:
        slug = self.cleaned_data["slug"]
        if not self.cleaned_data["apply"]:
            return Outcome(url=reverse("domain-migration", args=[self.subject.pk, slug]))
        super().act(caller)
        return Outcome(f"Migrated {slug}.", reverse("domain", args=[self.subject.pk, slug]))


BY_OPERATION = {
    form.operation: form
    for form in (RegenerateTemplate, FoundDomain, AddJournalEntry, ReplaceHandoff, MigrateDomain)
}
