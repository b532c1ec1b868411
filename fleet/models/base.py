from typing import Any

from django.db import models

from fleet import clock


class Record(models.Model):
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True

    def change(self, only_if: dict[str, Any] | None = None, **values: Any) -> bool:
        """Write just these fields, and only if the row still matches. This is how work is claimed."""
        rows = type(self)._default_manager.filter(pk=self.pk, **(only_if or {}))
        if not rows.update(**values):
            return False
        for name, value in values.items():
            setattr(self, name, value)
        return True
