"""The forms of the board, the console and an agent's page."""

from django import forms
from django.db.models import Q, QuerySet
from django.urls import reverse

from fleet import console, sends
from fleet.access import Caller
from fleet.forms import ActionForm, Button, FilterForm, Layout, Pressed, hidden_text
from fleet.models import Agent, Send
from fleet.submissions import Outcome

OFFERED_KEYS = console.KEYS[:11]  # up to the digit 3


class AgentFilter(FilterForm):
    q = forms.CharField(
        label="",
        required=False,
        widget=forms.SearchInput(
            {"aria-label": "Filter agents", "placeholder": "Name or repository"}
        ),
    )
    retired = forms.BooleanField(required=False)

    def narrow(self, agents: QuerySet[Agent]) -> QuerySet[Agent]:
        agents = agents.filter(retired_at__isnull=not self.chosen["retired"])
        words = self.chosen.get("q")
        if not words:
            return agents
        return agents.filter(
            Q(name__icontains=words)
            | Q(repository__icontains=words)
            | Q(coordinator__icontains=words)
            | Q(host__icontains=words)
        )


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
        return Outcome(f"Send {send.pk} is queued.")


class AnswerDialog(ActionForm[Agent]):
    template = "fleet/forms/answer_dialog.html"

    screen = hidden_text()
    key = Pressed(*console.KEYS)

    def url(self) -> str:
        return reverse("answer", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button(key, "key", key, style="key") for key in OFFERED_KEYS]

    def act(self, caller: Caller) -> Outcome:
        key = self.cleaned_data["key"]
        console.answer(caller, self.subject, key, self.cleaned_data["screen"])
        return Outcome(f"Pressed {key} for {self.subject}.")


class SettleSend(ActionForm[Send]):
    screen = hidden_text()
    action = Pressed("release", "clear", "cancel", "confirm")

    def url(self) -> str:
        return reverse("act-on-send", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        cancel = Button("Cancel", "action", "cancel")
        if not self.subject.typed:
            return [cancel]
        release = Button(
            "Release",
            "action",
            "release",
            style="primary",
            hint="Press Enter, if the composer holds exactly our text",
            disabled=self.subject.binding.state != "draft",
        )
        clear = Button("Clear our text", "action", "clear")
        confirm = Button("Mark as delivered", "action", "confirm")
        return [release, clear, confirm, cancel]

    def act(self, caller: Caller) -> Outcome:
        chosen = self.cleaned_data
        send = console.act(caller, self.subject, chosen["action"], chosen["screen"])
        return Outcome(f"Send {send.pk} is {send.state}.")
