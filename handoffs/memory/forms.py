"""Directives, their gates, to-dos and proposed rules."""

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.models import Agent
from fleet.web.base_form import ActionForm, Button, Layout, Subject, choices, one_line
from fleet.web.submissions import Outcome
from handoffs.memory import directives, gates, proposals, todo_list
from handoffs.models import Directive, Gate, Proposal, Todo


class AddToMemory(ActionForm[Agent]):
    def url(self) -> str:
        return reverse("memory", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Add")]


class GateForm(ActionForm[Subject]):
    def url(self) -> str:
        return reverse("gates")


def tag_field() -> forms.ChoiceField:
    labels = {"auto": "auto: follow", "confirm": "confirm: ask first", "hard": "hard: never break"}
    widget = forms.Select({"aria-label": "Tag"})
    return forms.ChoiceField(label="", choices=list(labels.items()), widget=widget)


class AddDirective(AddToMemory):
    text = one_line("New directive", "Carried word for word")
    tag = tag_field()

    def act(self, caller: Caller) -> Outcome:
        typed = self.cleaned_data
        directives.add_directive(self.subject, typed["text"], typed["tag"], caller.name)
        return Outcome(f"The directive is in force for {self.subject}.")


class AddSharedDirective(ActionForm[None]):
    text = one_line("New directive", "Carried word for word")
    repository = forms.ChoiceField(
        label="", required=False, widget=forms.Select({"aria-label": "For whom"})
    )
    tag = tag_field()

    def prepare(self) -> None:
        known = Agent.objects.filter(retired_at=None).exclude(repository="")
        names = sorted(set(known.values_list("repository", flat=True)))
        field = self.fields["repository"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices(names, blank="The whole fleet")

    def url(self) -> str:
        return reverse("directives")

    def buttons(self) -> list[Button]:
        return [Button("Add")]

    def act(self, caller: Caller) -> Outcome:
        typed = self.cleaned_data
        directive = directives.add_shared(caller, typed["repository"], typed["text"], typed["tag"])
        return Outcome(f"The directive is in force for {directive.whom}, from the next briefings.")


class RetireDirective(ActionForm[Directive]):
    def url(self) -> str:
        agent = self.subject.agent
        return reverse("memory", args=[agent.name]) if agent else reverse("directives")

    def buttons(self) -> list[Button]:
        question = ""
        if patterns := self.denied():
            question = f"Its gate goes with it, and {patterns} is no longer denied. Retire it?"
        return [Button("Retire", "retire", self.subject.pk, confirm=question)]

    def denied(self) -> str:
        return ", ".join(f"“{gate.pattern}”" for gate in self.subject.gates.all())

    def act(self, caller: Caller) -> Outcome:
        directives.retire_directive(caller, self.subject)
        if self.denied():
            return Outcome("The directive is retired, and its gates deny nothing more.")
        return Outcome("The directive is retired.")


class AddGate(GateForm[Directive]):
    layout = Layout.LABELLED_ROW

    pattern = forms.CharField(label="Deny commands containing")
    regex = forms.BooleanField(required=False)

    def buttons(self) -> list[Button]:
        return [Button("Add gate", "directive", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        typed = self.cleaned_data
        gate = gates.promote(caller, self.subject, typed["pattern"], typed["regex"])
        return Outcome(f"Added gate {gate.pk}.")


class UnlockGate(GateForm[Gate]):
    def buttons(self) -> list[Button]:
        return [Button("Unlock once", "unlock", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        gates.unlock(caller, self.subject)
        return Outcome(f"Gate {self.subject.pk} is open for one use.")


class RemoveGate(GateForm[Gate]):
    def buttons(self) -> list[Button]:
        return [Button("Remove", "remove", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        gates.remove(caller, self.subject)
        return Outcome("The gate is removed.")


class AddTodo(AddToMemory):
    text = one_line("New to-do", "Shown in its briefings")

    def act(self, caller: Caller) -> Outcome:
        text = self.cleaned_data["text"]
        todo_list.save_todo(self.subject, text, Todo.Status.PENDING, caller.name)
        return Outcome(f"The to-do is on the list of {self.subject}.")


class FinishTodo(ActionForm[Todo]):
    def url(self) -> str:
        return reverse("memory", args=[self.subject.agent.name])

    def buttons(self) -> list[Button]:
        return [Button("Done", "done", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        todo_list.set_status(caller, self.subject, Todo.Status.DONE)
        return Outcome("The to-do is done.")


class CloseProposal(ActionForm[Proposal]):
    def url(self) -> str:
        return reverse("questions")

    def buttons(self) -> list[Button]:
        return [Button("Dealt with", "proposal", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        proposals.close(caller, self.subject)
        return Outcome("The proposal is closed.")
