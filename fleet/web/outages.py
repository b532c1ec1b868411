"""What a page says while the database is down, or its disk is full."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from fleet.web.api import is_storage_failure, storage_failed


class StorageFailureMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not is_storage_failure(error):
            return None
        problem = storage_failed(error)
        # Rendered without the request, whose user and session are in the database.
        page = render_to_string("problem.html", problem.as_json())
        return HttpResponse(page, status=problem.status)
