"""Finding the names of files, commits, branches and links in text, and the commands that test.

A name has no spaces and a narrow alphabet, so it cannot hold a sentence or break out of a list.
"""

import re
from collections.abc import Iterator
from enum import StrEnum

LONGEST_NAME = 160
LONGEST_COMMAND = 120
MOST_WORDS = 12  # in one part of a name. More would be prose.

TOKEN = re.compile(r"[\w@~+./:%#?=&\[\]-]{4,}")
FILE = re.compile(r"[\w@~+./\[\]-]*[\w\]]\.[A-Za-z][A-Za-z0-9]{0,7}")
LINK = re.compile(r"(https?://[\w.-]+(?::\d+)?(?:/[\w@~+./:%-]*)?)(?:[?#].*)?")
HASH = re.compile(r"(?=[a-f]*\d)(?=\d*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})")
BRANCH = re.compile(
    r"(?:\bgit (?:checkout -[bB]|switch(?: -[cC])?|push(?: -u| --set-upstream)? origin)"
    r"|^On branch|^Switched to (?:a new )?branch) '?(\w[\w./-]{0,99})(?![\w./-])",
    re.MULTILINE,
)
WORD_BREAK = re.compile(r"[_.+%-]+|(?<=[a-z])(?=[A-Z])")
# A long run of mixed letters and digits in a link may be all that guards it.
KEY_IN_A_LINK = re.compile(r"/(?=\w{0,80}[A-Z])(?=\w{0,80}[a-z])(?=\w{0,80}\d)[A-Za-z0-9]{20}")
STEP = re.compile(r"&&|\|\|?|[;\n]")
TESTS = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch) run |npx |bunx |bundle exec |python[\d.]* -m )?(?:[\w.-]*/)*"
    r"(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|(?:run.)?tests?\.\w+"
    r"|(?<=/)tests?"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|make|just|mise|task|mvnw?|gradlew?|dotnet|swift|mix|rake"
    r"|flutter|dart|zig|bazel|playwright|python[\d.]* manage\.py)(?: [\w@/=:.-]+){0,3}? (?:nex)?test[\w:-]*)"
    r"(?: |$)"
)
SOURCE_ENDINGS = """
    c cc cfg conf cpp cs css csv dart ex exs go h hpp html ini ipynb java js json jsx kt lock lua md
    mjs mod php proto py rb rs rst scss sh sql svelte swift tf toml ts tsx txt vue xml yaml yml zig
"""
ENDINGS = frozenset(SOURCE_ENDINGS.split())
NO_WORK = (".fleet/", ".git/", "node_modules/", "site-packages/", "__pycache__/")


class Sort(StrEnum):
    FILE = "file"
    COMMIT = "commit"
    BRANCH = "branch"
    LINK = "link"
    TEST = "test"


Name = tuple[Sort, str]


def names_in(text: str, folder: str, with_commits: bool) -> Iterator[Name]:
    """Only where git is spoken of does a run of hex digits stand for a commit."""
    for token in dict.fromkeys(TOKEN.findall(text)):
        if len(token) > 2 * LONGEST_NAME:
            continue
        if "://" in token:
            if link := as_link(token):
                yield Sort.LINK, link
        elif "." in token.rstrip(".") and ".." not in token.replace("../", ""):
            if path := as_file(token, folder):
                yield Sort.FILE, path
        elif with_commits:
            for part in token.strip("[]:.").split(".."):
                if HASH.fullmatch(part):
                    yield Sort.COMMIT, part


def as_link(token: str) -> str:
    """Without its query, where keys go. One with a user and a password is none."""
    found = LINK.fullmatch(token[max(0, token.find("http")) :].rstrip(".:]"))
    if not found or KEY_IN_A_LINK.search(found[1]) or not is_a_name(found[1]):
        return ""
    return found[1].rstrip("/")


def as_file(token: str, folder: str) -> str:
    """Out of a token such as `--config=a/b.toml`, `HEAD:a/b.py` or `a/b.py:12:`."""
    for part in token.rpartition("=")[2].split(":"):
        path = part.partition("#")[0].lstrip("@[").rstrip(".]")
        if FILE.fullmatch(path) and (path[0] == "/" or path.rpartition(".")[2] in ENDINGS):
            path = within(folder, path)
            return path if is_work(path) and is_a_name(path) else ""
    return ""


def within(folder: str, path: str) -> str:
    return (path.removeprefix(f"{folder}/") if folder else path).removeprefix("./")


def is_work(path: str) -> bool:
    return not any(part in path for part in NO_WORK)


def is_a_name(text: str) -> bool:
    if len(text) > LONGEST_NAME:
        return False
    return all(len(WORD_BREAK.findall(part)) < MOST_WORDS for part in text.split("/"))


def branches_in(text: str) -> Iterator[Name]:
    for name in BRANCH.findall(text):
        if name != "HEAD" and is_a_name(name):
            yield Sort.BRANCH, name


def tests_in(command: str) -> Iterator[Name]:
    """Each step that runs tests, without where its output went."""
    if "<<" in command:  # the lines that follow are a file's, or a message's
        command = command.partition("<<")[0]
    for step in STEP.split(command):
        step = step.partition(" 2>")[0].partition(" >")[0].strip()
        if len(step) <= LONGEST_COMMAND and step.isprintable() and TESTS.match(step):
            yield Sort.TEST, step
