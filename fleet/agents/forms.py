"""The forms of an agent's page that say who directs whom, and where it works."""

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from fleet import agents
from fleet.access import Caller, teams
from fleet.models import Agent, Role
from fleet.terminal import runtimes
from fleet.web.api import Request
from fleet.web.base_form import ActionForm, Button, Layout, Pressed
from fleet.web.pages import allow
from fleet.web.submissions import Outcome
from fleet.web.submitting import submit


class SetLead(ActionForm[Agent]):
    action = Pressed("on", "off")

    def url(self) -> str:
        return reverse("set-lead", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        if self.subject.is_lead:
            return [Button("Stop leading", "action", "off")]
        return [Button("Make it a lead", "action", "on")]

    def act(self, caller: Caller) -> Outcome:
        agent = self.subject
        agents.set_lead(caller, agent, self.cleaned_data["action"] == "on")
        if agent.is_lead:
            return Outcome(f"{agent} is a lead.")
        return Outcome(f"{agent} is no lead. Whatever it had queued for its team is cancelled.")


class SetCoordinator(ActionForm[Agent]):
    layout = Layout.LABELLED_ROW

    coordinator = forms.CharField(
        required=False, max_length=64, widget=forms.TextInput({"placeholder": "A lead's name"})
    )

    def prepare(self) -> None:
        self.initial["coordinator"] = self.subject.coordinator

    def url(self) -> str:
        return reverse("set-coordinator", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Set coordinator")]

    def act(self, caller: Caller) -> Outcome:
        agent = self.subject
        agents.set_coordinator(caller, agent, self.cleaned_data["coordinator"])
        lead = teams.lead_of(agent)
        if lead:
            return Outcome(f"{agent} is in the team of {lead}.")
        return Outcome(f"The coordinator of {agent} is saved, and no lead directs it.")


class MoveAgent(ActionForm[Agent]):
    layout = Layout.ROW

    folder = forms.CharField(
        label="Its worktree is now",
        max_length=1000,
        widget=forms.TextInput({"placeholder": "Its new folder"}),
    )

    def url(self) -> str:
        return reverse("move-agent", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Move", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        agent = agents.move(caller, self.subject, self.cleaned_data["folder"])
        return Outcome(agents.after_a_move(agent))


@allow(Role.OPERATOR, "POST")
def move(request: Request, name: str) -> HttpResponse:
    return submit(request, MoveAgent, agents.find(name))


@allow(Role.OPERATOR, "POST")
def set_lead(request: Request, name: str) -> HttpResponse:
    return submit(request, SetLead, agents.find(name))


@allow(Role.OPERATOR, "POST")
def set_coordinator(request: Request, name: str) -> HttpResponse:
    return submit(request, SetCoordinator, agents.find(name))


def runtime_choices() -> list[tuple[str, str]]:
    """For a list that also has agents. No agent's name has a colon."""
    return [(f":{name}", f"A new {runtimes.get(name).label}") for name in runtimes.CHOICES]


def agent_or_runtime(choice: str) -> tuple[str, str]:
    name, _, runtime = choice.partition(":")
    return name, runtime
