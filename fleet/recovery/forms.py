"""The forms that bring agents back, settle an episode, and say what follows a stop."""

from django import forms
from django.urls import reverse

from fleet import agents, attention, jobs
from fleet.access import Caller
from fleet.agents.forms import agent_or_runtime, runtime_choices
from fleet.attention import recovery_policy
from fleet.errors import Problem
from fleet.models import Agent, Episode
from fleet.recovery import revival
from fleet.terminal import runtimes
from fleet.web.base_form import ActionForm, Button, Layout, choices
from fleet.web.submissions import Outcome

MODES = [("alert", "Alert, and wait for a person"), ("auto", "Alert, and recover")]


class ReviveForm(ActionForm[Agent]):
    def url(self) -> str:
        return reverse("revive", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Revive", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        how = revival.revive(caller, self.subject)
        return Outcome(f"{self.subject} is back. {how}")


class ReviveAllForm(ActionForm[None]):
    def url(self) -> str:
        return reverse("revive-all")

    def buttons(self) -> list[Button]:
        return [Button("Revive all", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        found = revival.revivable()
        unasked = " ".join(f"No worker runs on {host}." for host in found.silent_hosts)
        if not found.names:
            raise Problem("nothing-to-revive", unasked or "No agent has crashed or is gone.", 409)
        # Without waiting. One that fails says why in its episode.
        for agent in agents.everyone().filter(name__in=found.names):
            jobs.Revive(agent.pk, caller.name).start(agent.host, agent.socket_path)
        caller.audit("revive all", "fleet", ", ".join(found.names))
        return Outcome(f"Reviving {', '.join(found.names)}. {unasked}".strip())


class DismissForm(ActionForm[Episode]):
    def url(self) -> str:
        return reverse("dismiss-episode", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Dismiss", hint="Take it off the board, and leave the agent as it is")]

    def act(self, caller: Caller) -> Outcome:
        attention.dismiss(caller, self.subject)
        return Outcome(f"Dismissed. {self.subject.agent} is left as it is.")


class RecoveryForm(ActionForm[Agent | None]):
    layout = Layout.LABELLED_ROW

    mode = forms.ChoiceField(label="After a stop")
    fallback = forms.ChoiceField(label="In a long limit, give the work to", required=False)
    fallback_minutes = forms.IntegerField(
        label="Long, in minutes", min_value=0, max_value=recovery_policy.MOST_FALLBACK_MINUTES
    )

    def prepare(self) -> None:
        policy = recovery_policy.policy_of(self.subject)
        inherits = self.subject is not None and policy.agent_id != self.subject.pk
        new_agent = f":{policy.fallback_runtime}" if policy.fallback_runtime else ""
        self.shown = {
            "fallback": policy.fallback.name if policy.fallback else new_agent,
            "fallback_minutes": policy.fallback_minutes,
        }
        self.initial = {"mode": recovery_policy.INHERIT if inherits else policy.mode, **self.shown}
        fleets_mode = recovery_policy.policy_of(None).mode
        as_the_fleet = (recovery_policy.INHERIT, f"As the fleet: {fleets_mode}")
        self.offer("mode", [as_the_fleet, *MODES] if self.subject else MODES)
        others = agents.everyone().filter(retired_at=None).exclude(runtime=runtimes.MANUAL)
        if self.subject:
            others = others.exclude(pk=self.subject.pk)
        named = choices(others.values_list("name", flat=True), blank="Nobody")
        self.offer("fallback", named + runtime_choices())

    def offer(self, name: str, options: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = options

    def url(self) -> str:
        if self.subject:
            return reverse("set-agent-recovery", args=[self.subject.name])
        return reverse("set-recovery")

    def buttons(self) -> list[Button]:
        return [Button("Set recovery")]

    def act(self, caller: Caller) -> Outcome:
        given = self.cleaned_data
        changed = {name: given[name] for name in self.shown if given[name] != self.shown[name]}
        if "fallback" in changed:
            changed["fallback"], changed["fallback_runtime"] = agent_or_runtime(given["fallback"])
        policy = recovery_policy.configure(caller, self.subject, given["mode"], **changed)
        return Outcome(f"Recovery of {self.subject or 'the fleet'} is set to {policy.mode}.")
