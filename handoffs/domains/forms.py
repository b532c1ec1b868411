"""Adding to a journal from where something was said, and queueing a domain's upkeep."""

from typing import TypeVar

from django import forms
from django.db import transaction
from django.urls import reverse

from adepts import workpads
from adepts.models import Use, Workpad
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Session
from fleet.terminal.transcripts.entries import Kind
from fleet.web.base_form import ActionForm, Button, Layout, PressedNumber, choices
from fleet.web.submissions import Outcome
from handoffs import queue
from handoffs.domains import work
from handoffs.models import Task

Subject = TypeVar("Subject", Session, Task)


class JournalForm(ActionForm[Subject]):
    """The buttons beside a page's lines submit it, so each takes one click."""

    template = "handoffs/domains/journal_form.html"

    domain = forms.ChoiceField(label="Journal of")

    def offer_domains(self, agent: Agent | None) -> None:
        """The one that was worked in last is chosen already."""
        self.use = Use.objects.filter(agent=agent).select_related("workpad").first()
        slugs = list(self.use.domains) if self.use else []
        visits = self.subject.visits.filter(slug__in=slugs).order_by("-pk")
        worked_in = sorted(visits, key=lambda visit: visit.changed_at is None)
        self.fields["domain"] = forms.ChoiceField(
            label="Journal of",
            choices=choices(slugs, blank="" if worked_in else "choose a domain"),
            initial=worked_in[0].slug if worked_in else "",
        )

    def add(self, caller: Caller, source: str, text: str, url: str) -> Outcome:
        """In the agent's own worktree, so that the entry goes with its branch."""
        assert self.use
        slug = self.cleaned_data["domain"]
        quoted = "\n".join(f"> {line}".rstrip() for line in text.strip().split("\n"))
        entry = f"{caller.name} added this, from {source}:\n\n{quoted}"
        given = {"slug": slug, "topic": f"from {source}".partition(",")[0], "text": entry}
        workpads.write(caller, self.use.workpad, "journal", agent_id=self.use.agent_id, **given)
        return Outcome(f"Added to the journal of {slug}, in {self.use.path}.", url)


class JournalFromSession(JournalForm[Session]):
    layout = Layout.STACK

    entry = PressedNumber(min_value=0, max_value=2**62)

    def prepare(self) -> None:
        self.offer_domains(self.subject.agent)
        self.said = self.subject.entries.filter(kind__in=(Kind.PROMPT, Kind.ANSWER), erased="")

    def url(self) -> str:
        return reverse("session-journal", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        """Once refused, it keeps the entry that was chosen."""
        chosen = self.data.get("entry") or self.said.values_list("pk", flat=True).last()
        label = "Add it" if self.is_bound else "Add the latest words"
        return [Button(label, "entry", chosen)] if chosen else []

    def act(self, caller: Caller) -> Outcome:
        entry = self.said.filter(pk=self.cleaned_data["entry"]).first()
        if not entry:
            raise Problem("not-found", "This session has no such words. They may be purged.", 404)
        whose = "a prompt to" if entry.kind == Kind.PROMPT else "the words of"
        source = f"session {self.subject.pk}, {whose} {self.subject.agent}"
        return self.add(caller, source, entry.text, reverse("entry", args=[entry.pk]))


class JournalFromTask(JournalForm[Task]):
    """A comment with its line, or else what the agent says it did."""

    layout = Layout.LABELLED_ROW

    comment = PressedNumber(required=False, min_value=0, max_value=2**62)

    def prepare(self) -> None:
        self.offer_domains(self.subject.agent)

    def url(self) -> str:
        return reverse("task-journal", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        if chosen := self.data.get("comment"):
            return [Button("Add it", "comment", chosen)]
        return [Button("Add its summary")] if self.subject.summary else []

    def act(self, caller: Caller) -> Outcome:
        task, chosen = self.subject, self.cleaned_data["comment"]
        source, text = f"the words of {task.agent}", "" if chosen else task.summary
        if comment := task.comments.filter(pk=chosen or 0).first():
            source = f"a comment by {comment.author}"
            text = f"{comment.name}:{comment.line}: {comment.quote}\n\n{comment.text}"
        if not text:
            raise Problem("not-found", "Those words are no longer here. Load the page again.", 404)
        return self.add(caller, f"{task}, {source}", text, task.get_absolute_url())


class BringUpToDate(ActionForm[Workpad]):
    slug = forms.CharField(widget=forms.HiddenInput)

    def url(self) -> str:
        return reverse("domain-update", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Bring up to date", hint="Queues a task for any agent of the repository")]

    def act(self, caller: Caller) -> Outcome:
        workpad, slug = self.subject, self.cleaned_data["slug"]
        brief = workpads.read(workpad, "brief", slug=slug, kind="update", journal="")
        with transaction.atomic():
            task = work.updates(workpad, slug).first()
            task = task or queue.add(caller, brief["text"], repository=workpad.repository)
        return Outcome(
            f"Task {task.pk} is {task.state}.", reverse("domain", args=[workpad.pk, slug])
        )
