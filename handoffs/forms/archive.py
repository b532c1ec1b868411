"""Finding snapshots, and what reviewers add to them."""

from typing import Any

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.forms import ActionForm, Button, FilterForm, Layout, Pressed, choices, one_line
from fleet.models import Session
from fleet.submissions import Outcome
from handoffs.actions import Action
from handoffs.api.snapshots import readable
from handoffs.archive import purge, review, snapshots
from handoffs.briefing import grounding
from handoffs.formats import structures
from handoffs.models import Finding, Snapshot
from handoffs.reading.listing import Scope


class LogFilter(FilterForm):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    kind = forms.ChoiceField(
        label="In", required=False, choices=choices(["snapshots", "transcripts"], "both")
    )
    agent = forms.CharField(required=False)
    repository = forms.CharField(required=False)
    action = forms.ChoiceField(required=False, choices=choices(Action.requestable(), "any"))
    format = forms.ChoiceField(required=False, choices=choices(structures.FORMATS, "any"))
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))

    @property
    def of_snapshots(self) -> dict[str, Any]:
        return {name: value for name, value in self.chosen.items() if name != "kind"}

    @property
    def scope(self) -> Scope:
        return Scope(**{name: self.chosen[name] for name in Scope._fields if name in self.chosen})

    @property
    def wants_snapshots(self) -> bool:
        return self.chosen.get("kind") != "transcripts"

    @property
    def wants_transcripts(self) -> bool:
        """Only a snapshot has an action or a format."""
        if self.chosen.get("action") or self.chosen.get("format"):
            return False
        return self.chosen.get("kind") != "snapshots"


class TickedSnapshots(FilterForm):
    """Its boxes are drawn beside the entries of the log."""

    id = forms.ModelMultipleChoiceField(
        Snapshot.objects.defer(*snapshots.BULKY).order_by("saved_at", "pk")
    )


class PurgeSnapshot(ActionForm[Snapshot]):
    layout = Layout.LABELLED_ROW

    reason = forms.CharField(label="Reason; this cannot be undone")

    def url(self) -> str:
        return reverse("purge", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Purge")]

    def act(self, caller: Caller) -> Outcome:
        snapshot = readable(self.request, self.subject.pk)
        purge.purge(caller, snapshot, self.cleaned_data["reason"])
        return Outcome("The snapshot is purged. Rotate the secret too, and mind your backups.")


class ResolveFinding(ActionForm[Finding]):
    reason = one_line("Reason", "Reason", required=False)
    keep = Pressed("repo", "agent", "drop")

    def prepare(self) -> None:
        if self.subject.keep != "repo":  # the way back needs no reason
            self.fields["reason"].widget = forms.HiddenInput()

    def url(self) -> str:
        return reverse("finding", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        if self.subject.keep == "repo":
            return [Button("Keep as written", "keep", "agent"), Button("Drop", "keep", "drop")]
        return [Button("Let the repository win", "keep", "repo")]

    def act(self, caller: Caller) -> Outcome:
        chosen = self.cleaned_data
        grounding.resolve(caller, self.subject, chosen["keep"], chosen["reason"])
        return Outcome("The difference is resolved.")


class MarkReviewed(ActionForm[Session]):
    reviewed = Pressed("yes", "no")

    def url(self) -> str:
        return self.subject.get_absolute_url()

    def buttons(self) -> list[Button]:
        if self.subject.reviewed_by:
            return [Button("Undo", "reviewed", "no")]
        return [Button("Mark as reviewed", "reviewed", "yes", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        reviewed = self.cleaned_data["reviewed"] == "yes"
        review.mark_reviewed(caller, self.subject, reviewed)
        state = "reviewed" if reviewed else "not reviewed"
        return Outcome(f"Session {self.subject.pk} is marked as {state}.", self.url())
