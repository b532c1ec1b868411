"""A stand-in for a coding agent. It has no model: it acts out turns, snapshots and compactions."""

import argparse
import codecs
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import termios
import textwrap
import time
import tty
from pathlib import Path

from fleet.client.demo.story import snapshot

PASTE = re.compile(r"\x1b\[200~(.*?)\x1b\[201~", re.DOTALL)
REQUEST = re.compile(r"snapshot to (/.+?\.md), .*snapshot-nonce: (\w+)")
BANNER = "\x1b[1mStand-in agent\x1b[0m \x1b[38;5;248m(part of the demo; no model runs here)\x1b[0m"


class StandIn:
    def __init__(self, topic: str = "the shop", interrupt: bool = False, pace: float = 1.0) -> None:
        self.topic, self.interrupt, self.pace = topic, interrupt, pace
        self.transcript = [BANNER, ""]
        self.composer, self.dialog, self.busy, self.percent = "", "", False, 35

    def hook(self, name: str, **payload: object) -> None:
        path = Path(".stand-in/settings.json")
        settings = json.loads(path.read_text()) if path.exists() else {}
        handlers = [h for group in settings.get("hooks", {}).get(name, []) for h in group["hooks"]]
        if name == "status" and "statusLine" in settings:
            handlers = [settings["statusLine"]]
        for handler in handlers:
            given = json.dumps(payload).encode()
            subprocess.run(
                handler["command"], shell=True, input=given, capture_output=True, check=False
            )

    def shown(self) -> str:
        breaks = self.composer.count("\n")
        if len(self.composer) > 800 or breaks > 2:
            return f"[Pasted text #1{f' +{breaks} lines' * bool(breaks)}]"
        return self.composer

    def draw(self) -> None:
        width, height = shutil.get_terminal_size()
        rule, room = f"\x1b[38;5;244m{'─' * width}\x1b[0m", width - 4
        rows = [
            s[n : n + room] for s in self.shown().split("\n") for n in range(0, len(s) or 1, room)
        ]
        if self.dialog:
            foot = [
                rule,
                f" {self.dialog}",
                " \x1b[38;5;153m❯ 1. Yes\x1b[0m",
                "   2. No",
                " esc to cancel",
            ]
        else:
            prompt = "\x1b[38;5;248m❯\x1b[0m" if self.busy else "❯"
            foot = [rule, f"{prompt}\xa0{rows[0]}", *(f"  {row}" for row in rows[1:]), rule]
            foot.append(f"  \x1b[38;5;248m{'esc to interrupt' if self.busy else 'stand-in'}\x1b[0m")
        lines = [*self.transcript, *foot][-height:]
        cursor = f"\x1b[{len(lines) - 2};{2 if self.dialog else len(rows[-1]) + 3}H"
        sys.stdout.write("\x1b[H" + "\x1b[K\r\n".join(lines) + f"\x1b[J{cursor}")
        sys.stdout.flush()

    def say(self, *lines: str) -> None:
        self.transcript = [*self.transcript[-100:], *lines, ""]
        self.draw()

    def on_paste(self, text: str) -> None:
        self.composer += text.replace("\r", "\n")
        if self.interrupt:  # as when a dialog opens between the paste and Enter
            self.interrupt, self.dialog = (
                False,
                "An update is ready. Install it? (closes by itself)",
            )
            self.draw()
            time.sleep(2)
            self.dialog = ""

    def on_key(self, key: str) -> None:
        if self.dialog:
            self.dialog = "" if key in "12\r\x1b" else self.dialog
        elif key == "\r" and self.composer:
            text, self.composer, self.busy = self.composer, "", True
            echo = textwrap.wrap(f"❯ {text[-300:]}", 36, subsequent_indent="  ")
            self.say(*(f"\x1b[48;5;236m{line}\x1b[0m" for line in echo))
            self.submit(text)
            self.busy = False
        elif key == "\x7f":
            self.composer = self.composer[:-1] if self.shown() == self.composer else ""
        elif key.isprintable():
            self.composer += key

    def submit(self, text: str) -> None:
        if text == "/compact":
            time.sleep(2 * self.pace)
            self.percent = 8
            self.hook("SessionStart", source="compact")
            self.hook("PostCompact", trigger="manual")
            self.say("  ⎿  Compacted")
        elif text == "/clear":
            self.transcript, self.percent = [BANNER, ""], 4
            self.hook("SessionStart", source="clear")
        else:
            self.hook("UserPromptSubmit", prompt=text)
            self.work(text)
            self.hook("Stop", background_tasks=[])

    def work(self, text: str) -> None:
        time.sleep(self.pace)
        if asked := REQUEST.search(text):
            Path(asked[1]).write_text(snapshot(self.topic, 3, asked[2]))
        self.say("● Wrote my snapshot." if asked else f"● Carried on with {self.topic}.")
        self.percent = min(self.percent + 12, 99)
        window = {"used_percentage": self.percent, "total_input_tokens": self.percent * 2000}
        self.hook("status", context_window=window, cost={"total_cost_usd": time.time()})

    def take(self, pending: str) -> str:
        """Act on input, and return what is left of a paste that has not ended yet."""
        while pending:
            if paste := PASTE.match(pending):
                self.on_paste(paste[1])
            elif pending.startswith("\x1b["):
                if not (paste := re.match(r"\x1b\[(?!200~)[\d;]*[A-Z~]", pending)):
                    break
            else:
                self.on_key(pending[0])
            pending = pending[paste.end() if paste else 1 :]
        return pending

    def run(self) -> None:
        saved, decoder, pending = termios.tcgetattr(0), codecs.getincrementaldecoder("utf-8")(), ""
        tty.setraw(0)
        sys.stdout.write("\x1b[?2004h\x1b[2J")
        self.hook("SessionStart", source="startup")
        try:
            signal.signal(signal.SIGWINCH, lambda *_: self.draw())
            while True:
                self.draw()
                if (data := os.read(0, 65536)) in (b"", b"\x03", b"\x04"):
                    return
                pending = self.take(pending + decoder.decode(data))
        finally:
            sys.stdout.write("\x1b[?2004l\x1b[H\x1b[J")
            termios.tcsetattr(0, termios.TCSADRAIN, saved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topic", default="the shop")
    parser.add_argument("--interrupt", action="store_true", help="show a dialog at the first paste")
    StandIn(**vars(parser.parse_args())).run()
