from datetime import datetime

from django.db import models
from django.db.models import Q
from django.urls import reverse

from fleet import clock
from fleet.models import Agent, Send, Session
from fleet.models.base import Record


class Task(Record):
    """A piece of work that a person asked for. One agent holds it at a time."""

    class State(models.TextChoices):
        QUEUED = "queued"
        WORKING = "working"
        WAITING = "waiting"  # for a person's answer
        FINISHED = "finished"
        ACCEPTED = "accepted"  # by a person
        DROPPED = "dropped"

    OPEN = (State.WORKING, State.WAITING)
    SETTLED = (State.ACCEPTED, State.DROPPED)  # its agent cannot reopen it

    # Who holds it, or held it last. Nobody, until it first leaves the queue.
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="tasks")
    # A transfer can bring an agent a second task. This is the one that it is at, or had last.
    is_current = models.BooleanField(default=True)
    title = models.TextField(default="")  # how its first request begins
    state = models.CharField(max_length=12, choices=State, default=State.WORKING)
    question = models.TextField(default="")  # while it is waiting
    summary = models.TextField(default="")  # what the agent said it did, or why it was dropped
    changed_at = models.DateTimeField(default=clock.now)
    begun_at = models.DateTimeField(null=True, default=clock.now)
    check_command = models.TextField(default="")  # must pass after its last edit
    accepted_by = models.CharField(max_length=64, default="")

    # For one that was queued, or returned
    repository = models.TextField(default="")
    queued_for = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="queued_tasks")
    lead = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+")  # that queued it
    position = models.BigIntegerField(default=0)
    request = models.TextField(default="")  # it becomes a `Word` when an agent takes the task
    requested_by = models.CharField(max_length=64, default="")
    requested_at = models.DateTimeField(null=True)
    send = models.ForeignKey(Send, models.SET_NULL, null=True, related_name="+")  # our last prompt
    was_asked = models.BooleanField(default=False)  # whether it is done, since it last moved
    is_in_run = models.BooleanField(default=False)  # until we have said that its queue ran out

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                name="one_current_task", fields=["agent"], condition=Q(is_current=True)
            ),
            models.CheckConstraint(
                name="open_task_has_a_holder",
                condition=Q(agent__isnull=False) | Q(state__in=["queued", "dropped"]),
            ),
            models.CheckConstraint(
                name="queued_task_is_not_current", condition=~Q(state="queued", is_current=True)
            ),
        ]
        indexes = [
            models.Index(fields=["state", "position"], name="tasks_by_state"),
            models.Index(fields=["state", "changed_at"], name="tasks_by_change"),
            models.Index(fields=["repository"], name="tasks_in_a_run", condition=Q(is_in_run=True)),
        ]

    def __str__(self) -> str:
        return f"task {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def returned_at(self) -> datetime | None:
        """When it was last sent back from review."""
        was_returned = self.begun_at and self.requested_at and self.requested_at > self.begun_at
        return self.requested_at if was_returned else None

    @property
    def holder(self) -> Agent:
        """Of one that has begun."""
        assert self.agent
        return self.agent


class Assignment(Record):
    """An agent turned to a task. It lasts until the agent's next, or the task's."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="assignments")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")


class Word(Record):
    """One thing that a person, or a lead, said to an agent. Its id is the number that briefings show.

    Where an entry or a note has the text, this only points to it, so a purge or a rewind reaches both.
    """

    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="words")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")  # to whom it was said
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="+")
    author = models.CharField(max_length=64, default="")  # empty for the person at the pane
    occasion = models.CharField(max_length=12, default="")  # as `Said` has it
    about = models.TextField(default="")  # the question that a short reply answers

    entry = models.OneToOneField("Entry", models.CASCADE, null=True, related_name="word")
    note = models.OneToOneField("Note", models.CASCADE, null=True, related_name="+")
    send = models.ForeignKey(Send, models.SET_NULL, null=True, related_name="+")
    text = models.TextField(default="")
    # A runtime writes a prompt to its file after the hook, and may compact or die in between.
    awaits_entry = models.BooleanField(default=False)
    awaits_hook = models.BooleanField(default=False)  # its entry came first, or has no hook

    # Whose briefings have it. None once an agent has been shown it, and has let it go.
    carrier = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="words")
    is_offered = models.BooleanField(default=False)  # its carrier was last shown it as leaving

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["agent"], name="words_awaited", condition=Q(awaits_entry=True)),
            models.Index(
                fields=["agent", "created_at"], name="words_unheard", condition=Q(awaits_hook=True)
            ),
        ]
