import django.db.models.deletion
from django.db import migrations, models

import fleet.clock


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0003_due_times"),
        ("handoffs", "0003_moves_and_history"),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("version", models.CharField(max_length=100)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="receipts",
                        to="fleet.agent",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "version"), name="taken_once")
                ],
            },
        ),
    ]
