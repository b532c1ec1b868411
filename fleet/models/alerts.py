from django.db import models

from fleet import clock
from fleet.models.base import Record
from fleet.models.records import Alert


class AlertChannel(Record):
    """How alerts have fared on their way to one URL, which only the settings hold."""

    key = models.CharField(max_length=64, unique=True)  # a digest of the URL
    error = models.TextField(default="")  # why the last attempt failed, if it did
    delivered_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)  # in a row
    free_at = models.DateTimeField(default=clock.now)  # no attempt begins before this


class AlertDelivery(Record):
    """An alert that a channel has taken, or that was given up on there."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    channel = models.ForeignKey(AlertChannel, models.CASCADE, related_name="deliveries")
    delivered = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_delivery", fields=["alert", "channel"])]
