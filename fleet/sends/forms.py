"""The forms that send text, answer a dialog and settle a send."""

from django import forms
from django.urls import reverse

from fleet import sends
from fleet.access import Caller
from fleet.models import Agent, Send
from fleet.sends import console
from fleet.terminal.screen import PaneState
from fleet.web.base_form import (
    ActionForm,
    Button,
    Layout,
    Pressed,
    PressedNumber,
    hidden_text,
    one_line,
)
from fleet.web.submissions import Outcome

MOVING_KEYS = ("Escape", "Up", "Down", "Tab", "Space", "Enter")


class SendText(ActionForm[Agent]):
    layout = Layout.STACK

    text = forms.CharField(
        label="",
        strip=False,
        widget=forms.Textarea(
            {
                "rows": 2,
                "aria-label": "Text to send",
                "placeholder": "A prompt. It is typed once the pane is ready.",
            }
        ),
    )
    force = forms.BooleanField(label="Allow a / or ! command", required=False)

    def url(self) -> str:
        return reverse("add-send", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Send")]

    def act(self, caller: Caller) -> Outcome:
        typed = self.cleaned_data
        send = sends.submit(caller, self.subject, typed["text"], typed["force"])
        return Outcome(f"Send {send.pk} is queued.", follows=send.get_absolute_url())


class PickOption(ActionForm[Agent]):
    template = "fleet/forms/pick_option.html"

    screen = hidden_text()
    option = PressedNumber()

    def url(self) -> str:
        return reverse("pick-option", args=[self.subject.name])

    def prepare(self) -> None:
        binding = self.subject.binding
        self.menu = binding.menu if binding else None

    def buttons(self) -> list[Button]:
        """A refused form still names the screen that it was for, which these would not match."""
        if not self.menu or self.is_bound:
            return []
        return [
            Button(option.label, "option", position, note=option.description)
            for position, option in enumerate(self.menu.options, start=1)
        ]

    def act(self, caller: Caller) -> Outcome:
        position = self.cleaned_data["option"]
        console.pick(caller, self.subject, position, self.cleaned_data["screen"])
        return Outcome(f"Picked option {position} for {self.subject}.")


class TypeAnswer(ActionForm[Agent]):
    screen = hidden_text()
    text = one_line("Your own answer", "Or answer in your own words")

    def url(self) -> str:
        return reverse("type-answer", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Answer")]

    def act(self, caller: Caller) -> Outcome:
        typed = self.cleaned_data
        console.type_answer(caller, self.subject, typed["text"], typed["screen"])
        return Outcome(f"Typed your answer for {self.subject}.")


class AnswerDialog(ActionForm[Agent]):
    template = "fleet/forms/answer_dialog.html"

    screen = hidden_text()
    key = Pressed(*console.KEYS)

    def url(self) -> str:
        return reverse("answer", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        """Letters and digits answer unseen, so they are only for a dialog that we cannot read."""
        binding = self.subject.binding
        keys = MOVING_KEYS if binding and binding.menu else console.KEYS
        return [Button(key, "key", key, style="key") for key in keys]

    def act(self, caller: Caller) -> Outcome:
        key = self.cleaned_data["key"]
        console.answer(caller, self.subject, key, self.cleaned_data["screen"])
        return Outcome(f"Pressed {key} for {self.subject}.")


class SettleSend(ActionForm[Send]):
    screen = hidden_text()
    action = Pressed(*console.SendAction)

    def url(self) -> str:
        return reverse("act-on-send", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        """Only what can be done, or be true, as the pane was last seen."""
        send = self.subject
        if not send.typed:
            return [Button("Cancel", "action", "cancel")]
        offered = []
        if send.is_open and send.is_in_composer:
            hint = "Press Enter, if the composer holds exactly our text"
            is_unsafe = send.binding.state != PaneState.DRAFT
            offered.append(
                Button("Release", "action", "release", "primary", hint, disabled=is_unsafe)
            )
        if send.is_in_composer:
            offered.append(Button("Clear our text", "action", "clear"))
        if send.is_open and send.may_have_arrived:
            offered.append(Button("Mark as delivered", "action", "confirm"))
        if send.is_open:
            offered.append(Button("Cancel, and press nothing", "action", "cancel"))
        return offered

    def act(self, caller: Caller) -> Outcome:
        chosen = self.cleaned_data
        send = console.act(caller, self.subject, chosen["action"], chosen["screen"])
        if chosen["action"] == console.SendAction.CLEAR:
            return Outcome(f"Send {send.pk} is {send.state}, and its text is cleared.")
        return Outcome(f"Send {send.pk} is {send.state}.", follows=send.get_absolute_url())
