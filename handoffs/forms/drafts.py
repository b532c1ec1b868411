"""Writing a snapshot in the browser."""

from typing import NamedTuple

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.forms import ActionForm, Button, Layout, Pressed, choices
from fleet.models import Agent
from fleet.submissions import Outcome
from handoffs.actions import Action
from handoffs.api.snapshots import readable
from handoffs.archive import drafts
from handoffs.formats import structures
from handoffs.models import Draft, Snapshot


class StartDraft(ActionForm[None]):
    template = "parts/plain_form.html"  # htmx fails on a form with two buttons named `form`
    layout = Layout.LABELLED_ROW

    agent = forms.ModelChoiceField(
        Agent.objects.filter(retired_at=None).order_by("name"),
        label="For",
        to_field_name="name",
        empty_label=None,
    )
    action = forms.ChoiceField(
        label="Before", choices=choices(Action.requestable(), "no action"), required=False
    )
    form = Pressed(*structures.FORMS)

    def url(self) -> str:
        return reverse("drafts")

    def buttons(self) -> list[Button]:
        return [
            Button("Standard, 11 sections", "form", "standard", style="primary"),
            Button("Extended, §1 to §16", "form", "extended"),
        ]

    def act(self, caller: Caller) -> Outcome:
        chosen = self.cleaned_data
        draft = drafts.start(caller, chosen["agent"], chosen["form"], chosen["action"])
        return Outcome(url=draft.get_absolute_url())


class StartDraftFromSnapshot(ActionForm[Snapshot]):
    def url(self) -> str:
        return reverse("drafts")

    def buttons(self) -> list[Button]:
        return [Button("Start a draft from this", "snapshot", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        draft = drafts.start_from(caller, readable(self.request, self.subject.pk))
        return Outcome(url=draft.get_absolute_url())


class SectionFields(NamedTuple):
    text: forms.BoundField
    not_applicable: forms.BoundField | None


class WriteDraft(ActionForm[Draft]):
    """Each pause in the typing saves the draft, which bears repeating. Only Archive acts once."""

    template = "handoffs/forms/write_draft.html"

    def prepare(self) -> None:
        draft = self.subject
        self.structure = structures.form(draft.form)
        self.initial = draft.fields
        for section in self.structure.sections:
            number = section.number
            self.fields[f"na{number}"] = forms.BooleanField(label="N/A, because:", required=False)
            self.fields[str(number)] = forms.CharField(
                label=f"{self.structure.label(number)} {self.structure.title(section, draft.action)}",
                help_text=self.structure.guidance(section, draft.action),
                required=False,
                strip=False,
                widget=forms.Textarea({"rows": 3, "id": f"s{number}"}),
            )

    def sections(self) -> list[SectionFields]:
        needed = (self.structure.big_picture, self.structure.resume_plan)
        sections = []
        for section in self.structure.in_writing_order():
            box = None if section.number in needed else self[f"na{section.number}"]
            sections.append(SectionFields(self[str(section.number)], box))
        return sections

    def clean(self) -> None:
        for name, value in self.cleaned_data.items():
            if isinstance(value, str):
                self.cleaned_data[name] = value.replace("\r\n", "\n")

    def url(self) -> str:
        return self.subject.get_absolute_url()

    def buttons(self) -> list[Button]:
        return [Button("Archive", "intent", "archive", style="primary")]

    def save(self) -> None:
        if self.is_valid():
            drafts.save(self.subject, self.cleaned_data)

    def act(self, caller: Caller) -> Outcome:
        self.save()
        snapshot = drafts.archive(caller, self.subject)
        return Outcome(f"Archived as snapshot {snapshot.pk}.", snapshot.get_absolute_url())


class DiscardDraft(ActionForm[Draft]):
    def url(self) -> str:
        return self.subject.get_absolute_url()

    def buttons(self) -> list[Button]:
        return [Button("Discard this draft", "intent", "discard")]

    def act(self, caller: Caller) -> Outcome:
        self.subject.delete()
        return Outcome("The draft is discarded.", reverse("drafts"))
