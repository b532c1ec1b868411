from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.functions import Upper

from fleet.models.base import Record
from fleet.models.purged import PurgedSecret


class AuditEntry(Record):
    who = models.CharField(max_length=64)
    what = models.CharField(max_length=32)
    subject = models.CharField(max_length=128)
    detail = models.TextField(default="")
    quote = models.TextField(default="")  # from the pane of the agent that is the subject

    class Meta:
        indexes = [
            models.Index(fields=["who", "id"], name="audit_by_who"),
            models.Index(fields=["what", "id"], name="audit_by_what"),
            models.Index(Upper("subject"), "id", name="audit_by_subject"),
        ]

    def save(self, *args: Any, **options: Any) -> None:
        masker = PurgedSecret.masker()
        self.detail, self.quote = masker.words(self.detail), masker.output(self.quote)
        super().save(*args, **options)


class Alert(Record):
    key = models.CharField(max_length=128, unique=True)
    message = models.TextField()
    path = models.CharField(max_length=255)

    @classmethod
    def raise_once(cls, key: str, message: str, path: str) -> None:
        message = PurgedSecret.masker().words(message)
        alert = cls(key=key, message=message, path=path)
        Alert.objects.bulk_create([alert], ignore_conflicts=True)

    @property
    def url(self) -> str:
        return f"{settings.FLEET_PUBLIC_URL}{self.path}"


class WriteCheck(models.Model):
    """One row, which the health checks write to prove that the database takes writes."""

    written_at = models.DateTimeField()
