from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import fleet.clock


def note_copies(apps: Any, editor: Any) -> None:
    """Until now a gate had one agent, and so one copy."""
    editor.execute(
        "INSERT INTO handoffs_gatecopy (gate_id, agent_id, created_at) "
        "SELECT gate.id, directive.agent_id, gate.on_host_at FROM handoffs_gate gate "
        "JOIN handoffs_directive directive ON directive.id = gate.directive_id "
        "WHERE gate.on_host_at IS NOT NULL"
    )


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0019_one_table_for_acting_once"),
        ("handoffs", "0021_words_in_one_table"),
    ]

    operations = [
        migrations.AddField(
            model_name="directive",
            name="repository",
            field=models.TextField(default=""),
        ),
        migrations.AlterField(
            model_name="directive",
            name="agent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="directives",
                to="fleet.agent",
            ),
        ),
        migrations.CreateModel(
            name="GateCopy",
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
                    "gate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="copies",
                        to="handoffs.gate",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("gate", "agent"), name="copied_once")
                ],
            },
        ),
        migrations.RunPython(note_copies, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="gate",
            name="on_host_at",
        ),
    ]
