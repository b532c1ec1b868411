"""The web application, for an ASGI server: Django in a pool of threads, and streams beside it.

Django's own ASGI handler would open a thread and a database connection for every request.
"""

from a2wsgi import WSGIMiddleware

from fleet.config import wsgi  # it sets Django up
from fleet.environment import WEB_THREADS

from fleet.changes.streaming import Streams  # isort: skip
from fleet.web.repeating import Repeats  # isort: skip

application = Streams(Repeats(WSGIMiddleware(wsgi.application, workers=WEB_THREADS)))  # type: ignore[arg-type]
