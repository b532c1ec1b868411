from django.db import models

from fleet.models import Agent
from fleet.models.base import Record
from fleet.terminal.gates import Rule
from fleet.text import one_line
from handoffs.models.archive import Snapshot


class Directive(Record):
    """An order that is carried word for word through every handoff, until it is retired.

    It binds one agent, or all the agents of a repository, or with neither the whole fleet.
    """

    class Tag(models.TextChoices):
        """From the loosest to the strictest."""

        AUTO = "auto"
        CONFIRM = "confirm"
        HARD = "hard"

        def is_stricter_than(self, other: str) -> bool:
            in_order = type(self).values
            return in_order.index(self) > in_order.index(other)

    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="directives")
    repository = models.TextField(default="")  # as in `Agent.repository`
    text = models.TextField()
    tag = models.CharField(max_length=8, choices=Tag)
    author = models.CharField(max_length=64, default="")  # empty if the agent recorded it
    source = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="directives")
    word = models.ForeignKey("Word", models.SET_NULL, null=True, related_name="directives")
    retired_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]

    @property
    def scope(self) -> str:
        if self.agent_id:
            return "agent"
        return "repository" if self.repository else "fleet"

    @property
    def is_shared(self) -> bool:
        return self.agent_id is None

    @property
    def whom(self) -> str:
        """Completes "It is in force for ..."."""
        return one_line(str(self.agent or self.repository or "the fleet"), 128)  # as audited

    @property
    def reach(self) -> int:
        return self.bound_agents().count()

    def bound_agents(self) -> models.QuerySet[Agent]:
        if self.agent_id:
            return Agent.objects.filter(pk=self.agent_id)
        in_service = Agent.objects.filter(retired_at=None)
        return in_service.filter(repository=self.repository) if self.repository else in_service

    @staticmethod
    def binding(agent: object, repository: object) -> models.Q:
        """Picks those that bind an agent. In a subquery, each argument is an `OuterRef`."""
        shared = models.Q(repository="") | models.Q(repository=repository)
        return models.Q(agent=agent) | (models.Q(agent=None) & shared)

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

    def as_rule(self) -> Rule:
        return Rule(
            id=self.pk, pattern=self.pattern, regex=self.regex, directive=self.directive.text
        )


class GateCopy(Record):
    """Since when a gate has been in the file that one agent's hooks fall back on."""

    gate = models.ForeignKey(Gate, models.CASCADE, related_name="copies")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(name="copied_once", fields=["gate", "agent"])]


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
