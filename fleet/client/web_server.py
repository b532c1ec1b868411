"""`fleet serve`: Gunicorn, with the settings in `fleet/config/gunicorn.py`."""

import sys

from gunicorn.app.wsgiapp import WSGIApplication


class Server(WSGIApplication):  # type: ignore[misc]
    def chdir(self) -> None:
        """Gunicorn would import from the current folder, where a `markdown.py` may hide ours."""


def run(address: str) -> None:
    sys.argv = ["gunicorn", "--config", "python:fleet.config.gunicorn", "--bind", address]
    Server().run()
