from django.db import models
from django.urls import reverse

from fleet.models import Agent, Session
from fleet.models.base import Record
from handoffs.models.tasks import Task


class DomainVisit(Record):
    """One session's work on one task, in the files that an adept's domain covers."""

    workpad = models.ForeignKey("adepts.Workpad", models.CASCADE, related_name="+")
    slug = models.CharField(max_length=255)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    session = models.ForeignKey(Session, models.CASCADE, related_name="visits")
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="visits")
    was_told = models.BooleanField(default=False)  # what to read
    changed_at = models.DateTimeField(null=True)  # its first edit since it last refreshed the notes
    was_asked = models.BooleanField(default=False)  # to refresh them, at the task's end
    refreshed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["workpad", "slug"], name="visits_by_domain")]

    def get_absolute_url(self) -> str:
        return reverse("domain", args=[self.workpad_id, self.slug])

    @property
    def owes_notes(self) -> bool:
        return self.changed_at is not None and self.refreshed_at is None
