"""Git, with a time limit, and without locks, the network or a repository's own programs."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleet.home import host_name, write_file
from fleet.text import on_disk, spelled

SHA = re.compile(r"[0-9a-fA-F]{4,64}")
REMOTE = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[^:/]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")
# How many words precede the path in each kind of entry: changed, unmerged and untracked
WORDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
# A partial clone would otherwise ask its remote for each object that it lacks.
PROBE_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
RUNS_NOTHING = (
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "log.showSignature=false"),
)


class ProbeFailed(Exception):
    """A probe gave no answer. Callers say "unverified", never "nothing changed"."""


def output_of(
    folder: Path,
    argv: list[str],
    stdin: str | bytes = "",
    timeout: float = 10,
    environment: Mapping[str, str] = {},
    fine: tuple[int, ...] = (0,),  # the statuses that are no failure
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            argv,
            cwd=folder,
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=timeout,
            env={**inherited, **PROBE_ENVIRONMENT, **environment},
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise ProbeFailed(spelled(f"{argv[0]}: {error}")) from error
    if done.returncode not in fine:
        said = as_text(done.stderr or done.stdout)
        first_line = said.strip().partition("\n")[0][:200]
        raise ProbeFailed(spelled(f"{argv[0]} exited with {done.returncode}: {first_line}"))
    return done.stdout


def as_text(output: bytes) -> str:
    return output.decode(errors="backslashreplace")


def run(folder: Path, argv: list[str]) -> str:
    return as_text(output_of(folder, argv))


def git_bytes(
    folder: Path,
    *words: str,
    stdin: str | bytes = "",
    timeout: float = 10,
    environment: Mapping[str, str] = {},
) -> bytes:
    # Allowing no protocol also stops a git that is too old to know GIT_NO_LAZY_FETCH.
    offline = {"GIT_ALLOW_PROTOCOL": "", **environment}
    return output_of(folder, ["git", *RUNS_NOTHING, *words], stdin, timeout, offline)


def git(
    folder: Path,
    *words: str,
    stdin: str | bytes = "",
    timeout: float = 10,
    environment: Mapping[str, str] = {},
) -> str:
    return as_text(git_bytes(folder, *words, stdin=stdin, timeout=timeout, environment=environment))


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


def settings(folder: Path) -> dict[str, str]:
    """The repository's own, with the files that they include. The user's are left out."""
    fields = paths(folder, "config", "--list", "--show-scope")
    entries = zip(fields[::2], fields[1::2], strict=True)
    own = (entry.partition("\n") for scope, entry in entries if scope in ("local", "worktree"))
    return {key: value for key, _, value in own}


def filters(top: Path) -> set[str]:
    """Those that the repository's own settings define. Its file mostly shows that there are none."""
    with suppress(OSError):
        text = (top / ".git/config").read_bytes().lower()
        may_have_some = any(word in text for word in (b"filter", b"include", b"worktreeconfig"))
        if not may_have_some and not (top / ".git/commondir").exists():
            return set()
    return {key.rpartition(".")[0] for key in settings(top) if key.startswith("filter.")}


def switching_off(unrun: set[str]) -> dict[str, str]:
    """The variables under which git runs none of these filters."""
    keys = [f"{name}.{key}" for name in unrun for key in ("clean", "process", "required")]
    variables = {"GIT_CONFIG_COUNT": str(len(keys))}
    for number, key in enumerate(keys):
        variables[f"GIT_CONFIG_KEY_{number}"] = on_disk(key)
        variables[f"GIT_CONFIG_VALUE_{number}"] = ""
    return variables


class Status(NamedTuple):
    branch: str
    tip: str  # empty before the first commit
    dirty: list[str]  # the uncommitted files, of which the untracked come last
    untracked: int
    upstream: str
    ahead: int | None  # of its upstream
    has_filters: bool  # we run none, so a file that was only touched may be listed as dirty


def status(top: Path, *pathspecs: str) -> Status:
    """git would run the repository's filters on each touched file, and a submodule's on its."""
    unrun = filters(top)
    options = ("-z", "--porcelain=v2", "--branch", "--no-renames", "--untracked-files=all")
    words = ("status", *options, "--ignore-submodules=dirty", "--", *pathspecs)
    headers = {}
    changed: list[str] = []
    untracked: list[str] = []
    for entry in git(top, *words, environment=switching_off(unrun)).split("\0")[:-1]:
        kind = entry[0]
        if kind == "#":
            _, name, value = entry.split(" ", 2)
            headers[name] = value
        elif kind in WORDS_BEFORE_PATH:
            path = entry.split(" ", WORDS_BEFORE_PATH[kind])[-1]
            (untracked if kind == "?" else changed).append(path)
    for name in submodules(top, pathspecs):
        if name not in changed and status(top / on_disk(name)).dirty:
            changed.append(name)
    ahead = headers.get("branch.ab", "").partition(" ")[0]
    return Status(
        branch=headers["branch.head"],
        tip=headers["branch.oid"].removeprefix("(initial)"),
        dirty=changed + untracked,
        untracked=len(untracked),
        upstream=headers.get("branch.upstream", ""),
        ahead=int(ahead) if ahead[1:].isdigit() else None,
        has_filters=bool(unrun),
    )


def submodules(top: Path, pathspecs: tuple[str, ...]) -> list[str]:
    """Those that are checked out."""
    if not (top / ".gitmodules").exists():
        return []
    entries = paths(top, "ls-files", "--stage", "--", *pathspecs)
    names = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
    folders = {name: top / on_disk(name) for name in names}
    return [
        name
        for name, folder in folders.items()
        if (folder / ".git").exists()
        and not folder.is_symlink()
        and root(folder) == folder.resolve()
    ]


def log(folder: Path, *words: str, limit: int) -> list[str]:
    return paths(folder, "log", f"-{limit}", "--format=%h %s", *words)


def whole_ids(folder: Path, shas: list[str]) -> dict[str, str]:
    """Of those that name a commit."""
    shas = [sha for sha in dict.fromkeys(shas) if SHA.fullmatch(sha)]
    if not shas:
        return {}
    questions = "".join(f"{sha}^{{commit}}\n" for sha in shas)
    answers = git(folder, "cat-file", "--batch-check", stdin=questions).splitlines()
    pairs = zip(shas, answers, strict=True)
    return {sha: line.partition(" ")[0] for sha, line in pairs if " commit " in line}


def known_commits(folder: Path, shas: list[str]) -> list[str]:
    known = whole_ids(folder, shas)
    return [sha for sha in shas if sha in known]


def is_ancestor(folder: Path, earlier: str, later: str) -> bool:
    return not git(folder, "rev-list", "-1", earlier, f"^{later}", "--")


def own_file(folder: Path, name: str) -> Path:
    """Where git keeps it for this worktree, which may be in the main checkout."""
    return folder / on_disk(git(folder, "rev-parse", "--git-path", name).rstrip("\n"))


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


def drop_exclusions_of_lost_folders(folder: Path) -> None:
    """Those that `exclude` made for a worktree of this repository that has since been removed."""
    path = folder / on_disk(answer(folder, "rev-parse", "--git-path", "info/exclude"))
    if not path.is_file():
        return
    old = path.read_text(errors="surrogateescape")
    block = re.compile(r"^# fleet (?!private )\S+ (/.*)\n(?s:.*?)# end fleet\n", re.MULTILINE)
    text = block.sub(lambda found: found[0] if Path(found[1]).is_dir() else "", old)
    if text != old:
        write_file(path, text.encode(errors="surrogateescape"), 0o644)
