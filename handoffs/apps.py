from django.apps import AppConfig


class HandoffsConfig(AppConfig):
    name = "handoffs"

    def ready(self) -> None:
        from fleet import extensions
        from handoffs import attention
        from handoffs.archive import snapshots
        from handoffs.models import Handoff, Snapshot

        extensions.attention_sources += attention.SOURCES
        extensions.preparations["/api/v1/snapshots"] = snapshots.check_body
        extensions.gauges |= {"handoffs": Handoff.objects.all, "snapshots": Snapshot.objects.all}
