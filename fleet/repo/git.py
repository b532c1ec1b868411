"""Git, with a time limit, without locks, and without the programs a repository can configure."""

import os
import re
import subprocess
from pathlib import Path

from fleet.home import host_name, write_file

SHA = re.compile(r"[0-9a-fA-F]{4,64}")


class ProbeFailed(Exception):
    """A probe gave no answer. Callers say "unverified", never "nothing changed"."""


def run(folder: Path, argv: list[str], stdin: str = "", timeout: float = 10) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            argv,
            cwd=folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            env=env | {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"},
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise ProbeFailed(f"{argv[0]}: {error}") from error
    if done.returncode:
        said = (done.stderr or done.stdout).strip().partition("\n")[0][:200]
        raise ProbeFailed(f"{argv[0]} exited with {done.returncode}: {said}")
    return done.stdout


def git(folder: Path, *words: str, stdin: str = "") -> str:
    quiet = ["-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]
    return run(folder, ["git", *quiet, *words], stdin)


def answer(folder: Path, *words: str) -> str:
    """The output of a command for which failure just means "no"."""
    try:
        return git(folder, *words).strip()
    except ProbeFailed:
        return ""


def paths(folder: Path, command: str, *words: str) -> list[str]:
    return git(folder, command, "-z", *words).split("\0")[:-1]


def root(folder: Path) -> Path:
    return Path(git(folder, "rev-parse", "--show-toplevel").rstrip("\n"))


def status(folder: Path, *pathspecs: str) -> tuple[str, str, list[str]]:
    """The branch, the tip (empty before the first commit) and the uncommitted files."""
    options = ("--porcelain=v2", "--branch", "--no-renames", "--untracked-files=all", "--")
    entries = paths(folder, "status", *options, *pathspecs)
    head = dict(entry[2:].split(" ", 1) for entry in entries if entry[0] == "#")
    columns = {"1": 8, "u": 10, "?": 1}
    dirty = [entry.split(" ", columns[entry[0]])[-1] for entry in entries if entry[0] in columns]
    tip = head["branch.oid"]
    return head["branch.head"], "" if tip == "(initial)" else tip, dirty


def log(folder: Path, *words: str, limit: int) -> list[str]:
    return git(folder, "log", f"-{limit}", "--format=%h %s", *words).splitlines()


def known_commits(folder: Path, shas: list[str]) -> list[str]:
    shas = [sha for sha in shas if SHA.fullmatch(sha)]
    if not shas:
        return []
    lines = git(
        folder, "cat-file", "--batch-check", stdin="".join(f"{s}^{{commit}}\n" for s in shas)
    )
    return [sha for sha, line in zip(shas, lines.splitlines(), strict=True) if " commit " in line]


def same_remote(address: str) -> str:
    """One spelling for the ssh and https addresses of a remote, without credentials."""
    match = re.fullmatch(
        r"(?:[\w+]+://)?(?:[^/]*@)?([^:/]+)(?::\d+(?=/))?[:/]+(.+)", address.strip()
    )
    if not match:
        return address.strip().rstrip("/")
    return f"{match[1].lower()}/{match[2].rstrip('/').removesuffix('.git')}"


def repository(folder: Path) -> str:
    """What all clones and worktrees of a repository share: its origin, else its place."""
    origin = answer(folder, "config", "--get", "remote.origin.url")
    if origin and not origin.startswith(("/", ".")):
        return same_remote(origin)
    common = answer(folder, "rev-parse", "--git-common-dir")
    place = (folder / (origin or common)).resolve()
    return f"{host_name()}:{place.parent if place.name == '.git' else place}"


def is_tracked(folder: Path, name: str) -> bool:
    return bool(answer(folder, "ls-files", "--", name))


def exclude(folder: Path, label: str, names: list[str]) -> None:
    """Keep exactly these files out of `git status`, in a labelled block of info/exclude."""
    if not (found := answer(folder, "rev-parse", "--git-path", "info/exclude")):
        return
    path, prefix = folder / found, answer(folder, "rev-parse", "--show-prefix")
    # Worktrees share this file, so each has its own block.
    start, end = f"# fleet {label} {folder.resolve()}\n", "# end fleet\n"
    old = path.read_text(errors="surrogateescape") if path.exists() else ""
    text = re.sub(f"{re.escape(start)}.*?{end}", "", old, flags=re.DOTALL)
    if names:
        text += "\n" * (text[-1:] not in ("", "\n"))
        text += start + "".join(f"/{prefix}{name}\n" for name in names) + end
    if text != old:
        write_file(path, text.encode(errors="surrogateescape"), 0o644)
