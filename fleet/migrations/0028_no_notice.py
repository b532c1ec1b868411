from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("fleet", "0027_indexes_for_lists")]

    operations = [migrations.RemoveField(model_name="agent", name="notice")]
