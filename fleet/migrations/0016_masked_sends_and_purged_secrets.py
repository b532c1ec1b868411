from typing import Any

from django.db import migrations, models

import fleet.clock
from fleet.terminal import secrets

OPEN = ("queued", "sending", "held", "unconfirmed")


def mask_what_is_stored(apps: Any, schema_editor: Any) -> None:
    """A send that is still open is typed as it was written."""
    database = schema_editor.connection.alias
    sends = apps.get_model("fleet", "Send").objects.using(database)
    sends.filter(state__in=OPEN).update(unmasked=models.F("text"))
    for table, column in (("Send", "text"), ("Alert", "message"), ("AuditEntry", "detail")):
        rows = apps.get_model("fleet", table).objects.using(database)
        texts = rows.values_list("pk", column).iterator()
        masked = {pk: new for pk, old in texts if (new := secrets.masked(old, sure=True)) != old}
        for pk, text in masked.items():
            rows.filter(pk=pk).update(**{column: text})
    sends.filter(unmasked=models.F("text")).update(unmasked="")
    for agent in apps.get_model("fleet", "Agent").objects.using(database).exclude(background=[]):
        for task in agent.background:
            task["label"] = secrets.masked(task["label"])
        agent.save(update_fields=["background"])


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0015_as_it_was"),
    ]

    operations = [
        migrations.CreateModel(
            name="PurgedSecret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("outline", models.TextField()),
                ("salt", models.CharField(max_length=16)),
                ("digest", models.CharField(max_length=32)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="send",
            name="unmasked",
            field=models.TextField(default=""),
        ),
        migrations.RunPython(mask_what_is_stored, migrations.RunPython.noop),
    ]
