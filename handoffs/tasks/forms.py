"""Making a directive of what a person said."""

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.errors import Problem
from fleet.text import one_line
from fleet.web.base_form import ActionForm, Button
from fleet.web.submissions import Outcome
from handoffs.briefing import leaving
from handoffs.limits import LONGEST_TEXT
from handoffs.tasks.listing import Line

MOST_CHOICES = 40


class MakeDirective(ActionForm[Line]):
    part = forms.TypedChoiceField(
        label="", coerce=int, widget=forms.Select({"aria-label": "Which of its lines"})
    )

    def prepare(self) -> None:
        text = self.subject.said.text.strip()
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(lines) > MOST_CHOICES:  # people write before or after what they paste
            lines[MOST_CHOICES // 2 : -MOST_CHOICES // 2] = []
        self.texts = [each for each in dict.fromkeys([text, *lines]) if len(each) <= LONGEST_TEXT]
        part = self.fields["part"]
        assert isinstance(part, forms.ChoiceField)
        part.choices = [
            (number, "All of it" if each == text else one_line(each, 50))
            for number, each in enumerate(self.texts)
        ]
        if len(self.texts) == 1:
            part.widget, self.initial["part"] = forms.HiddenInput(), 0

    def url(self) -> str:
        return reverse("make-directive", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Make a directive", disabled=not self.texts)]

    def act(self, caller: Caller) -> Outcome:
        word = self.subject.word
        holder = word.carrier or (word.task.holder if word.task else word.agent)
        if holder.retired_at:
            raise Problem("agent-retired", f"{holder} is retired, and gets no more briefings.", 409)
        text = leaving.standing_alone(self.subject.said, self.texts[self.cleaned_data["part"]])
        leaving.make_directive(holder, word, text, caller.name)
        return Outcome(f"It is a directive for {holder} now, until you retire it.")
