"""Writing to an agent: a note, or the answer to its question."""

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.models import Session
from fleet.web.base_form import ActionForm, Button, Layout, Pressed, hidden_text, one_line
from fleet.web.submissions import Outcome
from handoffs.limits import LONGEST_TEXT
from handoffs.memory import notes
from handoffs.models import Question


class AddNote(ActionForm[Session]):
    layout = Layout.STACK

    text = forms.CharField(
        label="Leave a note", widget=forms.Textarea({"rows": 3, "maxlength": LONGEST_TEXT})
    )
    brief = forms.BooleanField(
        label="Give it to the agent, with its next prompt or briefing", required=False
    )

    def url(self) -> str:
        return self.subject.get_absolute_url()

    def buttons(self) -> list[Button]:
        return [Button("Add note")]

    def act(self, caller: Caller) -> Outcome:
        session = self.subject
        typed = self.cleaned_data
        note = notes.add_note(caller, session.agent, typed["text"], typed["brief"], session)
        return Outcome(f"Your note is added. {notes.prospects(note)}", self.url())


class AnswerQuestion(ActionForm[Question]):
    template = "handoffs/forms/answer_question.html"

    question = hidden_text()
    text = one_line("Answer", "Your answer")
    when = Pressed("now", "briefing")

    def prepare(self) -> None:
        self.initial["question"] = self.subject.pk
        self.fields["text"].widget.attrs["aria-label"] = f"Answer to question {self.subject.pk}"
        self.fields["when"].required = False

    def url(self) -> str:
        return reverse("questions")

    def buttons(self) -> list[Button]:
        if not self.subject.agent.has_live_pane:
            return [Button("Answer", "when", "now", hint="It cannot be typed now, so it waits")]
        return [
            Button("Send now", "when", "now", "primary", hint="Typed as soon as the agent is idle"),
            Button("Keep for its next briefing", "when", "briefing"),
        ]

    def act(self, caller: Caller) -> Outcome:
        now = self.cleaned_data["when"] == "now"
        note = notes.answer(caller, self.subject, self.cleaned_data["text"], now)
        return Outcome(f"Your answer is saved. {notes.prospects(note)}")
