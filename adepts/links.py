"""A workpad's Markdown on a page. Each link opens its target, or stays text."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from html.parser import HTMLParser
from urllib.parse import quote, unquote

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from adepts.models import Workpad
from adepts.workpad import references
from adepts.workpad.relinking import anchor_of
from fleet.text.render import render

DOMAIN_PAGE = re.compile(r"adepts/(?P<slug>[^/_.][^/]*)/(?:(?i:CLAUDE\.md)|(?P<journal>journal/))?")
OPENS_ELSEWHERE = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
EMPTY_TAGS = ("br", "hr", "input")
SECTION = "section-"  # before a heading's anchor, so that no document takes an id of the page


def file_url(workpad: Workpad, folder: str, name: str) -> str | None:
    """None for a file outside the workpad. A folder's name ends with a slash."""
    path = posixpath.normpath(posixpath.join(folder, name))
    if path.startswith(("..", "/")):
        return None
    domain = DOMAIN_PAGE.fullmatch(f"{path}/" if name.endswith("/") else path)
    if not domain:
        return f"{reverse('workpad-document', args=[workpad.pk])}?path={quote(path)}"
    url = reverse("domain", args=[workpad.pk, domain["slug"]])
    return f"{url}#journal" if domain["journal"] else url


@dataclass
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(each if isinstance(each, str) else each.text for each in self.children)

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            if isinstance(child, Element):
                yield from child.walk()

    def around(self, html: str) -> str:
        pairs = "".join(f' {name}="{escape(value)}"' for name, value in self.attributes.items())
        closing = "" if self.tag in EMPTY_TAGS else f"</{self.tag}>"
        return f"<{self.tag}{pairs}>{html}{closing}"


class TreeParser(HTMLParser):
    """Reads only what `render` gives, which is clean and closes every tag."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.document = Element("")
        self.open = [self.document]
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag not in EMPTY_TAGS:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self.open.pop()

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


@dataclass
class Linker:
    workpad: Workpad
    targets: dict[str, str]  # the host found these files, by the names that the text gives them
    prefix: str
    anchors: set[str] = field(default_factory=set)

    def url_of(self, address: str) -> str | None:
        if OPENS_ELSEWHERE.match(address):
            return address
        name = references.name_in(address)
        anchor = unquote(address.partition("#")[2]).lower()
        if not name:
            return f"#{self.prefix}{quote(anchor)}" if anchor in self.anchors else None
        if name not in self.targets:
            return None
        url = file_url(self.workpad, "", self.targets[name])
        if url and anchor and "#" not in url:
            return f"{url}#{SECTION}{quote(anchor)}"
        return url

    def link(self, address: str, html: str) -> str:
        url = self.url_of(address)
        return Element("a", {"href": url, "rel": "noreferrer"}).around(html) if url else html

    def inside(self, parent: Element, may_link: bool = True) -> str:
        return "".join(self.html_of(child, may_link) for child in parent.children)

    def html_of(self, node: Element | str, may_link: bool) -> str:
        if isinstance(node, str):
            return self.prose(node) if may_link else escape(node, quote=False)
        if node.tag == "a":
            return self.link(node.attributes.get("href", ""), self.inside(node, may_link=False))
        is_code = node.tag in ("code", "pre")
        html = node.around(self.inside(node, may_link and not is_code))
        if node.tag == "code" and may_link and not node.text.startswith("#"):
            return self.link(node.text, html)
        return html

    def prose(self, text: str) -> str:
        """Addresses and the names of documents are links even without Markdown's marks."""
        pieces = []
        done = 0
        for found in references.IN_PROSE.finditer(text):
            pieces.append(escape(text[done : found.start()], quote=False))
            pieces.append(self.link(found[0], escape(found[0])))
            done = found.end()
        return "".join([*pieces, escape(text[done:], quote=False)])


def linked_html(
    workpad: Workpad, text: str, targets: dict[str, str], prefix: str = SECTION
) -> SafeString:
    document = TreeParser(render(text)).document
    linker = Linker(workpad, targets, prefix)
    seen: Counter[str] = Counter()
    for heading in document.walk():
        if heading.tag in HEADINGS:
            plain = anchor_of(heading.text)
            anchor = f"{plain}-{seen[plain]}" if seen[plain] else plain  # as on GitHub
            seen[plain] += 1
            linker.anchors.add(anchor)
            heading.attributes["id"] = prefix + anchor
    return mark_safe(linker.inside(document))  # clean HTML, with every text and value escaped again
