"""`fleet doctor`: what this machine can check, and then what the server reports."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from fleet.client.http import Api
from fleet.client.output import Options, cell, show
from fleet.client.parser import command
from fleet.diagnosis import Check, Finding, Verdict, check
from fleet.errors import Problem

if TYPE_CHECKING:
    from fleet.terminal.runtime import Runtime

OLDEST_TMUX = (3, 2)
LABELS = {
    Verdict.OFF: "-",
    Verdict.OK: "ok",
    Verdict.HINT: "hint",
    Verdict.UNPROVEN: "?",
    Verdict.FAILED: "FAIL",
}
MARGIN = " " * 6


def check_tmux() -> Check:
    import shutil
    import subprocess

    installed = subprocess.getoutput("tmux -V") if shutil.which("tmux") else "No tmux"
    version = re.search(r"(\d+)\.(\d+)", installed)
    if version and (int(version[1]), int(version[2])) >= OLDEST_TMUX:
        return check("tmux")
    return check("tmux", f"{installed} is installed.", "Install tmux 3.2 or later.")


def check_runtimes() -> list[Check]:
    """Those on this shell's PATH. Some take seconds to say their version, so all are asked at once."""
    from concurrent.futures import ThreadPoolExecutor

    from fleet.terminal import runtimes, versions

    tested = [runtime for runtime in runtimes.every() if runtime.tested_version]
    with ThreadPoolExecutor() as pool:
        found = zip(tested, pool.map(versions.installed, tested), strict=True)
    return [check_version(runtime, version) for runtime, version in found if version is not None]


def check_version(runtime: "Runtime", version: str) -> Check:
    from fleet.terminal.versions import is_newer

    found = check(f"{runtime.label} {version}".strip())
    if not version:
        found["verdict"] = Verdict.HINT
        found["problem"] = f"`{runtime.program} --version` gave no version."
    elif is_newer(version, runtime.tested_version):
        found["verdict"] = Verdict.HINT
        found["problem"] = f"It is newer than {runtime.tested_version}, which we have tested."
        found["mend"] = "If sends are held as unknown, save the screen: `fleet agent report NAME`."
    return found


def check_mailbox() -> list[Check]:
    """Events pile up when no worker runs, and then no worker can say so."""
    from fleet.hooks import backlog, mailbox

    overdue = backlog.overdue_events(mailbox.file_names())
    mend = "Start or restart this machine's worker: `fleet up` or `fleet worker`. None is lost."
    return [check("mailbox", overdue, mend)] if overdue else []


def check_service() -> list[Check]:
    try:
        reported = Api().get("/doctor")["items"]
    except Problem as problem:
        return [check("server", problem.detail, "Run `fleet up`.")]
    return [check("server"), *reported]


def describe(item: Check) -> list[str]:
    headline = f"{LABELS[item['verdict']]:6}{item['subject']}"
    if item["problem"]:
        headline += f": {cell(item['problem'])}"
    if item["findings"]:
        return ["", headline, *(line for each in item["findings"] for line in rows_for(each))]
    if item["mend"]:
        return [headline, f"{MARGIN}-> {item['mend']}"]
    return [headline]


def rows_for(finding: Finding) -> list[str]:
    opening = f"{MARGIN}{finding['topic']:11}{LABELS[finding['verdict']]:6}"
    rows = [opening + cell(finding["evidence"])]
    if finding["mend"]:
        rows.append(f"{' ' * len(opening)}-> {finding['mend']}")
    return rows


def tally(checks: list[Check]) -> str:
    verdicts = Counter(item["verdict"] for item in checks)
    counts = {
        "failed": verdicts[Verdict.FAILED],
        "without evidence yet (?)": verdicts[Verdict.UNPROVEN],
        "ok": sum(item["ok"] for item in checks),
    }
    return ", ".join(f"{count} {words}" for words, count in counts.items() if count) + "."


@command("doctor")
def doctor(options: Options) -> int:
    """Check tmux, the CLIs, the server, workers and each agent, and say how to mend what is wrong.

    For an agent it shows whether hooks fire, context is read, gates hold and autopilot can act.
    It exits 1 if anything has failed. What has no evidence yet is marked ?, and is no failure.
    """
    checks = [check_tmux(), *check_runtimes(), *check_mailbox(), *check_service()]
    brief_ones_first = sorted(checks, key=lambda item: bool(item["findings"]))
    lines = [line for item in brief_ones_first for line in describe(item)]
    show(options, {"items": checks}, text="\n".join([*lines, "", tally(checks)]))
    return 1 if any(item["verdict"] == Verdict.FAILED for item in checks) else 0
