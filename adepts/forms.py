"""The forms of a workpad's pages. Each that writes waits for the worker of the workpad's host."""

from operator import itemgetter
from typing import Any, ClassVar

from django import forms
from django.core.validators import RegexValidator
from django.urls import reverse

from adepts import workpads
from adepts.models import Workpad
from adepts.workpad import pathspecs
from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.base_form import ActionForm, Button, FilterForm, Layout, choices, hidden_text
from fleet.web.submissions import Outcome

Answer = dict[str, Any]  # of an operation
Domain = dict[str, Any]  # as the worker's reading has it
# The field to sort by, and whether the largest comes first
ORDERS = {"name": ("slug", False), "active": ("last_active", True), "sessions": ("sessions", True)}
STATES = ("active", "split", "merged", "unmigrated", "broken")


class Paths(forms.CharField):
    def clean(self, value: object) -> list[str]:
        text: str = super().clean(value)
        return [word.strip("\"'`") for word in pathspecs.words_in(text)]


class Items(forms.CharField):
    """Only the host can part a list of paths, since a file's name may hold a space."""

    def clean(self, value: object) -> list[str]:
        text: str = super().clean(value)
        return [text] if text else []


class RosterFilter(FilterForm):
    q = forms.CharField(label="Filter", required=False, widget=forms.SearchInput)
    status = forms.ChoiceField(required=False, choices=choices(STATES, "any"))
    sort = forms.ChoiceField(label="Sort by", required=False, choices=choices(ORDERS))

    def narrow(self, domains: list[Domain]) -> list[Domain]:
        shown = []
        for domain in domains:
            text = " ".join([domain["slug"], domain["title"], domain["summary"], *domain["covers"]])
            has_the_status = self.chosen.get("status") in (None, "", domain["state"])
            if has_the_status and self.chosen.get("q", "").lower() in text.lower():
                shown.append(domain)
        field, largest_first = ORDERS[self.chosen.get("sort") or "name"]
        return sorted(shown, key=itemgetter(field), reverse=largest_first)


class WhoKnows(FilterForm):
    paths = Paths(
        label="Who knows",
        required=False,
        widget=forms.TextInput({"placeholder": "src/auth/login.py"}),
    )


class WorkpadForm(ActionForm[Workpad]):
    """Runs one of `adepts.workpad.operations.WRITES`, with its fields as the arguments."""

    operation: str
    button: str
    layout = Layout.STACK
    field_at_fault: ClassVar[dict[str, str]] = {}  # by the code of a refusal

    def url(self) -> str:
        return reverse("workpad-write", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button(self.button, "operation", self.operation)]

    def act(self, caller: Caller) -> Outcome:
        answer = workpads.write(caller, self.subject, self.operation, **self.cleaned_data)
        return self.outcome_of(answer)

    def outcome_of(self, answer: Answer) -> Outcome:
        raise NotImplementedError

    def act_if_valid(self) -> Outcome | None:
        try:
            return super().act_if_valid()
        except Problem as problem:
            if problem.code not in self.field_at_fault:
                raise
            self.add_error(self.field_at_fault[problem.code], problem.detail)
            return None


class RegenerateTemplate(WorkpadForm):
    operation = "init"
    button = "Regenerate the template"
    layout = Layout.ROW

    force = forms.BooleanField(label="Erase edits to these files", required=False)

    def outcome_of(self, answer: Answer) -> Outcome:
        sentences = []
        if answer["written"]:
            sentences.append(f"Wrote {', '.join(answer['written'])}.")
        if answer["edited"]:
            sentences.append(f"Kept the edits in {', '.join(answer['edited'])}.")
        return Outcome(" ".join(sentences) or "Nothing was missing, so nothing was written.")


class DomainForm(WorkpadForm):
    slug = forms.CharField(widget=forms.HiddenInput, validators=[RegexValidator(r"^[^/]+\Z")])

    def domain_url(self) -> str:
        return reverse("domain", args=[self.subject.pk, self.cleaned_data["slug"]])


class FoundDomain(DomainForm):
    operation = "found"
    button = "Found"
    field_at_fault: ClassVar = {"bad-slug": "slug", "domain-exists": "slug", "bad-covers": "covers"}

    slug = forms.CharField(help_text="Its folder's name, such as <code>billing</code>.")
    title = forms.CharField(label="Title (optional)", required=False)
    summary = forms.CharField(help_text="One line, for the roster.")
    covers = Items(
        required=False,
        help_text="Paths from the top of the repository: "
        "<code>src/billing/, tests/billing*, :!src/billing/gen/</code>. "
        "<code>:!</code> leaves one out.",
    )
    related = Items(label="Related domains (optional)", required=False)

    def outcome_of(self, answer: Answer) -> Outcome:
        return Outcome("Founded. Start its adept with the founding brief.", self.domain_url())


class FoundSuggested(FoundDomain):
    """One click, since the suggestion has filled in its fields. If refused, it shows them."""

    layout = Layout.ROW

    def prepare(self) -> None:
        self.identity += f"-{self.initial.get('slug', '')}"
        self.auto_id = f"{self.identity}-%s"
        for field in self.fields.values():
            field.widget = forms.HiddenInput()


class AddJournalEntry(DomainForm):
    operation = "journal"
    button = "Add"
    field_at_fault: ClassVar = {"bad-text": "text"}

    topic = forms.CharField()
    text = forms.CharField(label="Entry", strip=False, widget=forms.Textarea({"rows": 6}))

    def outcome_of(self, answer: Answer) -> Outcome:
        return Outcome("Added the entry to the journal.", self.domain_url())


class ReplaceHandoff(DomainForm):
    operation = "handoff"
    button = "Replace"
    template = "adepts/parts/handoff_form.html"
    field_at_fault: ClassVar = {"bad-text": "text"}
    rival = ""  # what someone else wrote meanwhile

    version = hidden_text()
    text = forms.CharField(
        label="", strip=False, widget=forms.Textarea({"rows": 16, "aria-label": "handoff.md"})
    )

    def act(self, caller: Caller) -> Outcome:
        try:
            return super().act(caller)
        except Problem as problem:
            if problem.code != "handoff-changed":
                raise
            # Once it is shown, it has been read, and may be replaced.
            current = problem.extra["current"]
            self.rival = current["text"]
            self.data = {**self.request.POST.dict(), "version": current["version"]}
            detail = "handoff.md changed meanwhile. Merge what it says now, then replace it."
            raise Problem("handoff-changed", detail, 409) from problem

    def outcome_of(self, answer: Answer) -> Outcome:
        if answer["changed"]:
            return Outcome("Replaced handoff.md.", self.domain_url())
        return Outcome("handoff.md said that already, so nothing was written.", self.domain_url())


class VerifyDomain(DomainForm):
    """It names the commit that the page showed, whatever has been committed since."""

    operation = "verify"
    button = "Mark as verified"

    commit = forms.CharField(widget=forms.HiddenInput)
    checked = forms.BooleanField(label="I checked the documents against this commit")

    def act(self, caller: Caller) -> Outcome:
        del self.cleaned_data["checked"]
        return super().act(caller)

    def outcome_of(self, answer: Answer) -> Outcome:
        return Outcome(f"Drift now counts from {answer['verified_at']}.", self.domain_url())


class MigrateDomain(DomainForm):
    """Without `apply`, it leads to the preview."""

    operation = "migrate"

    apply = forms.BooleanField(required=False, widget=forms.HiddenInput)
    version = hidden_text()

    def buttons(self) -> list[Button]:
        return [Button("Migrate", "operation", self.operation, style="primary")]

    def act(self, caller: Caller) -> Outcome:
        if self.cleaned_data["apply"]:
            return super().act(caller)
        slug = self.cleaned_data["slug"]
        return Outcome(url=reverse("domain-migration", args=[self.subject.pk, slug]))

    def outcome_of(self, answer: Answer) -> Outcome:
        return Outcome("Migrated. Check its summary and what it covers.", self.domain_url())


class RemoveWorkpad(ActionForm[Workpad]):
    def url(self) -> str:
        return reverse("workpad-remove", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Remove from the list")]

    def act(self, caller: Caller) -> Outcome:
        workpads.remove(caller, self.subject)
        return Outcome("Removed from the list. No file was touched.", reverse("workpads"))


DOMAIN_FORMS = (FoundDomain, AddJournalEntry, ReplaceHandoff, VerifyDomain, MigrateDomain)
BY_OPERATION = {form.operation: form for form in (RegenerateTemplate, *DOMAIN_FORMS)}
