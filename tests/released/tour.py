"""A visit to every released route and page of a running service, noting what each answers.

It leaves every kind of row behind, so it also fills the stored database.
"""

import json
import re
import secrets
import shutil
from functools import partial
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from fleet.home import write_file
from fleet.repo.staging import staged_path
from tests.released.browsing import Browser
from tests.support import SAMPLES, until
from tests.support.documents import commit, repository, snapshot
from tests.support.installation import RELEASED
from tests.support.panes import Agent, Fake
from tests.support.receivers import web_receiver
from tests.support.strays import stand_in_launch
from tests.support.transcripts import ClaudeFile

BIG_PICTURE = "運賃 is now rounded to whole cents."
DIRECTIVE = "Never deploy on Friday."
REQUEST = "Raise the quota of the import."
TRANSFER_NOTE = "Mind the exchange rates."
SPARE_HOST = "spare"  # no worker serves it, so a transfer there stays live
# The addresses that the manual shows, and that alerts and commands link to
LINKED_PAGES = (
    "/", "/agents/bound/", "/console/", "/entries/{entry}/", "/episodes/1/", "/handoffs/1/",
    "/healthz", "/log/?q=quota&kind=transcripts&agent=talker", "/sends/{send}/",
    "/sessions/{session}/", "/snapshots/{snapshot}/", "/transfers/1/",
)  # fmt: skip
KINDS = {dict: "object", list: "array", str: "string", bool: "boolean"}
KINDS |= {int: "number", float: "number", type(None): "null"}


def values(name, value):
    """Each value within an answer, as its dotted name and its kind."""
    yield name, KINDS[type(value)]
    if isinstance(value, dict):
        for key, inner in value.items():
            undated = re.sub(r"\d{4}(-\d\d){3}", "DATE", key)  # journals are named by the hour
            yield from values(f"{name}.{undated}", inner)
    if isinstance(value, list):
        for inner in value:
            yield from values(f"{name}[]", inner)


class Tour:
    def __init__(self, service):
        self.service = service
        self.answers = {}  # "POST /sends | 202.id": "number"
        self.visited = set()
        self.ids = {}  # what fills the blanks in a route
        self.tree = repository(service.folder / "shop")
        shutil.copytree(SAMPLES / "workpad", self.tree / ".workpad")

    def call(self, operation, body=None, by=None, **given):
        """`given` fills the blanks of the route, and the rest of it is the query."""
        method, route = operation.split()
        query = {name: value for name, value in given.items() if f"{{{name}}}" not in route}
        url = f"{self.service.url}/api/v1{route.format(**given)}?{urlencode(query)}"
        headers = {"Authorization": f"Bearer {by or self.service.token}"}
        content = None
        if method == "POST":
            is_text = isinstance(body, str)
            content = (body if is_text else json.dumps(body or {})).encode()
            headers["Content-Type"] = "text/markdown" if is_text else "application/json"
            headers["Idempotency-Key"] = secrets.token_hex(8)
        with urlopen(Request(url, content, headers)) as response:
            is_stream = "event-stream" in response.headers["Content-Type"]
            answer = (response.readline() if is_stream else response.read()).decode()
            if "json" in response.headers["Content-Type"]:
                answer = json.loads(answer)
        self.visited.add(operation)
        for name, kind in values(f"{operation} | {response.status}", answer):
            if self.answers.get(name, "null") == "null":
                self.answers[name] = kind
        return answer

    def take(self):
        self.access()
        self.agents()
        self.sends()
        self.memory()
        self.archive()
        self.review()
        self.spools()
        self.workpads()
        self.cycle()
        self.sleep()
        self.transcripts()
        self.teams()
        self.dialog()
        self.transfers()
        self.attention()
        self.overviews()
        self.work_in_progress()
        return self

    def access(self):
        self.call("POST /users", {"name": "coordinator", "role": "coordinator"})
        token = self.call("POST /tokens", {"name": "coordinator", "role": "coordinator"})
        token = self.call("POST /tokens/{id}/rotate", id=token["id"])
        self.call("POST /tokens/{id}/revoke", id=token["id"])
        self.call("POST /sign-in-links", {"user": "coordinator"})
        self.call("POST /users/{name}", {"active": True}, name="coordinator")
        for route in ("/users", "/tokens", "/audit"):
            self.call(f"GET {route}")

    def agents(self):
        self.manual = self.call("POST /agents", {"name": "manual", "runtime": "manual"})["token"]
        self.call("POST /agents", {"name": "retired", "runtime": "manual"})
        self.call("POST /agents/{name}/retire", name="retired")

        self.bound = Fake(self.service, hooks=True, bind=False, name="bound", worktree=self.tree)
        pane = {"socket": str(self.bound.socket), "pane": self.bound.pane}
        self.call("POST /agents/{name}/bind", pane, name="bound")

        worktree = str(repository(self.service.folder / "other shop"))
        self.call("POST /agents", {"name": "launched", "runtime": "stand-in", "worktree": worktree})
        self.call("POST /agents/{name}/command", {"argv": ["fleet-stand-in"]}, name="launched")
        self.call("POST /agents/{name}/launch", name="launched")

        self.call("GET /whoami", by=self.bound.token)
        self.call("GET /agents/{name}", name="bound")
        self.call("GET /agents")
        self.call("GET /doctor")

    def sends(self):
        send = self.call("POST /sends", {"agent": "bound", "text": "Add the tests."})
        self.service.send_is(send, "delivered")
        self.call("GET /sends/{id}", id=send["id"])
        self.call("GET /sends")
        self.bound.idle()

        self.bound.keys("C-o")
        self.bound.seen_as("dialog")
        held = self.bound.send("Not into a dialog.")
        self.service.send_is(held, "held")
        until(lambda: self.call("GET /alerts")["items"])
        self.call("POST /sends/{id}/{action}", id=held["id"], action="cancel")
        screen = self.call("GET /agents/{name}/screen", name="bound")["screen"]
        self.call("POST /agents/{name}/answer", {"key": "2", "screen": screen}, name="bound")
        self.bound.seen_as("ready")

    def memory(self):
        order = {"text": DIRECTIVE, "tag": "hard"}
        directive = self.call("POST /directives", order, by=self.manual)
        gate = self.call("POST /directives/{id}/gates", {"pattern": "ship"}, id=directive["id"])
        self.call("POST /gates/{id}/unlock", id=gate["id"])
        self.call("POST /gates/{id}/remove", id=gate["id"])
        self.call("POST /directives/{id}/gates", {"pattern": "deploy"}, id=directive["id"])
        passing = self.call("POST /directives", {"text": "Ask first."}, by=self.manual)
        self.call("POST /directives/{id}/retire", id=passing["id"])

        todo = self.call("POST /todos", {"text": "Write the changelog."}, by=self.manual)
        self.call("POST /todos/{id}", {"status": "in_progress"}, id=todo["id"])
        self.call("POST /state", {"key": "branch", "value": "main"}, by=self.manual)
        self.call("POST /proposals", {"text": "Keep prices in cents."}, by=self.manual)
        for route in ("/directives", "/todos", "/state"):
            self.call(f"GET {route}", by=self.manual)
        self.call("GET /proposals")

        self.call("POST /autopilot", {"agent": "manual", "mode": "off", "threshold": 70})
        self.call("GET /autopilot")
        self.call("POST /anchors", {"agent": "bound", "name": "schema", "argv": ["echo", "47"]})
        self.call("GET /anchors")
        reading = {"event": "status", "usage_key": "one", "usage_percent": 41.5}
        self.call("POST /events", reading, by=self.manual)

    def archive(self):
        text = snapshot(big_picture=BIG_PICTURE, s5="- Behind a flag?\n- Who reviews it?")
        posted = self.call("POST /snapshots", text, by=self.manual)
        self.ids["snapshot"] = posted["id"]
        self.call("GET /snapshots/{id}", id=posted["id"])
        self.call("GET /snapshots/{id}/raw", id=posted["id"])
        self.call("GET /snapshots", q="運賃")
        self.call("GET /snapshots/template")

        secret = self.call("POST /snapshots", "The password is on this line.", agent="bound")
        self.call("POST /snapshots/{id}/purge", {"reason": "A password."}, id=secret["id"])
        refusal = self.service.refusal("/snapshots", snapshot(s9="").encode(), agent="manual")
        self.answers |= values("POST /snapshots | 422", refusal.as_json())
        self.ids["draft"] = refusal.extra["draft"]
        self.call("GET /drafts/{id}/raw", id=self.ids["draft"])
        windows_file = "\ufeff" + snapshot().replace("\n", "\r\n")
        self.call("POST /imports", windows_file, file_name="old.md", agent="imported")

    def review(self):
        note = {"agent": "manual", "text": "Mind the refunds.", "for_briefing": True}
        self.call("POST /notes", note)
        question = self.call("GET /questions")["items"][0]
        self.call("POST /questions/{id}/answer", {"text": "Yes."}, id=question["id"])
        self.ids["session"] = self.call("GET /whoami", by=self.manual)["session"]
        self.call("POST /sessions/{id}/review", id=self.ids["session"])
        self.call("GET /notes")
        Agent(self.service, "manual").api.post("/snapshots", snapshot(s5="- Why?").encode())
        question = self.call("GET /questions")["items"][0]
        self.call("POST /questions/{id}/dismiss", id=question["id"])

    def spools(self):
        draft = {"draft": (SAMPLES / "spool-clean.md").read_text(), "resolve": ["default"]}
        spool = self.call("POST /spools", draft, by=self.bound.token)
        self.call("GET /spools")
        self.call("POST /spools/{id}/resume", {"keep": True}, by=self.bound.token, id=spool["id"])

    def workpads(self):
        pad = self.call("POST /workpads", {"path": str(self.tree / ".workpad")})["id"]
        self.ids["workpad"] = pad
        self.call("GET /workpads")
        for question in ("roster", "coverage", "lint"):
            self.call(f"GET /workpads/{{id}}/{question}", id=pad)
        self.call("GET /workpads/{id}/who", id=pad, path="src/holds/a.py")
        self.call("GET /workpads/{id}/document", id=pad, path="adepts/CLAUDE.md")

        domain = "/workpads/{id}/domains/{slug}"
        catalog = {"id": pad, "slug": "catalog-clean"}
        version = self.call(f"GET {domain}", **catalog)["handoff"]["version"]
        self.call(f"GET {domain}/brief", **catalog)
        self.call(f"POST {domain}/handoff", {"text": "All done.", "version": version}, **catalog)
        self.call(f"POST {domain}/journal", {"topic": "cents", "text": "Rounded."}, **catalog)
        self.call(f"POST {domain}/migrate", id=pad, slug="fines-legacy")
        self.call("POST /workpads/{id}/domains", {"slug": "cart", "summary": "The cart."}, id=pad)
        self.call("POST /workpads/{id}/init", id=pad)
        for each in self.call("GET /workpads/{id}/roster", id=pad)["items"]:
            self.call(f"GET {domain}", id=pad, slug=each["slug"])
        spare = self.call("POST /workpads", {"path": str(repository(self.service.folder / "pad"))})
        self.call("POST /workpads/{id}/remove", id=spare["id"])

    def cycle(self):
        write_file(staged_path(str(self.tree), "bound", "todos"), "- [ ] Staged as a file.\n")
        self.bound.type("start subagent")
        self.bound.idle()
        begun = self.call("POST /handoffs", {"action": "compact"}, by=self.bound.token)
        text = snapshot(begun["nonce"], s2="Branch: `missing`", s8="- `shop/rules.py`: the rules.")
        self.call("POST /handoffs/{id}/snapshot", text, by=self.bound.token, id=begun["id"])
        held = self.service.handoff_is(begun, "held")
        self.call("POST /handoffs/{id}/retry", id=begun["id"])
        self.call("POST /handoffs/{id}/cancel", id=begun["id"])
        self.call("GET /handoffs/{id}", id=begun["id"])
        self.call("GET /handoffs")

        def findings():
            return self.service.api.get(f"/snapshots/{held['snapshot']}")["findings"]

        self.call("POST /findings/{id}", {"keep": "repo"}, id=until(findings)[0]["id"])
        self.call("GET /briefing", agent="bound")

    def sleep(self):
        [handoff] = self.call("POST /sleep", {"agents": ["launched"]})["items"]
        self.service.handoff_is(handoff, "done", seconds=60)
        [handoff] = self.call("POST /wake", {"agents": ["launched"]})["items"]
        self.service.handoff_is(handoff, "done", seconds=60)

    def transcripts(self):
        said = {"key": "a" * 32, "kind": "prompt", "text": "Mend it", "at": "2026-01-05T09:00:00Z"}
        part = {"runtime": "claude", "conversation": "c1", "subagent": "", "folder": "/srv/shop"}
        part |= {"project": "shop", "batch": {"entries": {said["key"]: said}}}
        self.call("POST /transcripts/imports", {"parts": [part]})
        [entry] = self.call("GET /transcripts", q="mend it")["items"]
        self.call("POST /transcripts/{id}/purge", {"reason": "A secret"}, id=entry["id"])
        self.call("POST /transcripts/keeping", {"on": False})
        self.call("POST /transcripts/keeping", {"on": True})
        self.call("GET /transcripts/keeping")

        talker = Agent(self.service, "claude", name="talker")
        file = ClaudeFile(self.service.folder / "conversation.jsonl")
        report = partial(self.call, "POST /events", by=talker.token)
        named = {"transcript_path": str(file.path)}
        file.prompt(REQUEST)
        report({"event": "prompt", "prompt": REQUEST, **named})
        file.tool("Bash", {"command": "git commit"}, "1 file changed")
        commit(talker.worktree, "quota.py")
        file.answer("The quota is raised.")
        report({"event": "turn-end", "answer": "The quota is raised.", **named})
        self.ids["entry"] = until(lambda: self.call("GET /transcripts", q="raised")["items"])[0][
            "id"
        ]
        report({"event": "start", "source": "clear"})
        until(lambda: self.call("GET /rescues")["items"])
        self.call("GET /agents/{name}/transcript", name="talker")
        self.call("GET /recall", agent="talker", q="quota")
        self.call("GET /transcripts/hits", q="quota")
        for route in ("/transcripts/agents", "/transcripts/sessions", "/usage"):
            self.call(f"GET {route}")

    def teams(self):
        self.call("POST /launches", stand_in_launch(self.service, "member"))
        lead = Fake(self.service, hooks=True, name="lead")
        self.call("POST /agents/{name}/lead", {}, name="lead")
        self.call("POST /agents/{name}/coordinator", {"coordinator": "lead"}, name="member")
        ask = self.call("POST /asks", {"agent": "member", "text": "Ready?"}, by=lead.token)
        self.call("GET /progress", agent="member")
        self.service.state_of(f"/asks/{ask['id']}", "answered")
        self.call("GET /asks")
        self.call("GET /asks/{id}", id=ask["id"])
        self.ids["ask"] = ask["id"]
        self.lead = lead

    def dialog(self):
        self.bound.tmux("select-pane", "-t", self.bound.pane, "-T", "shop")  # not the host's name
        self.bound.keys("C-o")
        self.bound.seen_as("dialog")
        self.call("GET /agents/{name}/screen-report", name="bound")
        body = {"option": 2, "screen": self.bound.screen_token()}
        self.call("POST /agents/{name}/pick", body, name="bound")
        self.bound.seen_as("ready")

    def transfers(self):
        self.bound.keys("C-o")
        self.bound.seen_as("dialog")
        [spool] = self.call("GET /spools")["items"]
        sent = self.call("POST /spools/{id}/send", {"taker": "bound"}, id=spool["id"])
        self.service.state_of(f"/transfers/{sent['id']}", "held")  # by the dialog
        self.call("POST /transfers/{id}/retry", id=sent["id"])
        self.call("POST /transfers/{id}/cancel", id=sent["id"])

        self.call("POST /agents", {"name": "heir", "runtime": "manual"})
        begun = self.call("POST /transfers", {"giver": "launched", "taker": "heir"})
        self.service.state_of(f"/transfers/{begun['id']}", "done", seconds=60)
        self.call("GET /transfers/{id}", id=begun["id"])
        self.call("GET /transfers")

    def attention(self):
        with web_receiver() as phone:
            self.service.stop("serve")
            self.service.start("serve", FLEET_ALERT_URLS=phone.url)
            until(lambda: phone.received)  # the alerts so far
            self.call("POST /alerts/test")
        crashed = Fake(self.service, name="crashed")
        crashed.allow_restart()
        crashed.kill()
        [episode] = until(lambda: self.call("GET /attention", agent="crashed")["items"])
        self.call("POST /attention/{id}/dismiss", id=episode["id"])
        self.call("POST /recovery", {"mode": "alert"})
        self.call("GET /recovery")
        self.call("GET /revivable")
        self.call("POST /agents/{name}/revive", name="crashed")

    def overviews(self):
        until(self.lead.submitted)  # the news of its ask
        self.call("POST /asks/{id}/receipt", by=self.lead.token, id=self.ids["ask"])
        self.call("POST /sleep", {"agents": ["retired"]})  # a refusal among the items
        self.call("GET /status")
        self.call("GET /adoptions")
        self.call("POST /adoptions", {"all": True})
        assert self.call("GET /changes", last=5)["items"]
        self.call("GET /changes/stream")

    def work_in_progress(self):
        self.call("POST /handoffs", {"action": "clear"}, by=self.manual)
        self.ids["send"] = self.service.send_is(self.bound.send("Still open."), "held")["id"]
        for name in ("giver", "taker"):
            self.call("POST /agents", {"name": name, "runtime": "manual", "host": SPARE_HOST})
        self.call("POST /transfers", {"giver": "giver", "taker": "taker", "note": TRANSFER_NOTE})

    def lost_since_the_release(self):
        """Each field that the release's answers had, and that is gone or of another kind."""
        released = json.loads((RELEASED / "answers.json").read_text())
        today = {name: self.answers.get(name, "gone") for name in released}
        return {
            name: (kind, today[name])
            for name, kind in released.items()
            if today[name] == "gone" or len({kind, today[name]} - {"null"}) > 1
        }

    def pages_that_fail(self):
        browser = Browser(self.service)
        return [page for page in LINKED_PAGES if not browser.opens(page.format(**self.ids))]
