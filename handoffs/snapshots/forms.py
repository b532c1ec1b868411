"""What reviewers do to a snapshot, a session or a question."""

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Session
from fleet.web.base_form import ActionForm, Button, Layout, Pressed, one_line
from fleet.web.submissions import Outcome
from handoffs import purge
from handoffs.models import Finding, Question
from handoffs.purge.quotations import Origin
from handoffs.snapshots import grounding, questions


class Purge(ActionForm[Origin]):
    layout = Layout.STACK

    # As a password, it is neither sent back with a refusal nor kept by the browser.
    secret = forms.CharField(
        label="The secret, if you can name it",
        required=False,
        max_length=16_000,
        widget=forms.PasswordInput({"autocomplete": "one-time-code"}),
    )
    reason = forms.CharField(label="Reason, for the audit log")
    scope = Pressed("secret", "whole")

    def prepare(self) -> None:
        self.fields["scope"].required = False

    def buttons(self) -> list[Button]:
        """The first is also what Enter presses."""
        kind = purge.kind_of(self.subject)
        cut = "Cut this secret out of every record? This cannot be undone."
        erase = f"Erase this whole {kind}? This cannot be undone."
        buttons = [Button("Cut only the secret", "scope", "secret", "primary", confirm=cut)]
        if purge.text_of(self.subject).strip():
            buttons.append(Button("Purge", "scope", "whole", confirm=erase))
        return buttons

    def act(self, caller: Caller) -> Outcome:
        chosen = self.cleaned_data
        only_secret = chosen["scope"] == "secret"
        purged = purge.purge(caller, self.subject, chosen["reason"], chosen["secret"], only_secret)
        done = f"The {purge.kind_of(self.subject)} is purged."
        if only_secret:
            done = "The secret is cut out."
        return Outcome(f"{done} {purged.detail}", purge.path_of(self.subject))


class PurgeSnapshot(Purge):
    def url(self) -> str:
        return reverse("purge", args=[self.subject.pk])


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
        self.subject.change(reviewed_by=caller.name if reviewed else "")
        state = "reviewed" if reviewed else "not reviewed"
        return Outcome(f"Session {self.subject.pk} is marked as {state}.", self.url())


class DismissQuestion(ActionForm[Question]):
    def url(self) -> str:
        return reverse("questions")

    def buttons(self) -> list[Button]:
        hint = "It needs no answer. The agent is told nothing."
        return [Button("Dismiss", "dismiss", self.subject.pk, hint=hint)]

    def act(self, caller: Caller) -> Outcome:
        questions.dismiss(caller, self.subject)
        page = questions.settled_page_of(self.subject)
        return Outcome(
            f"The question of {self.subject.agent} is dismissed. You can reopen it below.",
            f"{self.url()}?settled={page}" if page > 1 else self.url(),
        )


class ReopenQuestion(ActionForm[Question]):
    def url(self) -> str:
        return reverse("questions")

    def buttons(self) -> list[Button]:
        return [Button("Reopen", "reopen", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        question = self.subject
        is_dismissed = {"dismissed_by__gt": "", "answer": None}
        if not question.change(is_dismissed, is_open=True, dismissed_by=""):
            detail = f"Question {question.pk} is open already, or was not closed by a dismissal."
            raise Problem("already-answered", detail, 409)
        caller.audit("reopen question", question.agent, f"question {question.pk}")
        return Outcome(f"The question of {question.agent} is open again.")
