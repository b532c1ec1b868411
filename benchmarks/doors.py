"""Every way in, from the declared operations, the commands, the tools and the URL table.

A door that reads is visited with the inputs that it requires, and with each variant below. One that
writes is timed by its route, on the tour that the tests take. Any other must be named in `ELSEWHERE`.
"""

import re
from typing import NamedTuple
from urllib.parse import urlencode

from benchmarks.archives import BUSY, FILE, LINE, SHOP
from fleet.client import declared, parser
from fleet.config import urls
from fleet.web.declaring import REQUIRED, operations_in

# A word that is everywhere, one in a tenth of the sessions, one in a single session, and a phrase
SEARCHES = ["cart", "refunds", "shop-12", '"round the cart"']
QUIET = "agent-7"  # it has few sessions
DIFF = {"view": "all", "file": FILE}
BLAMED = {"top": SHOP, "file": FILE, "line": LINE}
USAGE = [{"by": by, "since": since} for by in ("agent", "day", "model") for since in ("7d", "")]

# By address, the queries to try in place of none. A blank is filled as one in a path is.
QUERIES = {
    "/api/v1/agents/{name}/transcript": [{}, {"after": "{entries}"}],
    "/api/v1/attention": [{}, {"all": True}, {"all": True, "agent": BUSY}],
    "/api/v1/audit": [{}, {"subject": BUSY}, {"what": "gate denied"}, {"who": "nobody"}],
    "/api/v1/blame": [BLAMED, {"commit": "12ab34c"}],
    "/api/v1/changes": [{"last": 50}],
    "/api/v1/domain-suggestions": [{"repository": "{repository}"}],
    "/api/v1/handoffs": [{}, {"agent": BUSY}, {"state": "held"}],
    "/api/v1/progress": [{"agent": BUSY}],
    "/api/v1/sends": [{}, {"agent": BUSY}, {"stuck": True}],
    "/api/v1/tasks": [{}, {"agent": BUSY}, {"state": "accepted"}],
    "/api/v1/usage": USAGE,
    "/api/v1/workpads/{id}/document": [{"path": "adepts/billing/CLAUDE.md"}],
    "/api/v1/workpads/{id}/who": [{"path": FILE}],
    "/audit/": [{}, {"subject": BUSY}],
    "/compare/": [{"id": ["{snapshots}", "{older}"]}],
    "/log/": [
        {},
        {"agent": BUSY},
        {"agent": QUIET},
        *({"q": q} for q in SEARCHES),
        {"q": "cart", "agent": BUSY},
    ],
    "/tasks/{pk}/piece/": [DIFF],
    "/tasks/{pk}/turn/": [DIFF],
    "/usage/": [{}, {"since": ""}],
    "/workpads/{pk}/document/": [{"path": "adepts/billing/CLAUDE.md"}],
}
# What the client's own commands are given, and those whose arguments are not their route's
WORDS = {
    "adepts brief": ["billing"],
    "adepts drift": [""],
    "adepts pack": ["billing"],
    "adepts show": ["billing"],
    "adepts who": [FILE],
    "agent show": [BUSY],
    "blame": [f"{FILE}:1"],
    "check": ["{snapshot file}"],
    "completion": ["bash"],
    "search": SEARCHES,
    "sessions list": ["", BUSY],
    "task show": ["{tasks}"],
    "transcripts search": SEARCHES,
    "wait": [f"{BUSY} --timeout 0"],
}
BARE = (
    "adepts coverage, adepts lint, adepts suggest, doctor, help, roster, snapshot template, status"
)
WORDS |= {name: [""] for name in BARE.split(", ")}
ARGUMENTS = {
    "blame": [{"target": f"{FILE}:1"}],
    "read_transcript": [{"agent": BUSY}, {"agent": BUSY, "words": "cart"}],
    "search_archive": [{"query": q} for q in SEARCHES],
    "wait": [{"agents": [BUSY], "timeout": 0}],
    "who_knows": [{"paths": [FILE]}],
}
ELSEWHERE = {
    "in the part `bulk`": "backup, restore, verify, export",
    "by benchmarks/starts.py": "up, setup, serve, worker",
    "by benchmarks/transcripts.py": "import, replay",
    "by the route that they call": "adepts register, adepts unregister, answer, handoff commit",
    "not at all, since they use no database": (
        "adepts found, adepts handoff, adepts init, adepts journal, adepts migrate, adepts refresh, "
        "install, uninstall, screen, transcript, settings list, settings set, settings unset, "
        "service install, service restart, service status, service uninstall, "
        "tmux install, tmux uninstall"
    ),
    "not at all, since they take over a terminal": "attach, mcp, next",
}
BLANKS = {"slug": "billing", "name": BUSY}


class Visit(NamedTuple):
    door: str  # route, page, command or tool
    name: str
    given: object
    as_agent: bool = False

    def __str__(self):
        given = (
            urlencode(self.given, True, safe='{}" /')
            if isinstance(self.given, dict)
            else self.given
        )
        return f"{self.door} {self.name} {given[:50]}".strip() + " (as an agent)" * self.as_agent


def blank_for(path, name):
    """An id is named by what precedes it, as `{tasks}`. The walk looks those up in each archive."""
    if name == "name" and path.endswith(("/screen", "/screen-report")):
        return "{bound}"
    return BLANKS.get(name) or "{" + path.partition(f"/{{{name}}}")[0].rpartition("/")[2] + "}"


def with_blanks(path):
    return re.sub(r"\{(\w+)\}", lambda found: blank_for(path, found[1]), path)


def reading_operations():
    every = (each for module in urls.OPERATIONS for each in operations_in(module))
    return [each for each in every if each.method == "GET"]


def routes():
    """As an operator, and again as an agent, whose reads are narrowed to what it may see."""
    for operation in reading_operations():
        path = f"/api/v1{operation.path}"
        inputs = {each.name: each for each in operation.inputs() if each.place == "query"}
        usual = [{}, {"agent": BUSY}] if "agent" in inputs else [{}]
        if "q" in inputs:
            usual += [{"q": q} for q in SEARCHES] + [{"q": "cart", "agent": QUIET}]
        for query in QUERIES.get(path, usual):
            missing = {name for name in inputs if inputs[name].default is REQUIRED} - query.keys()
            assert not missing, f"Add {path} to QUERIES, with {missing}."
            if operation.allow.roles != ("agent",) and (
                "agent" in query or path not in NEED_AN_AGENT
            ):
                yield Visit("route", with_blanks(path), query)
            if "agent" in operation.allow.roles and "agent" not in query:
                yield Visit("route", with_blanks(path), query, as_agent=True)


def pages():
    """The walk passes over those that only take a form, which calls the same rule as a route."""
    for included in urls.urlpatterns[1:]:
        for each in included.url_patterns:
            path = "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", str(each.pattern))
            yield from (
                Visit("page", with_blanks(path), query) for query in QUERIES.get(path, [{}])
            )


def commands():
    parser.build()
    for name, command in parser.COMMANDS.items():
        operation = command.operation
        if name in WORDS:
            yield from (Visit("command", name, words) for words in WORDS[name])
        elif operation and operation.method == "GET":
            words = [
                blank_for(operation.path, each.name) for each in operation.inputs if each.required
            ]
            yield Visit("command", name, " ".join(words), is_an_agents(operation))


def left_out():
    """The client's own commands that nobody has placed. Any of them fails the walk."""
    parser.build()
    placed = {*WORDS, *(name for names in ELSEWHERE.values() for name in names.split(", "))}
    return [
        name for name, each in parser.COMMANDS.items() if not each.operation and name not in placed
    ]


def tools():
    for name, tool in declared.load("tools").items():
        if tool.method == "GET":
            required = {
                each.called: blank_for(tool.path, each.name)
                for each in tool.inputs
                if each.required
            }
            yield from (
                Visit("tool", name, given, True) for given in ARGUMENTS.get(name, [required])
            )


NEED_AN_AGENT = [
    f"/api/v1/{each}"
    for each in ("briefing", "handoff-instructions", "recall", "state", "task", "todos")
]


def is_an_agents(operation):
    return f"/api/v1{operation.path}" in NEED_AN_AGENT


def reads():
    return [*routes(), *pages(), *commands(), *tools()]
