"""Choosing what the usage page shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, tzinfo

from django import forms

from fleet import agents, clock
from fleet.errors import Problem
from fleet.models import Agent
from fleet.text import moments
from fleet.web.base_form import FilterForm, choices
from handoffs.transcripts.usage import By


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise forms.ValidationError(problem.detail) from None


class ZoneFilter(FilterForm):
    """For a form with the field `tz`."""

    def clean_tz(self) -> tzinfo:
        with refusals_as_errors():
            return moments.zone_named(self.cleaned_data["tz"])


class SinceFilter(ZoneFilter):
    """For a form with the fields `tz` and `since`. The zone comes first: times are read in it."""

    def clean_since(self) -> datetime | None:
        return self.moment_in("since")

    def moment_in(self, field: str) -> datetime | None:
        typed = self.cleaned_data[field]
        now = clock.now().astimezone(self.cleaned_data.get("tz", UTC))
        with refusals_as_errors():
            return moments.past_moment(typed, now) if typed else None


class UsageFilter(SinceFilter):
    agent = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "all"}))
    tz = forms.CharField(label="Time zone", required=False)
    since = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "all time"}))
    by = forms.ChoiceField(required=False, choices=choices(By))

    def clean_agent(self) -> Agent | None:
        name = self.cleaned_data["agent"]
        with refusals_as_errors():
            return agents.find(name) if name else None

    def clean_by(self) -> By:
        return By(self.cleaned_data["by"] or By.AGENT)
