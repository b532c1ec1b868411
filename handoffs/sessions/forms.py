"""Choosing what to read of a session or of the log, and purging an entry."""

from datetime import date
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from fleet.models import Agent, Session
from fleet.repo import git
from fleet.text import some
from fleet.web.base_form import FilterForm, choices
from handoffs import snapshots
from handoffs.actions import Action
from handoffs.formats import structures
from handoffs.models import Snapshot
from handoffs.sessions import stretches
from handoffs.sessions.stretches import Stretch
from handoffs.snapshots import names
from handoffs.snapshots.forms import Purge
from handoffs.transcripts.usage_forms import ZoneFilter

SNAPSHOTS = Snapshot.objects.defer(*snapshots.BULKY).order_by("saved_at", "pk")


class WhichStretch(FilterForm):
    """The links of a session's page fill it in. With nothing chosen, a live one shows its end."""

    to = forms.ChoiceField(required=False, choices=choices(["beginning", "end"]))
    bookmark = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    def __init__(self, session: Session, query: QueryDict) -> None:
        super().__init__(query)
        self.session = session
        absent = {"invalid_choice": "This session has no such entry. It may be in another."}
        for name in ("entry", "start", "before"):
            self.fields[name] = forms.ModelChoiceField(
                session.entries.all(), required=False, error_messages=absent
            )

    def stretch(self) -> Stretch:
        session = self.session
        chosen = self.chosen
        if chosen.get("bookmark") is not None:
            return stretches.arrived_since(session, chosen["bookmark"], top=chosen.get("start"))
        if chosen.get("entry"):
            leading_up, _ = stretches.fill(stretches.before(chosen["entry"]), share=0.5)
            return stretches.starting_at(session, leading_up[-1] if leading_up else chosen["entry"])
        if chosen.get("start"):
            return stretches.starting_at(session, chosen["start"])
        usual = "beginning" if session.ended_at else "end"
        if chosen.get("before") or (chosen.get("to") or usual) == "end":
            return stretches.ending_before(session, chosen.get("before"))
        return stretches.first_of(session)


class PurgeEntry(Purge):
    def url(self) -> str:
        return reverse("purge-entry", args=[self.subject.pk])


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


class LogFilter(ZoneFilter):
    tz = forms.CharField(label="", required=False, widget=forms.HiddenInput)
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
        return list(Agent.objects.order_by("name").values_list("name", flat=True))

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
        # The calendar's ends leave nothing out, and in UTC they may lie beyond it.
        if since == date.min:
            self.cleaned_data["since"] = None
        if until == date.max:
            self.cleaned_data["until"] = None


class TickedSnapshots(FilterForm):
    """Its boxes are drawn beside the entries of the log."""

    id = forms.ModelMultipleChoiceField(SNAPSHOTS)
