"""Git, with a time limit, and without locks, the network or a repository's own monitors."""

import os
import re
import subprocess
from pathlib import Path

from fleet.home import host_name, write_file
from fleet.text import on_disk, spelled

SHA = re.compile(r"[0-9a-fA-F]{4,64}")
REMOTE = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[^:/]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")
# How many words precede the path in each kind of entry: changed, unmerged and untracked
WORDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
# A partial clone would otherwise ask its remote for each object that it lacks.
PROBE_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}


class ProbeFailed(Exception):
    """A probe gave no answer. Callers say "unverified", never "nothing changed"."""


def output_of(
    folder: Path, argv: list[str], stdin: str = "", timeout: float = 10, **environment: str
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            argv,
            cwd=folder,
            input=stdin.encode(),
            capture_output=True,
            timeout=timeout,
            env=inherited | PROBE_ENVIRONMENT | environment,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise ProbeFailed(spelled(f"{argv[0]}: {error}")) from error
    if done.returncode:
        said = as_text(done.stderr or done.stdout)
        first_line = said.strip().partition("\n")[0][:200]
        raise ProbeFailed(spelled(f"{argv[0]} exited with {done.returncode}: {first_line}"))
    return done.stdout


def as_text(output: bytes) -> str:
    return output.decode(errors="backslashreplace")


def run(folder: Path, argv: list[str], stdin: str = "", timeout: float = 10) -> str:
    return as_text(output_of(folder, argv, stdin, timeout))


def git(folder: Path, *words: str, stdin: str = "") -> str:
    quiet = ["-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]
    # Allowing no protocol also stops a git that is too old to know GIT_NO_LAZY_FETCH.
    return as_text(output_of(folder, ["git", *quiet, *words], stdin, GIT_ALLOW_PROTOCOL=""))


def answer(folder: Path, *words: str) -> str:
    """The output of a command for which failure just means "no"."""
    try:
        return git(folder, *words).strip()
    except ProbeFailed:
        return ""


def paths(folder: Path, command: str, *words: str) -> list[str]:
    return git(folder, command, "-z", *words).split("\0")[:-1]


def root(folder: Path) -> Path:
    return Path(on_disk(git(folder, "rev-parse", "--show-toplevel").rstrip("\n")))


def status(folder: Path, *pathspecs: str) -> tuple[str, str, list[str]]:
    """The branch, the tip (empty before the first commit) and the uncommitted files."""
    options = ("--porcelain=v2", "--branch", "--no-renames", "--untracked-files=all", "--")
    headers = {}
    dirty = []
    for entry in paths(folder, "status", *options, *pathspecs):
        kind = entry[0]
        if kind == "#":
            _, name, value = entry.split(" ", 2)
            headers[name] = value
        elif kind in WORDS_BEFORE_PATH:
            dirty.append(entry.split(" ", WORDS_BEFORE_PATH[kind])[-1])
    tip = headers["branch.oid"].removeprefix("(initial)")
    return headers["branch.head"], tip, dirty


def log(folder: Path, *words: str, limit: int) -> list[str]:
    return paths(folder, "log", f"-{limit}", "--format=%h %s", *words)


def known_commits(folder: Path, shas: list[str]) -> list[str]:
    shas = [sha for sha in shas if SHA.fullmatch(sha)]
    if not shas:
        return []
    questions = "".join(f"{sha}^{{commit}}\n" for sha in shas)
    answers = git(folder, "cat-file", "--batch-check", stdin=questions).splitlines()
    return [sha for sha, line in zip(shas, answers, strict=True) if " commit " in line]


def same_remote(address: str) -> str:
    """One spelling for the ssh and https addresses of a remote, without credentials."""
    address = address.strip()
    remote = REMOTE.fullmatch(address)
    if not remote:
        return address.rstrip("/")
    path = remote["path"].rstrip("/").removesuffix(".git")
    return f"{remote['host'].lower()}/{path}"


def repository(folder: Path) -> str:
    """What all clones and worktrees of a repository share: its origin, else its place."""
    origin = answer(folder, "config", "--get", "remote.origin.url")
    if origin and not origin.startswith(("/", ".")):
        return same_remote(origin)
    common = answer(folder, "rev-parse", "--git-common-dir")
    place = (folder / on_disk(origin or common)).resolve()
    if place.name == ".git":
        place = place.parent
    return spelled(f"{host_name()}:{place}")


def is_tracked(folder: Path, name: str) -> bool:
    return bool(answer(folder, "ls-files", "--", name))


def exclude(folder: Path, label: str, names: list[str]) -> None:
    """Keep exactly these files out of `git status`, in a labelled block of info/exclude."""
    place = answer(folder, "rev-parse", "--git-path", "info/exclude")
    if not place:
        return
    path = folder / on_disk(place)
    old = path.read_text(errors="surrogateescape") if path.exists() else ""

    # Worktrees share this file, so each has its own block.
    start = f"# fleet {label} {folder.resolve()}\n"
    end = "# end fleet\n"
    text = re.sub(f"{re.escape(start)}.*?{end}", "", old, flags=re.DOTALL)
    if names:
        if text and not text.endswith("\n"):
            text += "\n"
        prefix = on_disk(answer(folder, "rev-parse", "--show-prefix"))
        # Escaped, since a folder may be named `[locale]`
        patterns = [re.sub(r"[][*?\\]", r"\\\g<0>", f"/{prefix}{name}") for name in names]
        text += start + "".join(each.replace("\n", "?") + "\n" for each in patterns) + end
    if text != old:
        write_file(path, text.encode(errors="surrogateescape"), 0o644)
