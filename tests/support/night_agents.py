"""Real CLIs for a night. Those of one runtime share a worktree and a folder of conversations."""

import itertools
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pytest

from fleet.terminal.tmux import Tmux, TmuxError
from tests.support import need, until
from tests.support.documents import repository
from tests.support.night_model import Model
from tests.support.panes import Real
from tests.support.service import kill_with_descendants
from tests.support.worktrees import linked_worktree

# As a person answers Codex's dialog. The command that the service is given does not have it.
SKIP_THE_UPDATE = ("-c", "check_for_update_on_startup=false")


@dataclass(frozen=True)
class Part:
    name: str
    runtime: str
    task: str
    instructions: tuple[str, ...] = ()

    @property
    def words(self):
        return (self.task, *self.instructions)


CAST = (
    Part(
        "cart",
        "claude",
        "Make the cart round every total to whole cents.",
        ("Never rename the column «prix_ttc».", "Add no dependency to the cart."),
    ),
    Part(
        "refunds",
        "claude",
        "Let a customer refund one line of an order.",
        ("A refund is never more than 100% of its line.", "Leave ledger/2019/ as it is."),
    ),
    Part(
        "shipping",
        "codex",
        "Work out shipping by weight, and call it 運賃 on the page.",
        ("Keep weights in grams, as integers.", 'Do not ship to a "PO Box".'),
    ),
    Part(
        "search",
        "codex",
        "Have the search forgive one wrong letter.",
        ("The index must fit in 64 MB.", "Log no customer's query."),
    ),
)


class NightAgent(Real):
    """Started in a shell, as a person starts one. The service does not know it yet."""

    def __init__(self, service, part, worktree, socket, config=None):
        need("tmux", "apt-get install tmux")
        if not os.environ.get("LOOPBACK_ONLY"):
            pytest.skip("real CLIs run only under tests/lab/loopback-only: use scripts/test")
        self.service = service
        self.part = part
        self.name = part.name
        self.runtime = part.runtime
        self.worktree = worktree
        self.socket = socket
        self.config = config or service.folder / f"{part.name}-config"
        self.model = Model()
        self.steps = itertools.count(1)
        self.seen_processes = []
        service.sockets.add(socket)

    def start(self, hooks):
        if hooks:
            self.service.fleet("install", self.runtime, "--project", self.worktree)
        options = ["--config-dir", self.config, *(f"--arg={flag}" for flag in self.flags())]
        if self.runtime == "claude":
            options.append("--subscriber")
        else:
            options += ["--outdated", *(f"--arg={flag}" for flag in SKIP_THE_UPDATE)]
        options += [f"--env={name}={value}" for name, value in self.variables().items()]
        self.lab = self.start_lab(self.runtime, hooks, "100x40", *options)
        self.pane = self.lab["pane"]

    def variables(self):
        """It tries a failed request once more, where it would go on trying for minutes."""
        if self.runtime != "claude":
            return {}
        return {"ANTHROPIC_BASE_URL": self.model.url, "CLAUDE_CODE_MAX_RETRIES": "1"}

    def flags(self):
        if self.runtime != "codex":
            return []
        settings = [f'base_url="{self.model.url}/v1"', "request_max_retries=1"]
        settings.append("stream_max_retries=0")
        return [word for each in settings for word in ("-c", f"model_providers.mock.{each}")]

    def join(self):
        """Tell the service of it, and how it is started."""
        body = {"name": self.name, "runtime": self.runtime, "worktree": str(self.worktree)}
        self.token = self.service.api.post("/agents", body)["token"]
        self.bind()
        self.allow_restart()

    def launch_settings(self, lab=None, runtime=""):
        settings = super().launch_settings(lab, runtime)
        return settings | {"argv": [*settings["argv"], *self.flags()]}

    def close(self):
        for process in self.seen_processes:
            if process.is_running():
                kill_with_descendants(process.pid)
        self.model.close()

    # Prompts

    def prompt(self, words):
        """Type a prompt like no other of the night. Returns the model's call for it."""
        text = f"Step {next(self.steps)} of {self.name}: {words}"
        mark = len(self.model.calls)
        self.type(text)
        return self.await_call(mark, lambda call: text in call.prompt)

    def await_call(self, mark, is_awaited, seconds=60):
        def first():
            return next(filter(is_awaited, self.model.calls[mark:]), None)

        return until(first, seconds, self.screen)

    def give_its_words(self):
        for words in self.part.words:
            mark = len(self.model.calls)
            self.type(words)
            self.await_call(mark, lambda call: call.is_work)

    def tool_call(self):
        """Words that make the model call a tool that needs no permission."""
        if self.runtime == "claude":
            return f'TOOL Read {{"file_path": "{self.worktree}/cart.py"}}'
        return 'TOOL exec_command {"cmd": "true"}'

    def open_a_dialog(self):
        self.prompt(f"RUN touch {self.proof_of_an_answer}")
        self.shows("dialog")

    @property
    def proof_of_an_answer(self):
        return self.worktree / f"approved-for-{self.name}"

    # Its process

    def state(self):
        with suppress(TmuxError, KeyError):
            return self.reading().state
        return "gone"

    def is_counting_down(self):
        with suppress(TmuxError, KeyError):
            return self.reading().limit_notice == "countdown"
        return False

    def screen(self):
        with suppress(AssertionError):
            return super().screen()
        return "(no pane)"

    def process(self):
        """The CLI itself, and not its launcher. None if it has ended."""
        with suppress(TmuxError, KeyError, psutil.Error):
            first = psutil.Process(Tmux(str(self.socket)).look([self.pane])[self.pane].pid)
            for each in [first, *first.children(recursive=True)]:
                if each.name() == self.runtime and each.status() != psutil.STATUS_ZOMBIE:
                    return each
        return None

    def type_to_quit(self, command):
        process = self.process()
        self.shows("ready")
        self.paste(command)
        self.shows("draft")
        self.keys("Enter")
        until(lambda: not process.is_running() or not self.process(), 60, self.screen)

    def forget_pane(self):
        """The next tmux server will give its id to another agent."""
        self.pane = "%99999"

    def kill_tmux(self):
        """The server alone. What its panes ran is left to its fate."""
        server = psutil.Process(int(self.tmux("display", "-p", "#{pid}")))
        self.seen_processes += server.children(recursive=True)
        server.kill()

    def start_by_hand(self, in_its_conversation):
        """What a person does for an agent that has no service."""
        settings = self.launch_settings()
        program, *flags = settings["argv"]
        resume = {"claude": "--resume", "codex": "resume"}[self.runtime]
        argv = [program, resume, self.conversation()] if in_its_conversation else [program]
        if self.runtime == "codex":
            flags += ["--no-daemon", *SKIP_THE_UPDATE]
        variables = [f"{name}={value}" for name, value in settings["env"].items()]
        command = shlex.join(["env", *variables, *argv, *flags])
        where = ["-x", 100, "-y", 40, "-c", self.worktree]
        self.pane = self.tmux("new-session", "-d", "-P", "-F", "#{pane_id}", *where, command)
        self.shows("ready")
        if self.runtime == "codex":  # it paints its composer before it takes input
            until(self.has_set_its_title, 60, self.screen)

    def has_set_its_title(self):
        is_set = "#{?#{==:#{pane_title},#{host}},,set}"
        return self.tmux("display", "-p", "-t", self.pane, is_set)

    def conversation(self):
        """The id of the latest that holds a prompt of its own."""
        search = ["grep", "-rlF", "--include=*-*.jsonl", f" of {self.name}: ", self.config]
        files = subprocess.run(search, capture_output=True, text=True).stdout.splitlines()
        return max(files, key=os.path.getmtime).removesuffix(".jsonl")[-36:]


def four_agents(service):
    """In one tmux server, and two worktrees of one repository."""
    main = repository(service.folder / "shop")
    worktrees = {"claude": main, "codex": linked_worktree(main, "shop-review")}
    socket = service.folder / "night.sock"
    return [
        NightAgent(service, part, worktrees[part.runtime], socket, service.folder / part.runtime)
        for part in CAST
    ]


def each_at_once(action, things, *more):
    with ThreadPoolExecutor(len(things)) as pool:
        return list(pool.map(action, things, *more))
