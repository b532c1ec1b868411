"""Finding snapshots and sessions, and picking two snapshots to compare."""

from functools import cached_property
from typing import Any

from django import forms

from fleet.repo import git
from fleet.web.base_form import FilterForm, choices
from handoffs import snapshots
from handoffs.actions import Action
from handoffs.formats import structures
from handoffs.formats.findings import some
from handoffs.models import Snapshot
from handoffs.sessions.listing import Scope
from handoffs.snapshots import names

SNAPSHOTS = Snapshot.objects.defer(*snapshots.BULKY).order_by("saved_at", "pk")


class AnyCaseChoice(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower()

    def prepare_value(self, value: Any) -> str:
        return self.to_python(value)


def name_from(options: str) -> forms.CharField:
    """`options` is the id of the page's list of them."""
    attributes = {"list": options, "placeholder": "any", "autocomplete": "off"}
    return forms.CharField(required=False, widget=forms.TextInput(attributes))


def the_one_meant(typed: str, known: list[str], what: str) -> str:
    found = names.meant(typed, known)
    if not found:
        raise forms.ValidationError(f"No {what} has “{typed}” in its name.")
    if len(found) > 1:
        raise forms.ValidationError(f"“{typed}” fits {some(found, most=5)}. Pick one.")
    return found[0]


class LogFilter(FilterForm):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    kind = AnyCaseChoice(
        label="In", required=False, choices=choices(["snapshots", "transcripts"], "both")
    )
    agent = name_from("agents")
    repository = name_from("repositories")
    action = AnyCaseChoice(required=False, choices=choices(Action.requestable(), "any"))
    format = AnyCaseChoice(required=False, choices=choices(structures.FORMATS, "any"))
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    # The first of two snapshots to compare, while the second is looked for
    against = forms.ModelChoiceField(SNAPSHOTS, label="", required=False, widget=forms.HiddenInput)

    @cached_property
    def agents(self) -> list[str]:
        return names.agent_names()

    @cached_property
    def repositories(self) -> list[str]:
        return names.repositories()

    def clean_agent(self) -> str:
        typed = self.cleaned_data["agent"]
        return the_one_meant(typed, self.agents, "agent") if typed else ""

    def clean_repository(self) -> str:
        typed = git.same_remote(self.cleaned_data["repository"])
        return the_one_meant(typed, self.repositories, "repository") if typed else ""

    def clean(self) -> None:
        since = self.cleaned_data.get("since")
        until = self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", f"It lies before {since}, so no day is left.")

    @property
    def of_snapshots(self) -> dict[str, Any]:
        others = ("kind", "against")
        return {name: value for name, value in self.chosen.items() if name not in others}

    @property
    def scope(self) -> Scope:
        return Scope(**{name: self.chosen[name] for name in Scope._fields if name in self.chosen})

    @property
    def wants_snapshots(self) -> bool:
        return self.chosen.get("kind") != "transcripts"

    @property
    def wants_transcripts(self) -> bool:
        """Only a snapshot has an action or a format."""
        if self.chosen.get("action") or self.chosen.get("format"):
            return False
        return self.chosen.get("kind") != "snapshots"


class TickedSnapshots(FilterForm):
    """Its boxes are drawn beside the entries of the log."""

    id = forms.ModelMultipleChoiceField(SNAPSHOTS)
