"""`fleet doctor`: what this machine can check, and then what the server reports."""

import re
from collections import Counter
from collections.abc import Iterator

from fleet.client import progress
from fleet.client.http import Api
from fleet.client.output import Options, cell, show
from fleet.client.parser import command
from fleet.diagnosis import Check, Verdict, check
from fleet.errors import Problem

OLDEST_TMUX = (3, 2)
LABELS = {
    Verdict.OFF: "-",
    Verdict.OK: "ok",
    Verdict.HINT: "hint",
    Verdict.UNPROVEN: "?",
    Verdict.FAILED: "FAIL",
}
MARGIN = " " * 6
SAVE_THE_SCREEN = "If sends are held as unknown, save the screen: `fleet agent report NAME`."


def check_runtimes() -> list[Check]:
    """Those on this shell's PATH. Some take seconds to say their version, so all are asked at once."""
    from concurrent.futures import ThreadPoolExecutor

    from fleet.terminal import runtimes, versions

    tested = [runtime for runtime in runtimes.every() if runtime.tested_version]
    with ThreadPoolExecutor() as pool:
        installed = pool.map(versions.installed, tested)
    checks = []
    for runtime, version in zip(tested, installed, strict=True):
        if version is None:
            continue
        found = check(f"{runtime.label} {version}".strip())
        if not version:
            found["verdict"] = Verdict.HINT
            found["problem"] = f"`{runtime.program} --version` gave no version."
        elif versions.is_newer(version, runtime.tested_version):
            found["verdict"] = Verdict.HINT
            found["problem"] = f"It is newer than {runtime.tested_version}, which we have tested."
            found["mend"] = SAVE_THE_SCREEN
        checks.append(found)
    return checks


def every_check() -> Iterator[Check]:
    import shutil
    import subprocess

    from fleet.hooks import backlog, mailbox

    installed = subprocess.getoutput("tmux -V") if shutil.which("tmux") else "No tmux"
    version = re.search(r"(\d+)\.(\d+)", installed)
    if version and (int(version[1]), int(version[2])) >= OLDEST_TMUX:
        yield check("tmux")
    else:
        yield check("tmux", f"{installed} is installed.", "Install tmux 3.2 or later.")
    yield from check_runtimes()
    # Events pile up when no worker runs, and then no worker can say so.
    if overdue := backlog.overdue_events(mailbox.file_names()):
        mend = "Start or restart this machine's worker: `fleet up` or `fleet worker`. None is lost."
        yield check("mailbox", overdue, mend)
    try:
        yield from [check("server"), *Api().get("/doctor")["items"]]
    except Problem as problem:
        yield check("server", problem.detail, "Run `fleet up`.")


def describe(item: Check) -> Iterator[str]:
    if item["findings"]:
        yield ""
    problem = f": {cell(item['problem'])}" if item["problem"] else ""
    yield f"{LABELS[item['verdict']]:6}{item['subject']}{problem}"
    if item["mend"] and not item["findings"]:
        yield f"{MARGIN}-> {item['mend']}"
    for finding in item["findings"]:
        opening = f"{MARGIN}{finding['topic']:11}{LABELS[finding['verdict']]:6}"
        yield opening + cell(finding["evidence"])
        if finding["mend"]:
            yield f"{' ' * len(opening)}-> {finding['mend']}"


@command("doctor")
def doctor(options: Options) -> int:
    """Check tmux, the CLIs, the server, workers and each agent, and say how to fix what is wrong.

    For an agent it shows whether hooks fire, context is read, gates hold and autopilot can act.
    It exits 1 if anything has failed. What has no evidence yet is marked ?, and is no failure.
    """
    with progress.working("Checking"):
        checks = list(every_check())
    brief_ones_first = sorted(checks, key=lambda item: bool(item["findings"]))
    lines = [line for item in brief_ones_first for line in describe(item)]
    verdicts = Counter(item["verdict"] for item in checks)
    counts = {
        "failed": verdicts[Verdict.FAILED],
        "without evidence yet (?)": verdicts[Verdict.UNPROVEN],
        "ok": sum(item["ok"] for item in checks),
    }
    tally = ", ".join(f"{count} {words}" for words, count in counts.items() if count)
    show(options, {"items": checks}, text="\n".join([*lines, "", f"{tally}."]))
    return 1 if counts["failed"] else 0
