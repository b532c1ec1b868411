"""The one way to write a form: an `ActionForm` to change something, a `FilterForm` to look.

A template draws an action form with `{% form "app.forms.Name" subject %}`, and the view at its
`url` answers with `submit(request, Name, subject)`.
"""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, TypeVar

from django import forms
from django.http import QueryDict

from fleet.access import Caller
from fleet.errors import Problem
from fleet.web import submissions
from fleet.web.api import Request
from fleet.web.submissions import Outcome

Subject = TypeVar("Subject")
SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
# How a refusal points to an option. A whole command, between backticks, works from anywhere.
FLAG = re.compile(r"`[^`]*`|\b(?P<verb>add|with) --(?P<name>[a-z][a-z-]*)")


class Layout(StrEnum):
    """Each is a list of classes in static/css/layout.css."""

    ROW = "row"
    LABELLED_ROW = "row fields"
    STACK = "row stack"


@dataclass(frozen=True)
class Button:
    label: str
    name: str = ""
    value: object = ""
    style: str = ""  # "primary", or another class in static/css/controls.css
    hint: str = ""
    disabled: bool = False
    note: str = ""  # small print below the label
    confirm: str = ""  # a question to ask first, for what cannot be undone
    focused: bool = False  # as its page opens


class Pressed(forms.ChoiceField):
    """The value of the button that was pressed. Any other is refused."""

    def __init__(self, *values: str) -> None:
        refusal = f"Choose one of: {', '.join(values)}."
        errors = {"required": refusal, "invalid_choice": refusal}
        super().__init__(choices=choices(values), error_messages=errors, widget=forms.HiddenInput)


class PressedNumber(forms.IntegerField):
    """The same, for buttons that are counted. The rule knows how many there are."""

    widget = forms.HiddenInput


class ActionForm(forms.Form, Generic[Subject]):
    """A form that acts on its `subject`, once. Give it fields, `url`, `buttons` and `act`."""

    template = "parts/form.html"
    layout = Layout.ROW

    def __init__(
        self, request: Request, subject: Subject, data: QueryDict | None = None, **initial: object
    ) -> None:
        self.request = request
        self.subject = subject
        self.identity = f"{type(self).__name__}-{getattr(subject, 'pk', 0)}"
        self.one_time_key = secrets.token_hex(16)
        super().__init__(data, initial=initial, auto_id=f"{self.identity}-%s")
        self.prepare()

    def prepare(self) -> None:
        """Fit `self.fields` and `self.initial` to the subject, if they depend on it."""

    def url(self) -> str:
        """Where the form is posted."""
        raise NotImplementedError

    def buttons(self) -> list[Button]:
        raise NotImplementedError

    def act(self, caller: Caller) -> Outcome:
        """Call the rule with `self.cleaned_data`. A `Problem` that it raises is shown at the form.

        No transaction is open here, so the rule may wait for a worker.
        """
        raise NotImplementedError

    def submit(self) -> Outcome | None:
        """The outcome, which may be an earlier submission's. If there is none, see `errors`."""
        try:
            return submissions.once(self.request, self.act_if_valid)
        except Problem as problem:
            self.add_error(None, self.naming_controls(problem.detail))
            return None

    def naming_controls(self, refusal: str) -> str:
        """A flag becomes the field of its name. Advice to use one that this form lacks is left out."""

        def field_for(flag: re.Match[str]) -> forms.BoundField | None:
            name = flag["name"].replace("-", "_")
            return self[name] if name in self.fields and self[name].label else None

        def control(flag: re.Match[str]) -> str:
            field = field_for(flag) if flag["name"] else None
            if field is None:
                return flag[0]
            verb = "tick" if field.widget_type == "checkbox" else "fill in"
            return f"{verb if flag['verb'] == 'add' else flag['verb']} “{field.label}”"

        def can_be_followed(advice: str) -> bool:
            flags = (flag for flag in FLAG.finditer(advice) if flag["name"])
            return all(field_for(flag) is not None for flag in flags)

        reason, *advice = SENTENCE_END.split(refusal)
        return FLAG.sub(control, " ".join([reason, *filter(can_be_followed, advice)]))

    def act_if_valid(self) -> Outcome | None:
        if not self.is_valid():
            return None
        return self.act(self.request.caller)


class FilterForm(forms.Form):
    """Reads the address's query, so that a filtered page can be linked to."""

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The filters that are valid. The page shows an error for each of the others."""
        self.is_valid()
        return self.cleaned_data


def choices(names: Iterable[str], blank: str = "") -> list[tuple[str, str]]:
    """Options that read as their values, after an empty one if that has a label."""
    options = [(name, name) for name in names]
    if blank:
        return [("", blank), *options]
    return options


def hidden_text() -> forms.CharField:
    return forms.CharField(required=False, widget=forms.HiddenInput)


def one_line(label: str, placeholder: str, required: bool = True) -> forms.CharField:
    """A text field that fills its row. Only a screen reader gives its label."""
    attributes = {"class": "grow", "aria-label": label, "placeholder": placeholder}
    return forms.CharField(label="", required=required, widget=forms.TextInput(attributes))
