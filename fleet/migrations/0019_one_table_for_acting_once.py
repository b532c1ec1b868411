from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def move_submitted_forms(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    replies = apps.get_model("fleet", "IdempotentReply").objects.using(alias)
    for form in apps.get_model("fleet", "SubmittedForm").objects.using(alias).order_by("pk"):
        digest = form.outcome.pop("fingerprint", "") if form.outcome else ""
        replies.create(
            created_at=form.created_at,
            user_id=form.user_id,
            key=form.key,
            request_digest=digest,
            status=None if form.outcome is None else 200,
            body=form.outcome,
        )
    schema_editor.connection.check_constraints()  # or PostgreSQL would not index the new column


class Migration(migrations.Migration):
    dependencies = [("fleet", "0018_webhook_as_a_channel")]

    operations = [
        migrations.AlterField(
            model_name="idempotentreply",
            name="token",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, to="fleet.token"
            ),
        ),
        migrations.AddField(
            model_name="idempotentreply",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotentreply",
            constraint=models.UniqueConstraint(fields=("user", "key"), name="one_reply_per_form"),
        ),
        migrations.RunPython(move_submitted_forms),
        migrations.DeleteModel(name="SubmittedForm"),
    ]
