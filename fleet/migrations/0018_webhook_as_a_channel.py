from typing import Any

from django.conf import settings
from django.db import migrations
from django.utils.crypto import salted_hmac


def record_posts_as_deliveries(apps: Any, schema_editor: Any) -> None:
    """So that an alert that was posted is not posted again, and one that waits still is."""
    database = schema_editor.connection.alias
    alerts = apps.get_model("fleet", "Alert").objects.using(database)
    channels = apps.get_model("fleet", "AlertChannel").objects.using(database)
    Delivery = apps.get_model("fleet", "AlertDelivery")

    waiting = alerts.exclude(webhook_due_at=None).order_by("created_at").first()
    if waiting and settings.FLEET_WEBHOOK_URL:
        salt = "fleet.alerts.destinations"
        key = salted_hmac(salt, settings.FLEET_WEBHOOK_URL, algorithm="sha256").hexdigest()
        channel, _ = channels.get_or_create(key=key)
        channels.filter(pk=channel.pk).update(
            created_at=min(channel.created_at, waiting.created_at)
        )

    # The URL may not be set just now. A webhook's channel is one that never counted an attempt.
    settled = list(alerts.filter(webhook_due_at=None).values_list("pk", "webhook_error"))
    Delivery.objects.using(database).bulk_create(
        Delivery(alert_id=pk, channel_id=channel.pk, delivered=not error)
        for channel in channels.filter(deliveries=None, failures=0)
        for pk, error in settled
    )
    if schema_editor.connection.vendor == "postgresql":  # or it refuses to alter the table next
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [("fleet", "0017_owners")]

    operations = [
        migrations.RunPython(record_posts_as_deliveries, migrations.RunPython.noop),
        migrations.RemoveField(model_name="alert", name="webhook_attempts"),
        migrations.RemoveField(model_name="alert", name="webhook_due_at"),
        migrations.RemoveField(model_name="alert", name="webhook_error"),
    ]
