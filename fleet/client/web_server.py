"""`fleet serve`: Gunicorn, with the settings in `fleet/config/gunicorn.py`."""

import gc
import sys
import time
from importlib import import_module
from typing import Any

from gunicorn.app.wsgiapp import WSGIApplication

from fleet.client.supervisor import is_setting_up

# Those that are slow to import, and need no settings
LIBRARIES = ("django.db.models", "django.core.wsgi", "pydantic.main", "pydantic.types", "libtmux")


class Server(WSGIApplication):  # type: ignore[misc]
    def chdir(self) -> None:
        """Gunicorn would import from the current folder, where a `markdown.py` may hide ours."""

    def load_config(self) -> None:
        super().load_config()
        self.cfg.set("post_fork", get_ready)


def get_ready(server: Any, worker: Any) -> None:
    """`fleet up` runs its setup meanwhile, which may migrate for long, or refuse the database."""
    gc.disable()  # until all is imported: it takes a sixth of that time, and finds next to nothing
    for library in LIBRARIES:
        import_module(library)
    while is_setting_up():
        worker.notify()  # or Gunicorn would take it for stuck
        time.sleep(0.01)


def run(address: str) -> None:
    sys.argv = ["gunicorn", "--config", "python:fleet.config.gunicorn", "--bind", address]
    Server().run()
