"""Writing a snapshot in the browser."""

from functools import cached_property
from typing import NamedTuple

from django import forms
from django.urls import reverse

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.web.base_form import ActionForm, Button, Layout, Pressed, choices
from fleet.web.submissions import Outcome
from handoffs import snapshots
from handoffs.actions import Action
from handoffs.formats import compose, structures
from handoffs.models import Draft, Snapshot
from handoffs.snapshots import drafts, editing
from handoffs.snapshots.editing import Edit, Overtaken, Wording
from handoffs.snapshots.operations import readable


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
        agent = chosen["agent"]
        fields = {}
        if chosen["form"] == structures.EXTENDED.name:  # we know its first two sections ourselves
            facts = ("role", "runtime", "worktree", "repository", "coordinator")
            known = {"Agent": agent.name} | {name.title(): getattr(agent, name) for name in facts}
            fields[1] = f"- Author: {caller.name}\n- Date: {clock.now():%Y-%m-%d}"
            fields[2] = "\n".join(f"- {name}: {value}" for name, value in known.items() if value)
        draft = agent.drafts.create(
            author=caller.name, form=chosen["form"], action=chosen["action"], fields=fields
        )
        return Outcome(url=draft.get_absolute_url())


class StartDraftFromSnapshot(ActionForm[Snapshot]):
    def url(self) -> str:
        return reverse("drafts")

    def buttons(self) -> list[Button]:
        return [Button("Start a draft from this", "snapshot", self.subject.pk)]

    def act(self, caller: Caller) -> Outcome:
        snapshot = readable(self.request, self.subject.pk)
        draft = Draft.objects.create(
            agent=snapshot.agent,
            author=caller.name,
            form=structures.form(snapshot.format).name,
            action=snapshot.action,
            fields=compose.fields_of(snapshot.document),
        )
        return Outcome(url=draft.get_absolute_url())


class SectionFields(NamedTuple):
    number: int
    label: str
    text: forms.BoundField
    not_applicable: forms.BoundField | None
    seen: str  # the version that the next save starts from
    overtaken: Overtaken | None
    errors: list[str]
    warnings: list[str]


class WriteDraft(ActionForm[Draft]):
    """Each pause in the typing saves the draft, which bears repeating. Only Archive acts once."""

    template = "handoffs/forms/write_draft.html"

    def prepare(self) -> None:
        draft = self.subject
        self.structure = structures.form(draft.form)
        self.initial = draft.fields
        self.overtaken: dict[int, Overtaken] = {}
        for section in self.structure.sections:
            number = section.number
            about = f"hint{number} remarks{number}"
            self.fields[f"na{number}"] = forms.BooleanField(label="N/A, because:", required=False)
            self.fields[str(number)] = forms.CharField(
                label=f"{self.structure.label(number)} {self.structure.title(section, draft.action)}",
                help_text=self.structure.guidance(section, draft.action),
                required=False,
                strip=False,
                widget=forms.Textarea({"rows": 3, "id": f"s{number}", "aria-describedby": about}),
            )

    @cached_property
    def report(self) -> drafts.Report:
        return drafts.report(self.subject)

    @cached_property
    def sections(self) -> list[SectionFields]:
        return [self.section(each.number) for each in self.structure.in_writing_order()]

    def section(self, number: int) -> SectionFields:
        is_needed = number in (self.structure.big_picture, self.structure.resume_plan)
        overtaken = self.overtaken.get(number)
        stored = Wording.of(self.subject.fields, number)
        errors = self.report.errors.get(number, [])
        if self.errors and number in self.report.empty:  # not while the typing has yet to get there
            errors = ["Fill this in." if is_needed else "Fill this in, or tick N/A."]
        return SectionFields(
            number=number,
            label=self.structure.label(number),
            text=self[str(number)],
            not_applicable=None if is_needed else self[f"na{number}"],
            seen=self.data.get(f"seen{number}", "") if overtaken else stored.version,
            overtaken=overtaken,
            errors=errors,
            warnings=self.report.warnings.get(number, []),
        )

    def unfinished(self) -> list[SectionFields]:
        return [each for each in self.sections if each.errors or each.number in self.report.empty]

    def contested(self) -> list[SectionFields]:
        return [each for each in self.sections if each.overtaken and each.overtaken.is_contested]

    def url(self) -> str:
        return self.subject.get_absolute_url()

    def buttons(self) -> list[Button]:
        return [Button("Archive", "intent", "archive", style="primary")]

    def save(self) -> None:
        if not self.is_valid():
            return
        edits = []
        for number in (section.number for section in self.structure.sections):
            # Ticking "Replace it" says that the writer has now seen the other's version.
            seen = self.data.get(f"over{number}") or self.data.get(f"seen{number}", "")
            edits.append(Edit(number, Wording.of(self.cleaned_data, number), seen))
        self.overtaken = editing.merge(self.subject, edits)

    def act(self, caller: Caller) -> Outcome:
        self.save()
        if self.overtaken:
            detail = "Someone else has changed this draft. Settle that at the marked fields first."
            raise Problem("draft-invalid", detail, 409)
        draft = self.subject
        content = drafts.markdown_of(draft)
        if not drafts.report(draft).valid:
            raise Problem("draft-invalid", "Mend what is marked at the fields.")
        pk = snapshots.post(caller, draft.agent, content, draft.action)["id"]
        draft.delete()
        return Outcome(f"Archived as snapshot {pk}.", reverse("snapshot", args=[pk]))


class DiscardDraft(ActionForm[Draft]):
    def url(self) -> str:
        return self.subject.get_absolute_url()

    def buttons(self) -> list[Button]:
        question = "Discard this draft, for everyone who has it open? This cannot be undone."
        return [Button("Discard this draft", "intent", "discard", confirm=question)]

    def act(self, caller: Caller) -> Outcome:
        self.subject.delete()
        return Outcome("The draft is discarded.", reverse("drafts"))
