from django.db import models

from fleet.models import Agent


class Commit(models.Model):
    """One that was made in an agent's worktree during its turn.

    Two agents that were working there at that moment both have it, since git cannot say whose it is.
    """

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="commits", db_index=False)
    sha = models.CharField(max_length=64)
    subject = models.TextField()
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_commit", fields=["sha", "agent"])]
        indexes = [models.Index(fields=["agent", "at"], name="commits_by_agent")]
