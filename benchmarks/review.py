"""Opening a task's page in Chromium: a diff of 5,000 lines, beside one of 20."""

import statistics
from pathlib import Path

from benchmarks import compare, timed
from tests.support import ROOT, until
from tests.support.browser import DESK, chromium, sign_in
from tests.support.panes import Fake
from tests.support.service import Service

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
SHAPES = {"20 lines": (1, 20), "one file": (1, 5000), "50 files": (50, 100)}


def finished_task(service: Service, agent: Fake, files: int, lines: int) -> int:
    """It adds lines of this project's own Python."""
    sources = sorted(Path(ROOT, "handoffs/cycle").glob("*.py"))
    code = "".join(path.read_text() for path in sources).splitlines(keepends=True) * 3
    task = service.api.post("/tasks", {"text": "Write it.", "agent": agent.name})["id"]
    until(lambda: f"Task {task} is yours" in str(agent.submitted()))
    for number in range(files):
        part = code[number * lines : (number + 1) * lines]
        (agent.worktree / f"part_{task}_{number}.py").write_text("".join(part))
    agent.api.post("/task/done", {})
    return task


def measure() -> None:
    with Service() as service, chromium() as browser:
        agent = Fake(service, hooks=True)
        tasks = {name: finished_task(service, agent, *shape) for name, shape in SHAPES.items()}
        page = browser.new_page(viewport=DESK)
        sign_in(page, service.fleet("login"))

        def opened(task: int) -> float:
            page.goto("about:blank")
            return timed(
                lambda: (page.goto(f"{service.url}/tasks/{task}/"), page.evaluate(PAINTED))
            )

        rounds = [{name: opened(task) for name, task in tasks.items()} for _ in range(12)][1:]
        small, *large = (statistics.median(each[name] for each in rounds) for name in tasks)
        for name, time in zip(list(tasks)[1:], large, strict=True):
            compare(f"5,000 lines in {name}", time, small, "at most 3")


if __name__ == "__main__":
    measure()
