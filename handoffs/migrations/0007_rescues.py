import django.db.models.deletion
from django.db import migrations, models

import fleet.clock


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0005_hooks_on_the_host"),
        ("handoffs", "0006_entry_search_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="HeardPrompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("text", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="heard_prompts",
                        to="fleet.agent",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="fleet.session",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Rescue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("headline", models.TextField(default="")),
                ("text", models.TextField(default="")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rescues",
                        to="fleet.agent",
                    ),
                ),
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rescue",
                        to="fleet.session",
                    ),
                ),
                (
                    "successor",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rescue_received",
                        to="fleet.session",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
    ]
