import django.db.models.deletion
from django.db import migrations, models

import fleet.clock


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0016_masked_sends_and_purged_secrets"),
        ("handoffs", "0016_when_entries_were_stored"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="agent",
            name="due_at",
        ),
        migrations.RemoveField(
            model_name="binding",
            name="parts_seen",
        ),
        migrations.AddField(
            model_name="agent",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="fleet.worker",
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fact", models.CharField(max_length=16)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="fleet.agent",
                    ),
                ),
            ],
        ),
        # The model moves to this app, and its table stays.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Turn",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("created_at", models.DateTimeField(default=fleet.clock.now)),
                        ("started_at", models.DateTimeField()),
                        ("start_was_inferred", models.BooleanField(default=False)),
                        ("ended_at", models.DateTimeField(db_index=True, null=True)),
                        (
                            "ending",
                            models.CharField(
                                choices=[
                                    ("", "Not Yet"),
                                    ("answered", "Answered"),
                                    ("failed", "Failed"),
                                    ("unreported", "Unreported"),
                                    ("cut-off", "Cut Off"),
                                ],
                                default="",
                                max_length=12,
                            ),
                        ),
                        ("answer", models.TextField(default="")),
                        (
                            "git",
                            models.CharField(
                                choices=[
                                    ("unread", "Unread"),
                                    ("read", "Read"),
                                    ("unverified", "Unverified"),
                                ],
                                db_index=True,
                                default="unread",
                                max_length=12,
                            ),
                        ),
                        (
                            "agent",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="turns",
                                to="fleet.agent",
                            ),
                        ),
                        (
                            "binding",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="fleet.binding",
                            ),
                        ),
                        (
                            "send",
                            models.OneToOneField(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="turn",
                                to="fleet.send",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "handoffs_turn",
                        "ordering": ["started_at", "pk"],
                        "indexes": [
                            models.Index(
                                fields=["agent", "started_at", "id"], name="turns_by_agent"
                            )
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("ended_at", None)),
                                fields=("agent",),
                                name="one_open_turn_per_agent",
                            )
                        ],
                    },
                ),
            ]
        ),
    ]
