"""Beginning and settling handoffs, and setting the autopilot."""

from collections.abc import Callable

from django import forms
from django.db import transaction
from django.urls import reverse

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.web.base_form import ActionForm, Button, Layout, Pressed, choices, hidden_text
from fleet.web.submissions import Outcome
from handoffs.actions import Action
from handoffs.cycle import beginning, policies, settling
from handoffs.formats import structures, thresholds
from handoffs.models import Autopilot, Handoff
from handoffs.models.workflows import HELD, WorkflowT


class RequestHandoff(ActionForm[Agent]):
    layout = Layout.LABELLED_ROW

    action = forms.ChoiceField(choices=choices(Action.requestable()))
    form = forms.ChoiceField(choices=choices(structures.FORMS), required=False)

    def url(self) -> str:
        return reverse("request-handoff", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Request handoff", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        form = self.cleaned_data["form"] or structures.STANDARD.name
        beginning.request_as(caller, self.subject, self.cleaned_data["action"], form)
        return Outcome(f"Asked {self.subject} for a snapshot.")


class RestartForHooks(ActionForm[Agent]):
    """One button that posts a `RequestHandoff`."""

    def url(self) -> str:
        return reverse("request-handoff", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        binding = self.subject.binding
        would_help = binding and binding.unprotected in binding.MENDED_BY_A_RESTART
        if not would_help or Handoff.live(self.subject):
            return []
        return [Button("Restart it", "action", Action.RESTART, style="primary")]


class Wake(ActionForm[Agent]):
    def url(self) -> str:
        return reverse("wake", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Wake", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        beginning.wake(caller, self.subject)
        return Outcome(f"Waking {self.subject}.")


class Settle(ActionForm[WorkflowT]):
    """Retry, cancel or dismiss a handoff or a transfer."""

    retry: Callable[[Caller, WorkflowT], None]
    cancel: Callable[[Caller, WorkflowT], None]

    action = Pressed("retry", "cancel")

    def buttons(self) -> list[Button]:
        row = self.subject
        cancel = Button(f"Cancel {row.NOUN}" if row.is_live else "Dismiss", "action", "cancel")
        if row.state == HELD:
            return [Button("Retry", "action", "retry", style="primary"), cancel]
        return [cancel] if row.can_be_settled else []

    def act(self, caller: Caller) -> Outcome:
        row = self.subject
        if self.cleaned_data["action"] == "retry":
            self.retry(caller, row)
            return Outcome(f"Retried {row}.")
        self.cancel(caller, row)
        return Outcome(f"Dismissed {row}." if row.dismissed else f"Cancelled {row}.")


class SettleHandoff(Settle[Handoff]):
    retry = staticmethod(settling.retry)
    cancel = staticmethod(settling.cancel)

    def url(self) -> str:
        return self.subject.get_absolute_url()


class ThresholdField(forms.Field):
    def to_python(self, value: str | None) -> thresholds.Threshold | None:
        try:
            return thresholds.parse(value) if value else None
        except Problem as problem:
            raise forms.ValidationError(problem.detail) from None


class SetAutopilot(ActionForm[Agent | None]):
    """For one agent or, with none, for the fleet. Only what was changed is set."""

    layout = Layout.LABELLED_ROW

    agent = hidden_text()
    mode = forms.ChoiceField(choices=choices(Autopilot.Mode.values), required=False)
    threshold = ThresholdField(
        label="At (% or tokens)", required=False, widget=forms.TextInput({"size": 10})
    )
    action = forms.ChoiceField(label="By", choices=choices(Action.requestable()), required=False)
    form = hidden_text()
    reset = Pressed("all")

    def prepare(self) -> None:
        setting = policies.policy(self.subject)
        self.fields["reset"].required = False
        self.own_settings = policies.own_settings(self.subject) if self.subject else []
        self.initial = {
            "agent": self.subject,
            "mode": setting.mode,
            "threshold": setting.acts_at,
            "action": setting.action,
        }
        if self.subject:
            modes = [(policies.INHERIT, "as the fleet"), *choices(Autopilot.Mode.values)]
            self.fields["mode"] = forms.ChoiceField(choices=modes, required=False)
            if "mode" not in self.own_settings:
                self.initial["mode"] = policies.INHERIT

    def url(self) -> str:
        return reverse("autopilot")

    def buttons(self) -> list[Button]:
        if not self.own_settings:
            return [Button("Set")]
        hint = f"Forget its own {', '.join(self.own_settings)}"
        return [Button("Set"), Button("Follow the fleet", "reset", "all", hint=hint)]

    def act(self, caller: Caller) -> Outcome:
        changed = [name for name in Autopilot.SETTINGS if name in self.changed_data]
        named = {name: self.cleaned_data[name] for name in changed if self.cleaned_data[name]}
        if not named:  # to set it as it is starts a paused autopilot again
            named["mode"] = self.initial["mode"]
        if "threshold" in named:
            named["threshold"], named["threshold_tokens"] = named["threshold"]
        with transaction.atomic():
            if self.cleaned_data["reset"]:
                named = {"mode": policies.INHERIT}
            elif self.subject and named.get("mode") == policies.INHERIT:
                del named["mode"]  # the other fields stay as shown
                policies.inherit_mode(caller, self.subject)
            if named:
                policies.configure(caller, self.subject, **named)
        now = policies.policy(self.subject)
        return Outcome(f"Autopilot is set: {now.mode} at {now.acts_at}, by {now.action}.")
