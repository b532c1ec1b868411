from django.apps import AppConfig


class HandoffsConfig(AppConfig):
    name = "handoffs"

    def ready(self) -> None:
        from fleet import extensions
        from handoffs.archive import snapshots

        extensions.preparations["/api/v1/snapshots"] = snapshots.check_body
