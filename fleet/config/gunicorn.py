"""Gunicorn's settings, for `fleet serve`."""

import gc
import sys
from typing import Any

from fleet import environment

wsgi_app = "fleet.config.asgi:application"
worker_class = "asgi"
workers = environment.web_processes()
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True


def post_worker_init(worker: Any) -> None:
    from django.urls import get_resolver

    from fleet.service import periodic

    get_resolver().check()  # imports every view before the first request
    gc.freeze()  # else a request now and then waits while all that was imported is walked through
    gc.enable()
    periodic.start()  # without waiting for that request
    sys.setswitchinterval(0.001)  # else each query of a send waits 5 ms behind a snapshot's parser
