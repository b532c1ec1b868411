"""Finding a running service's pages and forms by following its links, as one user."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import parse_qs, urldefrag, urlencode, urljoin, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from django.urls import resolve

from tests.support.forms import HTMX, forms_in

VARIANTS = 2  # of one path with the same query keys; a pager or a timeline has no end


class Answer(NamedTuple):
    status: int
    html: str
    headers: object


class References(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links = []
        self.fragments = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if target := attributes.get("href") or attributes.get("src"):
            self.links.append(target)
        if target := attributes.get("hx-get"):
            self.fragments.append(target)


class Page(NamedTuple):
    """A page with all that it loads into itself."""

    url: str
    failures: list
    links: list
    forms: list
    is_html: bool

    @property
    def kind(self):
        return resolve(urlsplit(self.url).path).route


def fetch(request, opener=None):
    try:
        response = (opener or build_opener(ProxyHandler({}))).open(request, timeout=60)
    except HTTPError as refusal:
        response = refusal
    with response:
        is_html = response.headers.get_content_type() == "text/html"
        html = response.read().decode() if is_html else ""
        return Answer(response.status, html, response.headers)


def signed_in(link):
    """An opener that has opened the link, and pressed its button."""
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    link = link.strip()
    for form in forms_in(fetch(link, opener).html):
        if "Sign in" in form.buttons:
            pressed = Request(link, urlencode(form.filled("Sign in", {})).encode())
            assert fetch(pressed, opener).status == 200
    return opener


class Visitor:
    def __init__(self, sign_in_link):
        self.home = urljoin(sign_in_link, "/")
        self.opener = signed_in(sign_in_link)

    def open(self, url):
        whole = fetch(url, self.opener)
        answers = {url: whole}
        for target in set(References(whole.html).fragments):
            address = urljoin(url, target)
            if address != url and target != "/pulse/":  # the pulse is on every page, and is empty
                answers[address] = fetch(Request(address, headers=HTMX), self.opener)
        html = "".join(answer.html for answer in answers.values())
        return Page(
            url=url,
            failures=[(at, each.status) for at, each in answers.items() if each.status >= 400],
            links=[urldefrag(urljoin(url, link)).url for link in References(html).links],
            forms=[form for form in forms_in(html) if form.name],
            is_html=bool(whole.html),
        )

    def crawl(self):
        """Every page that links lead to, and for each address the first page that links to it."""
        pages = []
        linked_from = {self.home: ""}
        variants = Counter()
        waiting = [self.home]
        with ThreadPoolExecutor(3) as pool:
            while waiting:
                opened = list(pool.map(self.open, waiting))
                pages += opened
                waiting = []
                for page in opened:
                    for link in page.links:
                        if link in linked_from or not link.startswith(self.home):
                            continue
                        linked_from[link] = page.url
                        variants[shape_of(link)] += 1
                        if variants[shape_of(link)] <= VARIANTS:
                            waiting.append(link)
        return pages, linked_from


def shape_of(url):
    parts = urlsplit(url)
    query = parse_qs(parts.query)
    return (
        parts.path,
        frozenset(query),
        *query.get("path", []),
    )  # each document is a page of its own
