"""Beginning and settling transfers."""

from django import forms
from django.urls import reverse

from fleet import agents
from fleet.access import Caller
from fleet.agents.forms import agent_or_runtime, runtime_choices
from fleet.models import Agent
from fleet.web.base_form import ActionForm, Button, Layout, Subject
from fleet.web.submissions import Outcome
from handoffs.cycle.forms import Settle
from handoffs.models import Spool, Transfer
from handoffs.transfers import beginning, bundles, settling


class ToTaker(ActionForm[Subject]):
    layout = Layout.LABELLED_ROW

    taker = forms.CharField(label="To", widget=forms.Select)
    note = forms.CharField(label="Note for it", required=False)
    anyway = forms.BooleanField(label="Even in another repository", required=False)

    def offer(self, repository: str, giver: Agent | None = None) -> None:
        """The rule refuses any other by name, so the list is only a help."""
        in_service = Agent.objects.filter(retired_at=None).only("name", "repository")
        takers = [each for each in in_service.order_by("name") if each != giver]
        near = [each for each in takers if each.repository == repository]
        far = [each for each in takers if each.repository != repository]
        groups = [("In this repository", near), ("Elsewhere", far)]
        options = [(title, [(each.name, each.name) for each in group]) for title, group in groups]
        filled = [option for option in options if option[1]]
        self.fields["taker"].widget.choices = [("", "Choose an agent"), *filled]


class BeginTransfer(ToTaker[Agent]):
    rescue = forms.BooleanField(label="Without waiting for a snapshot", required=False)

    def prepare(self) -> None:
        self.offer(self.subject.repository, giver=self.subject)
        if self.subject.worktree:
            taker = self.fields["taker"].widget
            taker.choices = [*taker.choices, ("In its worktree", runtime_choices())]

    def url(self) -> str:
        return reverse("begin-transfer", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Transfer")]

    def act(self, caller: Caller) -> Outcome:
        given = self.cleaned_data
        giver, note, rescue = self.subject, given["note"], given["rescue"]
        name, runtime = agent_or_runtime(given["taker"])
        if runtime:
            transfer = beginning.request_of_runtime(caller, giver, runtime, note, rescue)
        else:
            taker = agents.find(name)
            transfer = beginning.request(caller, giver, taker, note, given["anyway"], rescue)
        return Outcome(f"The transfer to {transfer.taker} has begun.", transfer.get_absolute_url())


class SendSpool(ToTaker[Spool]):
    def prepare(self) -> None:
        self.offer(self.subject.snapshot.repository)

    def url(self) -> str:
        return reverse("send-spool", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Send spool")]

    def act(self, caller: Caller) -> Outcome:
        given = self.cleaned_data
        taker = agents.find(given["taker"])
        name = self.subject.name
        transfer = beginning.send_spool(caller, name, taker, given["note"], given["anyway"])
        return Outcome(f"The spool is on its way to {taker}.", transfer.get_absolute_url())


class SettleTransfer(Settle[Transfer]):
    retry = staticmethod(settling.retry)
    cancel = staticmethod(settling.cancel)

    def url(self) -> str:
        return reverse("settle-transfer", args=[self.subject.pk])


class FetchBundle(ActionForm[Transfer]):
    def url(self) -> str:
        return reverse("fetch-transfer", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Fetch the files", hint="Into the worktree of the agent that has the work")]

    def act(self, caller: Caller) -> Outcome:
        return Outcome(bundles.fetch(caller, self.subject.pk))
