"""Beginning and settling transfers."""

from django import forms
from django.urls import reverse

from fleet import agents
from fleet.access import Caller
from fleet.models import Agent
from fleet.web.base_form import ActionForm, Button, Layout, Subject
from fleet.web.submissions import Outcome
from handoffs.cycle.forms import Settle
from handoffs.models import Spool, Transfer
from handoffs.transfers import beginning, settling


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
    def prepare(self) -> None:
        self.offer(self.subject.repository, giver=self.subject)

    def url(self) -> str:
        return reverse("begin-transfer", args=[self.subject.name])

    def buttons(self) -> list[Button]:
        return [Button("Transfer")]

    def act(self, caller: Caller) -> Outcome:
        given = self.cleaned_data
        taker = agents.find(given["taker"])
        transfer = beginning.request(caller, self.subject, taker, given["note"], given["anyway"])
        return Outcome(f"The transfer to {taker} has begun.", transfer.get_absolute_url())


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
