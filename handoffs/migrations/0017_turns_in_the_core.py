from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("fleet", "0017_owners"), ("handoffs", "0016_when_entries_were_stored")]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel(name="Turn")]),
    ]
