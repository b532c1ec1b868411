"""The forms that filter and adopt agents, and say who directs whom and where each works."""

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.urls import reverse

from fleet import agents
from fleet.access import Caller, teams
from fleet.agents import adoption
from fleet.agents.adoption import Search
from fleet.errors import Problem
from fleet.models import Agent
from fleet.terminal import runtimes
from fleet.web.base_form import ActionForm, Button, FilterForm, Layout, Pressed
from fleet.web.submissions import Outcome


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


class AdoptAll(ActionForm[None]):
    host = forms.CharField(max_length=255, widget=forms.HiddenInput)

    def url(self) -> str:
        return reverse("adopt")

    def buttons(self) -> list[Button]:
        return [Button("Adopt all", style="primary", hint="Add them, and install their hooks")]

    def act(self, caller: Caller) -> Outcome:
        found = adoption.adopt(caller, self.cleaned_data["host"], Search()).items
        adopted = [each.name for each in found if each.adopted]
        remarks = [f"{each.name}: {remark}" for each in found for remark in each.remarks]
        if not adopted:
            raise Problem("no-such-pane", " ".join(["No agent was adopted.", *remarks]), 404)
        for remark in remarks:
            messages.warning(self.request, remark)
        return Outcome(f"Adopted {', '.join(adopted)}.", url=reverse("board"))


def runtime_choices() -> list[tuple[str, str]]:
    """For a list that also has agents. No agent's name has a colon."""
    return [(f":{name}", f"A new {runtimes.get(name).label}") for name in runtimes.CHOICES]


def agent_or_runtime(choice: str) -> tuple[str, str]:
    name, _, runtime = choice.partition(":")
    return name, runtime
