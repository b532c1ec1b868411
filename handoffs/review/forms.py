"""Commenting on a line, sending a task back, and accepting it."""

from django import forms
from django.urls import reverse

from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.base_form import ActionForm, Button, Layout, hidden_text
from fleet.web.submissions import Outcome
from handoffs import queue
from handoffs.models import Comment, Task
from handoffs.review import comments, listing


def text_box(label: str, required: bool) -> forms.CharField:
    attributes = {"rows": 2, "aria-label": label, "placeholder": label}
    return forms.CharField(label="", required=required, widget=forms.Textarea(attributes))


class AddComment(ActionForm[Task]):
    """The page's script moves it to a line, and fills in which."""

    layout = Layout.STACK

    name = forms.CharField(strip=False, widget=forms.HiddenInput)
    line = forms.IntegerField(min_value=1, max_value=10**9, widget=forms.HiddenInput)
    is_removed = forms.BooleanField(required=False, widget=forms.HiddenInput)
    quote = hidden_text()
    text = text_box("Your comment", required=True)

    def url(self) -> str:
        return reverse("add-comment", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Save the comment", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        comments.add(caller, self.subject, **self.cleaned_data)
        return Outcome()


class DeleteComment(ActionForm[Comment]):
    def url(self) -> str:
        return reverse("delete-comment", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Delete")]

    def act(self, caller: Caller) -> Outcome:
        self.subject.delete()
        return Outcome()


class Verdict(ActionForm[Task]):
    """It holds only for the work that the page showed, and leads on to the next task."""

    seen = hidden_text()

    def prepare(self) -> None:
        self.initial["seen"] = self.subject.changed_at.isoformat()

    def check_is_as_seen(self) -> None:
        if self.cleaned_data["seen"] != self.initial["seen"]:
            detail = f"Task {self.subject.pk} has moved since you opened it. Load the page again."
            raise Problem("task-moved", detail, 409)

    def go_on(self, message: str, following: Task | None) -> Outcome:
        return Outcome(message, following.get_absolute_url() if following else reverse("review"))


class AcceptTask(Verdict):
    def url(self) -> str:
        return reverse("accept-task", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Accept", style="primary", hint="Nothing is merged or pushed")]

    def act(self, caller: Caller) -> Outcome:
        self.check_is_as_seen()
        following = listing.after(self.subject)
        queue.accept(caller, self.subject)
        return self.go_on(f"Task {self.subject.pk} was accepted.", following)


class SendBack(Verdict):
    layout = Layout.STACK

    text = text_box("Anything else to say", required=False)

    def url(self) -> str:
        return reverse("return-task", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button(f"Send back to {self.subject.agent}")]

    def act(self, caller: Caller) -> Outcome:
        self.check_is_as_seen()
        task, following = self.subject, listing.after(self.subject)
        comments.send_back(caller, task, self.cleaned_data["text"])
        return self.go_on(f"Task {task.pk} was sent back to {task.agent}.", following)
