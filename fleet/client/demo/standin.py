"""A stand-in for a coding agent. It has no model: it acts out turns, snapshots and compactions."""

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
OTHER_ESCAPE = re.compile(r"\x1b\[(?!200~)[\d;]*[A-Z~]")
BANNER = "\x1b[1mStand-in agent\x1b[0m \x1b[38;5;248m(part of the demo; no model runs here)\x1b[0m"
SETTINGS = Path(".stand-in/settings.json")
OPTIONS = ("1. Yes", "2. No")
RULE_GREY = "38;5;244"
TEXT_GREY = "38;5;248"
BLUE = "38;5;153"
SHADED = "48;5;236"
ENTER = "\r"
ESCAPE = "\x1b"
UP = "\x1b[A"
DOWN = "\x1b[B"
BACKSPACE = "\x7f"
ENDS_OF_INPUT = (b"", b"\x03", b"\x04")


def painted(colour: str, text: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"


class StandIn:
    def __init__(self, topic: str = "the shop", interrupt: bool = False, pace: float = 1.0) -> None:
        self.topic = topic
        self.interrupt = interrupt
        self.pace = pace
        self.transcript = [BANNER, ""]
        self.composer = ""
        self.answer = ""
        self.dialog = ""
        self.pointed_at = 0
        self.busy = False
        self.percent = 35

    def hook(self, name: str, **payload: object) -> None:
        settings = json.loads(SETTINGS.read_text()) if SETTINGS.exists() else {}
        groups = settings.get("hooks", {}).get(name, [])
        handlers = [handler for group in groups for handler in group["hooks"]]
        if name == "status" and "statusLine" in settings:
            handlers = [settings["statusLine"]]
        given = json.dumps(payload).encode()
        for each in handlers:
            subprocess.run(
                each["command"], shell=True, input=given, capture_output=True, check=False
            )

    def shown(self) -> str:
        """The composer's text, which is folded when it is long."""
        breaks = self.composer.count("\n")
        if len(self.composer) <= 800 and breaks <= 2:
            return self.composer
        return f"[Pasted text #1 +{breaks} lines]" if breaks else "[Pasted text #1]"

    def draw(self) -> None:
        width, height = shutil.get_terminal_size()
        rule = painted(RULE_GREY, "─" * width)
        if self.dialog:
            options = [f"   {option}" for option in OPTIONS]
            options[self.pointed_at] = " " + painted(BLUE, f"❯ {OPTIONS[self.pointed_at]}")
            foot = [rule, f" {self.dialog}", *options, " esc to cancel"]
            column = 2
        else:
            room = width - 4
            rows = []
            for line in self.shown().split("\n"):
                rows += [line[start : start + room] for start in range(0, len(line), room)] or [""]
            prompt = painted(TEXT_GREY, "❯") if self.busy else "❯"
            footer = painted(TEXT_GREY, "esc to interrupt" if self.busy else "stand-in")
            later_rows = [f"  {row}" for row in rows[1:]]
            foot = [rule, f"{prompt}\xa0{rows[0]}", *later_rows, rule, f"  {footer}"]
            column = len(rows[-1]) + 3
        lines = [*self.transcript, *foot][-height:]
        cursor = f"\x1b[{len(lines) - 2};{column}H"
        sys.stdout.write("\x1b[H" + "\x1b[K\r\n".join(lines) + f"\x1b[J{cursor}")
        sys.stdout.flush()

    def say(self, *lines: str) -> None:
        self.transcript = [*self.transcript[-100:], *lines, ""]
        self.draw()

    def on_paste(self, text: str) -> None:
        self.composer += text.replace("\r", "\n")
        if self.interrupt:  # as when a dialog opens between the paste and Enter
            self.interrupt = False
            self.dialog = "An update is ready. Install it? (closes by itself)"
            self.draw()
            time.sleep(2)
            self.dialog = ""

    def on_key(self, key: str) -> None:
        if self.dialog:
            if key in (UP, DOWN):
                self.pointed_at = 1 if key == DOWN else 0
            elif key in ("1", "2", ENTER, ESCAPE):
                self.dialog = ""
                self.pointed_at = 0
        elif key == ENTER and self.composer:
            self.take_turn()
        elif key == BACKSPACE:
            is_folded = self.shown() != self.composer
            self.composer = "" if is_folded else self.composer[:-1]
        elif key.isprintable():
            self.composer += key

    def take_turn(self) -> None:
        text = self.composer
        self.composer = ""
        self.busy = True
        echo = textwrap.wrap(f"❯ {text[-300:]}", 36, subsequent_indent="  ")
        self.say(*(painted(SHADED, line) for line in echo))
        self.submit(text)
        self.busy = False

    def submit(self, text: str) -> None:
        if text == "/compact":
            time.sleep(2 * self.pace)
            self.percent = 8
            self.hook("SessionStart", source="compact")
            self.hook("PostCompact", trigger="manual")
            self.say("  ⎿  Compacted")
        elif text == "/clear":
            self.transcript = [BANNER, ""]
            self.percent = 4
            self.hook("SessionStart", source="clear")
        else:
            self.hook("UserPromptSubmit", prompt=text)
            self.respond(text)

    def respond(self, text: str) -> None:
        self.work(text)
        self.hook("Stop", background_tasks=[], last_assistant_message=self.answer)

    def carry_on(self) -> str:
        return f"Carried on with {self.topic}."

    def work(self, text: str) -> None:
        time.sleep(self.pace)
        request = REQUEST.search(text)
        if request:
            path, nonce = request.groups()
            Path(path).write_text(snapshot(self.topic, 3, nonce))
            self.answer = "Wrote my snapshot."
        else:
            self.answer = self.carry_on()
        self.say(f"● {self.answer}")
        self.percent = min(self.percent + 12, 99)
        window = {"used_percentage": self.percent, "total_input_tokens": self.percent * 2000}
        self.hook("status", context_window=window, cost={"total_cost_usd": time.time()})

    def take(self, pending: str) -> str:
        """Act on input, and return what is left of a paste that has not ended yet."""
        while pending:
            paste = PASTE.match(pending)
            escape = OTHER_ESCAPE.match(pending)
            if paste:
                self.on_paste(paste[1])
                pending = pending[paste.end() :]
            elif escape:
                self.on_key(escape[0])
                pending = pending[escape.end() :]
            elif pending.startswith("\x1b["):
                break
            else:
                self.on_key(pending[0])
                pending = pending[1:]
        return pending

    def run(self) -> None:
        saved = termios.tcgetattr(0)
        tty.setraw(0)
        sys.stdout.write("\x1b[?2004h\x1b[2J")
        self.hook("SessionStart", source="startup")
        try:
            signal.signal(signal.SIGWINCH, lambda *_: self.draw())
            decoder = codecs.getincrementaldecoder("utf-8")()
            pending = ""
            self.draw()
            while (data := os.read(0, 65536)) not in ENDS_OF_INPUT:
                pending = self.take(pending + decoder.decode(data))
                self.draw()
        finally:
            sys.stdout.write("\x1b[?2004l\x1b[H\x1b[J")
            termios.tcsetattr(0, termios.TCSADRAIN, saved)
