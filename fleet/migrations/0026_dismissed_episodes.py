from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_dismissed(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    episodes = apps.get_model("fleet", "Episode").objects.using(editor.connection.alias)
    episodes.filter(resolution__endswith=" dismissed it.").update(is_dismissed=True)


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0025_unlike_processes"),
    ]

    operations = [
        migrations.AddField(
            model_name="episode",
            name="is_dismissed",
            field=models.BooleanField(default=False),
        ),
        migrations.RunPython(mark_dismissed, migrations.RunPython.noop),
    ]
