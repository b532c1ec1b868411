import django.db.models.deletion
from django.db import migrations, models

import fleet.clock


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0024_places_and_lost_worktrees"),
        ("handoffs", "0028_notices_of_tasks"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="ending",
            field=models.CharField(default="", max_length=8),
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="fleet.agent",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="handoffs.task",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
