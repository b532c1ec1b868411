from typing import Any

from django.db import migrations, models


def note_copied_gates(apps: Any, editor: Any) -> None:
    """A job that is still open will copy the others."""
    database = editor.connection.alias
    jobs = apps.get_model("fleet", "Job").objects.using(database)
    open_jobs = jobs.filter(kind="gates", state__in=("pending", "running"))
    waiting = {job.arguments["agent_id"] for job in open_jobs}
    gates = apps.get_model("handoffs", "Gate").objects.using(database)
    gates.exclude(directive__agent__in=waiting).update(on_host_at=models.F("created_at"))


class Migration(migrations.Migration):
    dependencies = [
        ("handoffs", "0014_dismissed_questions_and_cut_snapshots"),
    ]

    operations = [
        migrations.AddField(
            model_name="gate",
            name="on_host_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunPython(note_copied_gates, migrations.RunPython.noop),
    ]
