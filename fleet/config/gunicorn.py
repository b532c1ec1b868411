"""Gunicorn's settings, for `fleet serve`."""

import os
import sys
from typing import Any

wsgi_app = "fleet.config.wsgi:application"
worker_class = "gthread"
workers = int(os.environ.get("FLEET_WEB_PROCESSES") or 1)
threads = 16
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True


def post_worker_init(worker: Any) -> None:
    # Deadlines and alerts must not depend on the workers whose loss they report.
    from django.conf import settings
    from django.urls import get_resolver

    from fleet import chores, dispatch

    get_resolver().check()  # imports every view before the first request
    if settings.REDIS_URL:
        dispatch.celery_app()  # importing Celery from two threads at once fails
    chores.start()
    sys.setswitchinterval(0.001)  # else each query of a send waits 5 ms behind a snapshot's parser
