"""`fleet doctor`: what this machine can check, and then what the server reports."""

import re
from typing import TypedDict

from fleet.client.http import Api
from fleet.client.output import show
from fleet.client.parser import Options, command
from fleet.errors import Problem

OLDEST_TMUX = (3, 2)


class Check(TypedDict):
    subject: str
    ok: bool
    problem: str
    mend: str


def passed(subject: str) -> Check:
    return Check(subject=subject, ok=True, problem="", mend="")


def failed(subject: str, problem: str, mend: str) -> Check:
    return Check(subject=subject, ok=False, problem=problem, mend=mend)


def check_tmux() -> Check:
    import shutil
    import subprocess

    installed = subprocess.getoutput("tmux -V") if shutil.which("tmux") else "No tmux"
    version = re.search(r"(\d+)\.(\d+)", installed)
    if version and (int(version[1]), int(version[2])) >= OLDEST_TMUX:
        return passed("tmux")
    return failed("tmux", f"{installed} is installed.", "Install tmux 3.2 or later.")


def check_service() -> list[Check]:
    try:
        reported = Api().get("/doctor")["items"]
    except Problem as problem:
        return [failed("server", problem.detail, "Run `fleet up`.")]
    return [passed("server"), *reported]


def describe(check: Check) -> str:
    if check["ok"]:
        return f"ok    {check['subject']}"
    return f"FAIL  {check['subject']}: {check['problem']}\n      {check['mend']}"


@command("doctor")
def doctor(options: Options) -> int:
    """Check tmux, the server, workers, hooks and bindings, and say how to mend each."""
    checks = [check_tmux(), *check_service()]
    show(options, {"items": checks}, text="\n".join(map(describe, checks)))
    return 0 if all(check["ok"] for check in checks) else 1
