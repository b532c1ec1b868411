from django.db import models

from fleet.models import Agent
from fleet.models.base import Record
from fleet.terminal.gates import Rule
from handoffs.models.archive import Snapshot


class Directive(Record):
    """An order that is carried word for word through every handoff, until it is retired."""

    class Tag(models.TextChoices):
        """From the loosest to the strictest."""

        AUTO = "auto"
        CONFIRM = "confirm"
        HARD = "hard"

        def is_stricter_than(self, other: str) -> bool:
            in_order = type(self).values
            return in_order.index(self) > in_order.index(other)

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="directives")
    text = models.TextField()
    tag = models.CharField(max_length=8, choices=Tag)
    author = models.CharField(max_length=64, default="")  # empty if the agent recorded it
    source = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="directives")
    word = models.ForeignKey("Word", models.SET_NULL, null=True, related_name="directives")
    retired_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]

    @property
    def is_its_agents(self) -> bool:
        """Whether its agent may retire it. Any other is a person's to retire."""
        return not self.author and self.tag != self.Tag.HARD


class Gate(Record):
    """A hard directive that the tool hook enforces."""

    directive = models.ForeignKey(Directive, models.CASCADE, related_name="gates")
    pattern = models.CharField(max_length=500)
    regex = models.BooleanField(default=False)
    unlocked = models.BooleanField(default=False)  # for one command
    on_host_at = models.DateTimeField(null=True)  # when the file that hooks fall back on got it

    def as_rule(self) -> Rule:
        return Rule(
            id=self.pk, pattern=self.pattern, regex=self.regex, directive=self.directive.text
        )


class StateValue(Record):
    """A fact that an agent keeps for its later sessions, such as a port."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="values")
    key = models.CharField(max_length=128)
    value = models.TextField()
    author = models.CharField(max_length=64, default="")

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(name="one_value_per_key", fields=["agent", "key"])]


class Todo(Record):
    """One of an agent's next steps."""

    class Status(models.TextChoices):
        PENDING = "pending"
        IN_PROGRESS = "in_progress"
        BLOCKED = "blocked"
        DONE = "done"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="todos")
    text = models.TextField()
    status = models.CharField(max_length=12, choices=Status, default=Status.PENDING)
    author = models.CharField(max_length=64, default="")

    class Meta:
        ordering = ["pk"]


class Proposal(Record):
    """A lasting rule for the project's instructions file. A person makes the edit, or does not."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="proposals")
    text = models.TextField()
    closed_by = models.CharField(max_length=64, default="")


class Receipt(Record):
    """Proof that one version of a staged file was taken, so that it is not taken again."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="receipts")
    version = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(name="taken_once", fields=["agent", "version"])]
