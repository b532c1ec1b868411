from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0013_sessions_by_end"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="is_unheard",
            field=models.BooleanField(default=False),
        ),
    ]
