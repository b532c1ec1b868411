import django.db.models.deletion
from django.db import migrations, models

import fleet.clock


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0019_one_table_for_acting_once"),
        ("handoffs", "0018_remarks"),
    ]

    operations = [
        migrations.CreateModel(
            name="BriefingReceipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                (
                    "way",
                    models.CharField(
                        choices=[
                            ("hook", "by its hooks"),
                            ("later-hook", "by a later hook, since the first had gone"),
                            (
                                "fallback",
                                "by its hooks, from the fallback, since no worker answered",
                            ),
                            ("file", "as a file that its resume prompt named"),
                            ("command", "when it asked"),
                        ],
                        max_length=12,
                    ),
                ),
                ("parts", models.JSONField()),
                ("numbers", models.JSONField(default=list)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="briefings",
                        to="fleet.agent",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="briefings",
                        to="fleet.session",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="SavedTrail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("last_entry", models.BigIntegerField()),
                ("stored", models.JSONField()),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="fleet.agent",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("is_current", models.BooleanField(default=True)),
                ("title", models.TextField(default="")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("working", "Working"),
                            ("waiting", "Waiting"),
                            ("finished", "Finished"),
                            ("dropped", "Dropped"),
                        ],
                        default="working",
                        max_length=12,
                    ),
                ),
                ("question", models.TextField(default="")),
                ("summary", models.TextField(default="")),
                ("changed_at", models.DateTimeField(default=fleet.clock.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="fleet.agent",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="snapshot",
            name="task",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="snapshots",
                to="handoffs.task",
            ),
        ),
        migrations.AddField(
            model_name="transfer",
            name="task",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="transfers",
                to="handoffs.task",
            ),
        ),
        migrations.CreateModel(
            name="Word",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=fleet.clock.now)),
                ("author", models.CharField(default="", max_length=64)),
                ("occasion", models.CharField(default="", max_length=12)),
                ("about", models.TextField(default="")),
                ("text", models.TextField(default="")),
                ("awaits_entry", models.BooleanField(default=False)),
                ("awaits_hook", models.BooleanField(default=False)),
                ("is_offered", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="fleet.agent",
                    ),
                ),
                (
                    "carrier",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="words",
                        to="fleet.agent",
                    ),
                ),
                (
                    "entry",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="word",
                        to="handoffs.entry",
                    ),
                ),
                (
                    "note",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="handoffs.note",
                    ),
                ),
                (
                    "send",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="fleet.send",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="fleet.session",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="words",
                        to="handoffs.task",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="directive",
            name="word",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="directives",
                to="handoffs.word",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)), fields=("agent",), name="one_current_task"
            ),
        ),
        migrations.AddIndex(
            model_name="word",
            index=models.Index(
                condition=models.Q(("awaits_hook", True)),
                fields=["agent", "created_at"],
                name="words_unheard",
            ),
        ),
        migrations.AddIndex(
            model_name="word",
            index=models.Index(
                condition=models.Q(("awaits_entry", True)), fields=["agent"], name="words_awaited"
            ),
        ),
    ]
