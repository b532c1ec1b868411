from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.attention.alerts import checking, destinations, keeping
from fleet.attention.alerts.destinations import Destination
from fleet.errors import Problem
from fleet.web.base_form import ActionForm, Button, Pressed, one_line
from fleet.web.submissions import Outcome


class AddDestination(ActionForm[None]):
    address = one_line("The destination's URL", "ntfys://ntfy.sh/a-topic-nobody-can-guess")

    def prepare(self) -> None:
        self.fields["address"].widget.attrs |= {"autocomplete": "off", "autocapitalize": "none"}

    def url(self) -> str:
        return reverse("alerts")

    def buttons(self) -> list[Button]:
        return [Button("Test and add", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        added = keeping.add(caller, self.cleaned_data["address"])
        return Outcome(f"{added.label} took a test, and gets every alert from now on.")


class ChangeDestination(ActionForm[Destination]):
    key = forms.CharField(widget=forms.HiddenInput)
    action = Pressed("test", "remove")

    def url(self) -> str:
        return reverse("alerts")

    def buttons(self) -> list[Button]:
        test = Button("Send a test", "action", "test")
        if not self.subject.is_kept:
            return [test]
        question = "Its URL cannot be shown, so you would have to type it again. Remove it?"
        return [test, Button("Remove", "action", "remove", confirm=question)]

    def act(self, caller: Caller) -> Outcome:
        if self.cleaned_data["action"] == "remove":
            keeping.remove(caller, self.subject)
            left = "" if destinations.configured() else " Alerts now go nowhere."
            return Outcome(f"Removed the destination.{left}")
        if failure := checking.send_test(caller, [self.subject])[self.subject]:
            raise Problem("bad-destination", f"The test failed. {failure}")
        return Outcome(f"{self.subject.label} took the test.")
