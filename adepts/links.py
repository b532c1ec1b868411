"""Turning a workpad's own paths into the addresses of our pages."""

import posixpath
import re
from urllib.parse import quote, unquote, urlsplit

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from adepts.models import Workpad
from fleet.markup.render import render

DOMAIN_PATH = re.compile(r"adepts/(?P<slug>[^/_][^/]*)(?:/CLAUDE\.md|/(?P<journal>journal))?")
NOT_RELATIVE = re.compile(r"[\w+.-]+:|#|//")
# A document's name in backticks, outside any link or block of code
NAMED_DOCUMENT = re.compile(
    r"(?<![\"e]>)<code>(?P<name>(?:\.\./[\w-]+/|journals?/)?[\w.-]+\.md)</code>(?!</a>)"
)


def file_url(workpad: Workpad, folder: str, name: str) -> str | None:
    """None for a file outside the workpad."""
    path = posixpath.normpath(posixpath.join(folder, name))
    if path.startswith(("..", "/")):
        return None
    domain = DOMAIN_PATH.fullmatch(path)
    if not domain:
        return f"{reverse('workpad-document', args=[workpad.pk])}?path={quote(path)}"
    url = reverse("domain", args=[workpad.pk, domain["slug"]])
    return f"{url}#journal" if domain["journal"] else url


def linked_html(workpad: Workpad, folder: str, text: str) -> SafeString:
    """Markdown in which relative links, and documents named in backticks, lead somewhere."""

    def target(address: str) -> str | None:
        if NOT_RELATIVE.match(address):
            return address
        return file_url(workpad, folder, unquote(urlsplit(address).path))

    def linked_name(code: re.Match[str]) -> str:
        name = code["name"]
        start = "" if name.startswith("journals/") else folder  # those lie at the workpad's top
        url = file_url(workpad, start, name)
        return f'<a href="{url}">{code[0]}</a>' if url else code[0]

    return mark_safe(NAMED_DOCUMENT.sub(linked_name, render(text, target)))
