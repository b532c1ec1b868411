from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

TOLD = (
    "New installs now recover from limits, errors and crashes. This one keeps its setting, and "
    "only alerts. To have it recover too: fleet recovery auto"
)


def keep_the_old_default(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A database that has never had an agent is a new install."""
    database = schema_editor.connection.alias
    agents, policies, alerts = (
        apps.get_model("fleet", name).objects.using(database)
        for name in ("Agent", "RecoveryPolicy", "Alert")
    )
    if agents.exists() and not policies.filter(agent=None).exists():
        policies.create(mode="alert")
        alerts.create(key="upgrade:recovery", message=TOLD, path="/handoffs/controls/")


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0022_fallback_runtime"),
    ]

    operations = [
        migrations.AlterField(
            model_name="recoverypolicy",
            name="mode",
            field=models.CharField(
                choices=[("alert", "Alert"), ("auto", "Auto")], default="auto", max_length=8
            ),
        ),
        migrations.RunPython(keep_the_old_default, migrations.RunPython.noop),
    ]
