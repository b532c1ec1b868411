"""The web application, for an ASGI server: Django in a pool of threads, and streams beside it.

Django's own ASGI handler would open a thread and a database connection for every request.
"""

from a2wsgi import WSGIMiddleware

from fleet.config import wsgi  # it sets Django up

from fleet.changes.streaming import Streams  # isort: skip

THREADS = 16

application = Streams(WSGIMiddleware(wsgi.application, workers=THREADS))  # type: ignore[arg-type]
