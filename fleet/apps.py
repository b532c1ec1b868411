from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class FleetConfig(AppConfig):
    name = "fleet"

    def ready(self) -> None:
        from fleet.changes import triggers

        pre_migrate.connect(triggers.before_migrating, sender=self)
        post_migrate.connect(triggers.after_migrating, sender=self)
