from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("handoffs", "0017_turns_in_the_core"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="about",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="entry",
            name="occasion",
            field=models.CharField(default="", max_length=12),
        ),
    ]
