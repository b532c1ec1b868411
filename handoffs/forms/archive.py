"""What reviewers do to a snapshot or a session."""

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.forms import ActionForm, Button, Layout, Pressed, one_line
from fleet.models import Session
from fleet.submissions import Outcome
from handoffs.archive import purge, review, snapshots
from handoffs.briefing import grounding
from handoffs.models import Finding, Snapshot


def the_secret() -> forms.CharField:
    """As a password, it is neither sent back with a refusal nor kept by the browser."""
    return forms.CharField(
        label="The secret, to cut just that out of every other record",
        required=False,
        max_length=16_000,
        widget=forms.PasswordInput({"autocomplete": "one-time-code"}),
    )


class PurgeSnapshot(ActionForm[Snapshot]):
    layout = Layout.STACK

    secret = the_secret()
    reason = forms.CharField(label="Reason, for the audit log")

    def url(self) -> str:
        return reverse("purge", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [
            Button("Purge", confirm="Erase this snapshot and its copies? This cannot be undone.")
        ]

    def act(self, caller: Caller) -> Outcome:
        chosen = self.cleaned_data
        if not chosen["secret"]:
            snapshots.check_not_purged(self.subject)
        purged = purge.purge(caller, self.subject, chosen["reason"], chosen["secret"])
        return Outcome(f"The snapshot is purged. {purged.detail}")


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
