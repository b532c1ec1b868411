from django.db import models

from fleet.models.agents import Agent
from fleet.models.base import Record


class Change(Record):
    """One line of the log of changes. Triggers write it, in the transaction of the change."""

    # In the order in which changes could first be read. Empty until `changes.number_new` has run.
    position = models.BigIntegerField(null=True, unique=True)
    kind = models.CharField(max_length=16)
    agent = models.ForeignKey(
        Agent, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    record = models.BigIntegerField()
    state = models.CharField(max_length=32, default="")
