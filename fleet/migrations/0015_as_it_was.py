from typing import Any

from django.db import migrations, models


def note_given_commands(apps: Any, editor: Any) -> None:
    """Only the audit log says whether an operator gave a command, or it was read from a process."""
    database = editor.connection.alias
    entries = apps.get_model("fleet", "AuditEntry").objects.using(database)
    given = entries.filter(what="set launch command").order_by("pk")
    given_at = {(each.subject, each.detail): each.created_at for each in given}
    for agent in apps.get_model("fleet", "Agent").objects.using(database):
        program = "".join(agent.launch_commands.get(agent.runtime, [])[:1])
        agent.command_given_at = given_at.get((agent.name, program))
        agent.save(update_fields=["command_given_at"])


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0014_restored_and_unheard"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="command_given_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="agent",
            name="launch_doubt",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="binding",
            name="mode",
            field=models.CharField(default="", max_length=255),
        ),
        migrations.AddField(
            model_name="binding",
            name="mode_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="binding",
            name="unprotected",
            field=models.CharField(
                choices=[
                    ("absent", "Our hooks are not installed for it."),
                    (
                        "unloaded",
                        "It started before our hooks were installed, and has not loaded them.",
                    ),
                    ("untrusted", "It has not been told to trust our hooks."),
                    ("off", "A flag or a setting turns its hooks off."),
                    ("walled", "Its sandbox keeps our hooks from the worker."),
                ],
                default="",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="episode",
            name="kind",
            field=models.CharField(
                choices=[
                    ("crashed", "Crashed"),
                    ("gone", "Gone"),
                    ("dialog", "Dialog"),
                    ("limit", "Limit"),
                    ("error", "Error"),
                    ("stalled", "Stalled"),
                    ("send", "Send"),
                    ("handoff", "Handoff"),
                    ("question", "Question"),
                    ("unprotected", "Unprotected"),
                    ("blind", "Blind"),
                ],
                max_length=12,
            ),
        ),
        migrations.RunPython(note_given_commands, migrations.RunPython.noop),
    ]
