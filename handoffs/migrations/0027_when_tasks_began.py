from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("handoffs", "0026_queue")]

    operations = [
        migrations.RunSQL("UPDATE handoffs_task SET begun_at = created_at", migrations.RunSQL.noop)
    ]
