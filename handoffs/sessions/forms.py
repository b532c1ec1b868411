"""Choosing what to read of a session, and purging an entry of it."""

from django import forms
from django.http import QueryDict
from django.urls import reverse

from fleet.models import Session
from fleet.web.base_form import FilterForm, choices
from handoffs.sessions import stretches
from handoffs.sessions.stretches import Stretch
from handoffs.snapshots.forms import Purge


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
            return stretches.around(session, chosen["entry"])
        if chosen.get("start"):
            return stretches.starting_at(session, chosen["start"])
        if chosen.get("before"):
            return stretches.ending_before(session, chosen["before"])
        usual = "beginning" if session.ended_at else "end"
        if (chosen.get("to") or usual) == "end":
            return stretches.last_of(session)
        return stretches.first_of(session)


class PurgeEntry(Purge):
    def url(self) -> str:
        return reverse("purge-entry", args=[self.subject.pk])
