"""The demo's stand-in with faults to order: `fleet-stand-in.py LOG [FAULT[=SECONDS]]...`."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from fleet.client.demo.standin import StandIn


class Faulty(StandIn):
    def __init__(self, log, faults):
        self.log = Path(log)
        self.faults = {f.partition("=")[0]: float(f.partition("=")[2] or 1) for f in faults}
        super().__init__(pace=self.faults.get("pace", 0))
        if "asks-at-start" in self.faults:
            self.dialog = "Trust this folder?"
        self.deaf_until, self.pasted_at = 0, 0
        self.background = []

    def note(self, kind, value):
        with self.log.open("a") as file:
            file.write(json.dumps({"kind": kind, "value": value}) + "\n")

    def hook(self, name, **payload):
        if name == "Stop":
            payload.setdefault("last_assistant_message", self.transcript[-2].removeprefix("● "))
            payload["background_tasks"] = self.background
        super().hook(name, **payload)

    def on_paste(self, text):
        self.note("paste", text)
        self.pasted_at = time.monotonic()
        if self.faults.pop("discards-paste", 0):
            return
        super().on_paste(text)
        if self.faults.pop("dialog-on-paste", 0):
            self.dialog = "Run rm -rf build?"
        if self.faults.pop("person-types", 0):
            self.composer += " and mine"

    def on_key(self, key):
        self.note("answer" if self.dialog else "key", key)
        if key == "\x7f":
            time.sleep(self.faults.pop("slow-to-erase", 0))
        if key == "\x12":  # Ctrl-R runs the command that the test has left beside the log
            self.run_for_test()
        elif key == "\x0f":  # Ctrl-O opens a dialog, or changes the one that is open
            self.dialog = "Drop the table?" if self.dialog else "Run the tests?"
        elif key == "\r" and not self.dialog and self.ignores_enter():
            return
        else:
            super().on_key(key)

    def run_for_test(self):
        order = json.loads(self.log.with_suffix(".order").read_text())
        payload = order["payload"].encode()
        done = subprocess.run(order["command"], shell=True, input=payload, capture_output=True)
        self.note("ran", [done.returncode, done.stdout.decode(), done.stderr.decode()])

    def ignores_enter(self):
        if self.faults.pop("drops-enter", 0):
            return True
        if self.faults.pop("swallows", 0):
            self.composer = ""
            return True
        if seconds := self.faults.pop("looks-idle", 0):
            text, self.composer = self.composer, ""
            self.draw()
            time.sleep(seconds)
            self.composer = text
        return time.monotonic() - self.pasted_at < self.faults.get("digests", 0)

    def submit(self, text):
        for path in re.findall(r"/[^;]*/\.fleet/briefings/\S+\.md", text):
            self.note("briefing", Path(path).read_text())
        self.note("submit", text)
        if text == "/compact" and self.faults.pop("compact-fails", 0):
            self.say("  ⎿  Error during compaction: the model refused")
        elif text == "/compact" and "compact-waits" in self.faults:
            self.wait_for("go")
            super().submit(text)
        else:
            super().submit(text)

    def wait_for(self, name):
        while not self.log.with_suffix(f".{name}").exists():
            time.sleep(0.02)

    def work(self, text):
        if text == "spin":
            self.wait_for("go")
        if task := re.fullmatch(r"start (\w+)", text):
            self.background = [{"type": task[1], "description": "watch the tests"}]
        if text == "finish tasks":
            self.background = []
        if "stays-full" in self.faults:
            self.percent = 80
        if "writes-nothing" not in self.faults or "snapshot to" not in text:
            super().work(text)


Faulty(sys.argv[1], sys.argv[2:]).run()
