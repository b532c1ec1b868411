from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("handoffs", "0020_words_of_earlier_work")]

    operations = [
        migrations.RemoveField(model_name="transfer", name="asked"),
        migrations.RemoveField(model_name="transfer", name="account"),  # its briefing has it
        migrations.DeleteModel(name="HeardPrompt"),
    ]
