from django.db import models

from fleet.models.base import Record


class ProjectAnchor(Record):
    """A command of the operator's whose output is a fact of a repository, such as a schema head."""

    repository = models.TextField()
    name = models.CharField(max_length=64)
    argv = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_anchor", fields=["repository", "name"])]
