"""Closing a question without an answer, and taking that back."""

from django.urls import reverse

from fleet.access import Caller
from fleet.web.base_form import ActionForm, Button
from fleet.web.submissions import Outcome
from handoffs.models import Question
from handoffs.snapshots import questions


class DismissQuestion(ActionForm[Question]):
    def url(self) -> str:
        return reverse("questions")

    def buttons(self) -> list[Button]:
        hint = "It needs no answer. The agent is told nothing."
        return [Button("Dismiss", "dismiss", self.subject.pk, hint=hint)]

    def act(self, caller: Caller) -> Outcome:
        questions.dismiss(caller, self.subject)
        return Outcome(
            f"The question of {self.subject.agent} is dismissed. You can reopen it below."
        )


class ReopenQuestion(ActionForm[Question]):
    def url(self) -> str:
        return reverse("questions")

    def buttons(self) -> list[Button]:
        return [Button("Reopen", "reopen", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        questions.reopen(caller, self.subject)
        return Outcome(f"The question of {self.subject.agent} is open again.")
