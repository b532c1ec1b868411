"""Fills an empty SQLite database with a fleet's history: `python -m benchmarks.history SESSIONS SHOP`.

A year is 5,000 sessions of 400 entries, and a shorter history is the end of that year. Each session
does one task. What retention would have removed is not there.
"""

import hashlib
import random
import sys
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import django

django.setup()

from django.conf import settings  # noqa: E402
from django.db import connection, transaction  # noqa: E402

from adepts.models import Workpad  # noqa: E402
from benchmarks.archives import BUSY, LINE, YEAR  # noqa: E402
from fleet import clock  # noqa: E402
from fleet import models as core  # noqa: E402
from fleet.repo import git  # noqa: E402
from handoffs import models  # noqa: E402
from handoffs.briefing import trails  # noqa: E402
from handoffs.snapshots import bulk, search  # noqa: E402
from tests.support.documents import snapshot  # noqa: E402

AGENTS = 50
TURNS = 10
CALLS = 19  # in a turn, each with its result
UNREVIEWED = 100
AT_ONCE = 100
SPACING = timedelta(days=365) / YEAR
STEP = timedelta(seconds=10)
AREAS = ["billing", "search", "cart", "stock", "mail", "login", "refunds", "labels", "feeds", "ads"]
VOCABULARY = [a + b + c for a in "bdfgklmnprstvz" for b in ("ar", "el", "ix", "on") for c in AREAS]
PATCH = "@@ -1,20 +1,20 @@\n" + " total = add(prices)\n-rate = 1\n+rate = find(day)\n" * 10
DOCUMENT = snapshot(big_picture="@", s2="@", s7="- The ledger keeps whole cents.\n" * 120)
BLANK_ENTRY = {field.attname: field.get_default() for field in models.Entry._meta.concrete_fields}


class History:
    def __init__(self, shop):
        self.shop = shop
        self.repository = git.repository(shop)
        self.now = clock.now()
        self.kept_since = self.now - timedelta(days=settings.FLEET_RETENTION_DAYS - 2)
        self.waiting = defaultdict(list)
        self.last_entry = 0
        host = settings.FLEET_HOST
        self.socket = core.Socket.objects.create(host=host, path=str(shop / "ended.sock"))
        self.account = core.Account.objects.create(host=host, runtime="claude", folder="/settings")
        self.workpad = Workpad.objects.create(
            host=host, path=shop / "docs/workpad", checkout=shop, repository=self.repository
        )
        self.agents = [self.add_agent(number) for number in range(AGENTS)]
        self.add_quota()

    def add(self, model, **fields):
        self.waiting[model].append(row := model(**fields))
        return row

    def save(self):
        """A row may wait for another, which was then added before it."""
        for model, rows in self.waiting.items():
            model.objects.bulk_create(rows)
            rows.clear()

    def add_agent(self, number):
        agent = core.Agent.objects.create(
            name=f"agent-{number}" if number else BUSY,
            coordinator=BUSY if number == 1 else "",
            runtime="claude",
            host=settings.FLEET_HOST,
            worktree=str(self.shop),
            repository=self.repository,
            account=self.account,
            headline="The cart now rounds to whole cents.",
        )
        process = {"server_pid": 1, "server_started": 1, "pid": number, "pid_started": 1}
        agent.last_binding = agent.bindings.create(
            socket=self.socket, runtime="claude", pane="%0", ended_at=self.now, **process
        )
        return agent

    def add_quota(self):
        for number in range(5 * settings.FLEET_RETENTION_DAYS - 10):
            window = self.add(
                core.QuotaWindow,
                account=self.account,
                name="five_hour",
                used_percent=60,
                resets_at=self.now + timedelta(hours=4 - 4.8 * number),
                is_current=not number,
            )
            for agent in self.agents:
                self.add(core.QuotaShare, window=window, agent=agent, used_percent=1.2)

    def fill(self, sessions):
        ages = range(sessions - 1, -1, -1)
        for first in range(0, sessions, AT_ONCE):
            with transaction.atomic():
                some = [Session(self, age) for age in ages[first : first + AT_ONCE]]
                self.save()
                for session in some:
                    session.add_entries()
                self.save()
        for agent in self.agents:
            agent.open_session("start")
            trails.Followed(agent).save_if_due()
            newest = agent.tasks.order_by("-pk").values("pk")[:1]
            models.Task.objects.filter(pk__in=list(newest.values_list("pk", flat=True))).update(
                is_current=True
            )
        core.Revision.objects.all().delete()
        core.Change.objects.all().delete()


class Session:
    """`age` counts back from the newest. One agent has every fourth."""

    def __init__(self, history, age):
        self.history = history
        self.age = age
        self.chance = random.Random(age)
        others = history.agents[1:]
        self.agent = others[age % len(others)] if age % 4 else history.agents[0]
        self.began = history.now - (age + 1) * SPACING
        self.ended = self.began + TURNS * (2 * CALLS + 2) * STEP
        self.is_recent = self.began > history.kept_since
        self.area = AREAS[age % len(AREAS)]
        self.title = f"Round the cart of shop-{age} in {self.area}."
        self.row = self.add(core.Session, cause="compact", runtime="claude", ended_at=self.ended)
        self.transcript = self.add(
            models.Transcript, runtime="claude", conversation=f"c{age}", path=f"/c{age}.jsonl"
        )
        self.add_turns()
        self.add_task()
        self.add_handoff()
        self.add_attention()

    def add(self, model, **fields):
        usual = {"agent": self.agent, "created_at": self.began}
        return self.history.add(
            model, **{k: v for k, v in usual.items() if hasattr(model, k)} | fields
        )

    def prose(self, words):
        return " ".join(self.chance.choices(VOCABULARY, k=words))

    def digest(self, *about):
        return hashlib.sha256(f"{self.age}{about}".encode()).hexdigest()

    def add_turns(self):
        for turn in range(TURNS):
            at = self.began + turn * (self.ended - self.began) / TURNS
            self.send = self.add(
                core.Send,
                binding=self.agent.last_binding,
                text=self.prose(20),
                author="operator",
                state="delivered",
                created_at=at,
                changed_at=at,
            )
            for what in ("send", "gate denied" if turn == 5 else "note"):
                audited = {"who": "operator", "subject": self.agent.name, "quote": "git push"}
                self.add(core.AuditEntry, what=what, created_at=at, **audited)
            if not self.is_recent:
                continue
            for what in ("queued", "typing", "entering", "delivered"):
                self.add(core.SendStep, send=self.send, what=what)
            times = {"started_at": at, "ended_at": at + 2 * CALLS * STEP}
            self.add(core.Turn, ending="answered", answer=self.prose(30), git="read", **times)
            self.add(models.ContextReading, key=self.digest(turn), percent=8 * turn, created_at=at)
            self.add(models.Commit, sha=self.digest(turn)[:40], subject=self.title, at=at + STEP)

    def add_task(self):
        self.task = task = self.add(
            models.Task,
            title=self.title,
            state="finished" if self.age < UNREVIEWED else "accepted",
            is_current=False,
            summary=self.prose(30),
            check_command="pytest",
            repository=self.history.repository,
            begun_at=self.began,
            changed_at=self.ended,
        )
        self.add(models.Assignment, task=task)
        place = {"host": self.agent.host, "worktree": self.agent.worktree}
        self.add(models.Stint, task=task, ended_at=self.ended, read_at=self.ended, **place)
        for number in range(5 * (self.is_recent or self.age < UNREVIEWED)):
            name = f"src/{self.area}/part{number}.py"
            modes = {"old_mode": "100644", "new_mode": "100644", "added": 10, "removed": 10}
            self.add(
                models.FileDiff,
                task=task,
                view="all",
                name=name,
                old_name=name,
                patch=PATCH,
                **modes,
            )
        visit = {"workpad": self.history.workpad, "slug": "billing", "session": self.row}
        self.add(models.DomainVisit, task=task, changed_at=self.began, **visit)
        self.add(models.Todo, text=self.prose(6), status="done")

    def add_handoff(self):
        raw = DOCUMENT.replace("@", self.title).encode()
        self.snapshot = saved = self.add(
            models.Snapshot,
            session=self.row,
            task=self.task,
            repository=self.history.repository,
            action="compact",
            format="standard",
            state="consumed",
            saved_at=self.ended,
            big_picture=self.title,
            raw=raw,
            size=len(raw),
            sha256=hashlib.sha256(raw).hexdigest(),
        )
        self.add(models.SearchEntry, snapshot=saved, words=search.index_words(raw.decode()))
        ended = {"state": "done", "deadline": self.ended, "changed_at": self.ended}
        handoff = self.add(
            models.Handoff, session=self.row, snapshot=saved, action="compact", nonce="n", **ended
        )
        for state in ("requested", "verified", "acting", "resuming", "done"):
            self.add(models.HandoffMove, handoff=handoff, move="begin", state=state)
        self.add(models.BriefingReceipt, session=self.row, way="hook", parts=[self.prose(500)])
        self.add(models.Question, snapshot=saved, text=self.prose(8), is_open=False)
        self.add(models.Note, session=self.row, author="operator", text=self.prose(12))
        taker = self.history.agents[self.age // 20 % 5]
        if self.age % 20 == 1 and taker != self.agent:
            taken = {"giver": self.agent, "taker": taker, "requested_by": "operator"}
            taken["briefing"] = self.prose(500)
            self.add(models.Transfer, packed_at=self.ended, handed_at=self.ended, **taken, **ended)
        if self.age % 4 == 0:
            unplanned = self.add(core.Session, cause=core.Session.UNPLANNED, ended_at=self.ended)
            self.add(models.Rescue, session=unplanned, successor=self.row, text=self.prose(300))

    def add_attention(self):
        for kind in ("dialog", "limit"):
            times = {"since": self.began, "resolved_at": self.began + STEP}
            self.add(core.Episode, kind=kind, detail=self.prose(8), cause_stands=False, **times)
        if self.is_recent:
            self.add(core.Alert, key=self.digest(), message=self.prose(8), path="/console/")
            ended = {
                "ended_at": self.ended,
                "received_at": self.ended,
                "lead": self.history.agents[0],
            }
            self.add(models.Ask, send=self.send, state="answered", answer=self.prose(30), **ended)

    def said(self):
        for turn in range(TURNS):
            yield {"kind": "prompt", "by_person": True, "text": f"{self.title} {self.prose(20)}"}
            for number in range(CALLS):
                call = {"call_id": f"call-{self.age}-{turn}-{number}"}
                yield {"kind": "tool", **call, **self.call(turn, number)}
                if self.is_recent:
                    yield {"kind": "result", "text": f"cart {self.prose(50)}", **call}
                else:
                    yield {"kind": "result", "erased": "expired", **call}
            yield {"kind": "answer", "text": f"The cart is done. {self.prose(40)}"}

    def call(self, turn, number):
        path = f"{self.agent.worktree}/src/{self.area}/part{number % 5}.py"
        if number % 3 == 0:
            command = "pytest" if number == CALLS - 1 else f"grep -rn {self.prose(1)} src"
            return {"tool": "Bash", "command": command, "text": command}
        if number % 6 == 1:
            line = LINE if (turn, number) == (0, 1) else self.prose(8)
            edits = [{"path": path, "old": self.prose(8), "new": line}]
            return {"tool": "Edit", "edits": edits, "text": f"{path}\n{line}"}
        return {"tool": "Read", "text": path}

    def add_entries(self):
        """Without the ORM, which would take ten minutes over two million."""
        history = self.history
        place = {"agent_id": self.agent.pk, "session_id": self.row.pk}
        place["transcript_id"] = self.transcript.pk
        entries, replies = [], []
        for number, said in enumerate(self.said()):
            history.last_entry += 1
            own = place | {"key": self.digest(number)[:32], "at": self.began + number * STEP}
            entries.append(
                BLANK_ENTRY | own | said | {"id": history.last_entry, "stored_at": self.ended}
            )
            if said["kind"] in ("tool", "answer"):
                tokens = {"input": 9, "output": 300, "cache_read": 400 * number, "cache_write": 900}
                rest = {"subagent": "", "cache_write_hour": 0, "calls": 1, "window": None}
                replies.append(own | tokens | rest | {"model": "claude-sonnet-4-5"})
            if said["kind"] == "prompt":
                self.add(models.Word, task=self.task, session=self.row, entry_id=history.last_entry)
        bulk.insert(models.Entry, entries)
        bulk.insert(models.ModelReply, replies)
        search.add_entries({e["id"]: search.index_words(e["text"]) for e in entries if e["text"]})


if __name__ == "__main__":
    with connection.cursor() as database:
        database.execute("PRAGMA synchronous=OFF")
        database.execute("PRAGMA cache_size=-1000000")
    History(Path(sys.argv[2])).fill(int(sys.argv[1]))
