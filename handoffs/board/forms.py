"""Choosing the agents and the time that the board and the timeline show."""

from datetime import datetime, timedelta

from django import forms

from fleet import clock
from fleet.agents.forms import AgentFilter
from fleet.text import moments
from handoffs.board.activity import DEFAULT_SINCE
from handoffs.transcripts.usage_forms import SinceFilter
from handoffs.transcripts.usage_sums import EARLIEST

LONGEST_SPAN = timedelta(days=31)
SHORTEST_SPAN = timedelta(minutes=1)


def moment_field(label: str, placeholder: str) -> forms.CharField:
    hints = {"placeholder": placeholder, "title": f"Such as {moments.EXAMPLES}", "class": "moment"}
    return forms.CharField(label=label, required=False, widget=forms.TextInput(hints))


class BoardFilter(AgentFilter, SinceFilter):
    field_order = ["q", "tz", "since", "until", "retired"]

    tz = forms.CharField(label="", required=False, widget=forms.HiddenInput)
    since = moment_field("Since", DEFAULT_SINCE)

    @property
    def beginning(self) -> datetime:
        return self.chosen.get("since") or moments.past_moment(DEFAULT_SINCE, clock.now())

    @property
    def typed_since(self) -> str:
        return self.data["since"] if self.chosen.get("since") else DEFAULT_SINCE

    @property
    def is_narrowing(self) -> bool:
        return bool(self.chosen.get("q") or self.chosen["retired"])


class TimelineFilter(BoardFilter):
    tz = forms.CharField(
        label="Time zone", required=False, widget=forms.TextInput({"class": "moment"})
    )
    until = moment_field("Until", "now")

    def clean_until(self) -> datetime | None:
        until = self.moment_in("until")
        since = self.cleaned_data.get("since")
        if until and until < EARLIEST:
            raise forms.ValidationError("That is too long ago for a timeline.")
        if not since:
            return until
        length = (until or clock.now()) - since
        if length < SHORTEST_SPAN:
            raise forms.ValidationError("The timeline must begin at least a minute before it ends.")
        if length > LONGEST_SPAN:
            raise forms.ValidationError(f"A timeline spans {LONGEST_SPAN.days} days at most.")
        return until
