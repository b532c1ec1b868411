"""Requests are UTF-8, and one that claims anything else is refused.

Django decodes by the claimed charset while it builds the request, which is before any middleware
and outside its handling of errors. So the claim is taken away as the request starts.
"""

import codecs
from typing import Any

from django.core.signals import request_started
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.http import parse_header_parameters

from fleet.errors import Problem

UTF_8_TEXT = ("utf-8", "ascii")
SET_ASIDE = "fleet.content_type_set_aside"


def is_utf_8(content_type: str) -> bool:
    try:
        _, parameters = parse_header_parameters(content_type)
        return codecs.lookup(parameters.get("charset") or "utf-8").name in UTF_8_TEXT
    except (LookupError, ValueError):
        return False


@receiver(request_started)
def set_other_charsets_aside(environ: dict[str, Any] | None = None, **_: object) -> None:
    if environ and not is_utf_8(environ.get("CONTENT_TYPE", "")):
        environ[SET_ASIDE] = environ.pop("CONTENT_TYPE")


def check_charset(request: HttpRequest) -> None:
    if SET_ASIDE in request.META:
        detail = "Send UTF-8 text, with `charset=utf-8` or no charset in its Content-Type."
        raise Problem("unsupported-charset", detail, 415)
