"""Adding a task, moving or closing one, and answering one that waits."""

from django import forms
from django.urls import reverse

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.base_form import ActionForm, Button, Layout, Pressed, hidden_text
from fleet.web.submissions import Outcome
from handoffs import queue
from handoffs.models import Task
from handoffs.queue import outlook


class AddTask(ActionForm[None]):
    layout = Layout.LABELLED_ROW

    text = forms.CharField(label="What to do", widget=forms.Textarea({"rows": 3}))
    whom = forms.CharField(label="For", widget=forms.Select)
    check = forms.CharField(
        label="A command that must pass",
        required=False,
        widget=forms.TextInput({"autocapitalize": "off", "spellcheck": "false"}),
    )
    next = forms.BooleanField(label="At the head of the queue", required=False)

    def prepare(self) -> None:
        """A repository's name has a slash, and an agent's has none."""
        places = list(queue.possible_takers().values_list("name", "repository"))
        repositories = sorted({repository for _, repository in places if repository})
        self.fields["whom"].widget.choices = [
            ("Any agent in", [(each, each) for each in repositories]),
            ("Only", [(name, name) for name, _ in places]),
        ]
        last = Task.objects.filter(requested_by=self.request.caller.name).last()
        if last:  # several are mostly added in a row
            self.initial["whom"] = last.queued_for.name if last.queued_for else last.repository

    def url(self) -> str:
        return reverse("add-task")

    def buttons(self) -> list[Button]:
        return [Button("Add the task", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        given = self.cleaned_data
        whom = given["whom"]
        agent, repository = (None, whom) if "/" in whom else (agents.find(whom), "")
        task = queue.add(caller, given["text"], agent, repository, given["check"], given["next"])
        return Outcome(f"Task {task.pk} was added. {outlook.of_task(task)}")


class MoveTask(ActionForm[Task]):
    action = Pressed("first", "up", "down", "finish", "drop")

    def url(self) -> str:
        return reverse("move-task", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        drop = Button("Drop", "action", "drop", confirm=f"Drop {self.subject}?")
        if self.subject.state != Task.State.QUEUED:
            hint = "Its agent then takes the next task"
            return [Button("Mark as finished", "action", "finish", hint=hint), drop]
        ends = {"first": "is_first", "up": "is_first", "down": "is_last"}
        moves = [
            Button(word.title(), "action", word, disabled=bool(self.initial.get(end)))
            for word, end in ends.items()
        ]
        return [*moves, drop]

    def act(self, caller: Caller) -> Outcome:
        task, action = self.subject, self.cleaned_data["action"]
        if action == "drop":
            queue.drop(caller, task)
            return Outcome(f"Task {task.pk} was dropped.")
        if action == "finish":
            queue.finish(caller, task)
            return Outcome(f"Task {task.pk} was marked as finished.")
        place = queue.place_of(task)
        queue.move(caller, task, {"first": 1, "up": place - 1, "down": place + 1}[action])
        return Outcome(f"Task {task.pk} was moved to place {queue.place_of(task)}.")


class AnswerTask(ActionForm[Task]):
    layout = Layout.STACK

    seen = hidden_text()
    text = forms.CharField(
        label="",
        widget=forms.Textarea(
            {"rows": 2, "aria-label": "Your answer", "placeholder": "Your answer"}
        ),
    )

    def prepare(self) -> None:
        self.initial["seen"] = self.subject.changed_at.isoformat()

    def url(self) -> str:
        return reverse("answer-task", args=[self.subject.pk])

    def buttons(self) -> list[Button]:
        return [Button("Answer", style="primary")]

    def act(self, caller: Caller) -> Outcome:
        task = self.subject
        if self.cleaned_data["seen"] != self.initial["seen"]:
            detail = f"{task.holder} has gone on since it asked that. Read where {task} stands now."
            raise Problem("task-moved", detail, 409)
        if send := queue.answer(caller, task, self.cleaned_data["text"]):
            return Outcome(f"Your answer went to {task.holder}, as send {send.pk}.")
        return Outcome(f"Your answer is saved. {task.holder} gets it with its next prompt.")
