"""Entries from before count as stored now, so that none expires early."""

from django.db import migrations, models

import fleet.clock


class Migration(migrations.Migration):
    dependencies = [
        ("handoffs", "0015_gates_on_the_host"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="entry",
            name="results_to_expire",
        ),
        migrations.AddField(
            model_name="entry",
            name="stored_at",
            field=models.DateTimeField(default=fleet.clock.now),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("erased", ""), ("kind", "result")),
                fields=["stored_at"],
                name="results_to_expire",
            ),
        ),
    ]
