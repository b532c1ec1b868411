from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0019_one_table_for_acting_once"),
    ]

    operations = [
        migrations.AddField(
            model_name="episode",
            name="countdown_cancelled",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="send",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
    ]
