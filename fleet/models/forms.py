from django.db import models

from fleet.models.access import User
from fleet.models.base import Record


class SubmittedForm(Record):
    """A form's one-time key, once it is used. A second submission gets the first one's outcome."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    outcome = models.JSONField(null=True)  # null while the first submission runs

    class Meta:
        constraints = [models.UniqueConstraint(name="one_act_per_key", fields=["user", "key"])]
