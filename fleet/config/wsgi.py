"""The web application, for any WSGI server."""

import os

from django.conf import settings
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleet.config.settings")
application = get_wsgi_application()

from fleet import dispatch  # noqa: E402  (they need Django set up)
from fleet.service import periodic  # noqa: E402  (they need Django set up)


def start_chores(**_: object) -> None:
    """Not at import, since a server may fork after that, and threads do not survive a fork."""
    periodic.start()


request_started.connect(start_chores)
if settings.REDIS_URL:
    dispatch.celery_app()  # importing Celery from two threads at once fails
