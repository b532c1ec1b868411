"""Finding the names of files, commits, branches and links in text, and the commands that test.

A name has few words and a narrow alphabet, so it cannot hold a passage or break out of a list.
"""

import re
from collections.abc import Iterator
from enum import StrEnum

LONGEST_NAME = 200
LONGEST_COMMAND = 120
MOST_WORDS = 14  # in one part of a name
HASH_LENGTH = 12

LETTERS = r"\w@~+.:%#?=&\[\]-"
START = rf"(?<![*$}}/{LETTERS}])"  # after a star or a variable comes only the end of a name
TOKEN = re.compile(rf"{START}[\w\[@~-]*+[./:=][/{LETTERS}]++")
WITH_A_SLASH = re.compile(rf"{START}[{LETTERS}]*+/[/{LETTERS}]++")
FILE = re.compile(r"[\w@~+./\[\]-]*[\w\]]\.[A-Za-z][A-Za-z0-9]{0,7}")
LINK = re.compile(r"(https?://[\w.-]+(?::\d+)?(?:/[\w@~+./:%-]*)?)(?:[?#].*)?")
HASH = re.compile(r"(?<![\w/-])(?:[0-9a-f]{7,12}|[0-9a-f]{40})(?![\w/-])")
BRANCH = re.compile(
    r"(?:\bgit (?:checkout -[bB]|switch(?: -[cC])?|push(?: -u| --set-upstream)? origin)"
    r"|^On branch|^Switched to (?:a new )?branch) '?(\w[\w./-]{0,99})(?![\w./-])",
    re.MULTILINE,
)
WORD_BREAK = re.compile(r"[ _.+%:@~-]+|(?<=[a-z])(?=[A-Z])")
# A long run of mixed letters and digits in a link may be all that guards it.
KEY_IN_A_LINK = re.compile(r"(?=\w{0,80}[A-Z])(?=\w{0,80}[a-z])(?=\w{0,80}\d)[A-Za-z0-9]{20}")
STEP = re.compile(r"""(?:"[^"]*+"|'[^']*+'|[^|;&\n"']++)+""")
TESTS = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch) run |npx |bunx |bundle exec )?(?>(?:[\w.-]*+/)*)"
    r"(?:(?:python[\d.]* -m )?(?:pytest|unittest)|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats"
    r"|(?<=/)(?:run.)?tests?(?:\.sh)?"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|make|just|mise|task|mvnw?|gradlew?|dotnet|swift|mix|rake"
    r"|flutter|dart|zig|bazel|playwright|python[\d.]* manage\.py)(?: [\w@/=:.-]+){0,3}? (?:nex)?test[\w:-]*)"
    r"(?: |$)"
)
SOURCE_ENDINGS = """
    astro c cc cfg cjs clj cmake conf cpp cs csproj css csv dart erb erl ex exs go gradle graphql h
    hpp hs html ini ipynb java jl jpg js json jsonl jsx kt kts lock log lua md mdx mjs ml mod nix pdf php
    png prisma proto ps1 py pyi rb rs rst scala scss sh sol sql surql svelte svg swift tex tf toml ts tsx
    txt vue xml yaml yml zig
"""
ENDINGS = frozenset(SOURCE_ENDINGS.split())
NO_WORK = re.compile(r"(?:^|/)(?:\.fleet|__pycache__|\.\.\.)/")


class Sort(StrEnum):
    FILE = "file"
    COMMIT = "commit"
    BRANCH = "branch"
    LINK = "link"
    TEST = "test"


Name = tuple[Sort, str]


def files_and_links_in(text: str, folder: str, tokens: re.Pattern[str] = TOKEN) -> list[Name]:
    found: dict[Name, None] = {}
    if "\n+++ b/" in text:  # a diff's own folders
        text = text.replace(" a/", " ").replace(" b/", " ")
    if folder and not TOKEN.fullmatch(folder):  # a space in it would cut each path in two
        text = text.replace(f"{folder}/", "")
    for token in dict.fromkeys(tokens.findall(dotted_words(text, tokens is WITH_A_SLASH))):
        if "." not in token or len(token) > 2 * LONGEST_NAME:
            continue
        if "://" in token:
            if link := as_link(token):
                found[Sort.LINK, link] = None
        elif path := as_file(token, folder):
            found[Sort.FILE, path] = None
    return list(found)


def dotted_words(text: str, with_a_slash: bool) -> str:
    """Only these can hold a name, and a pattern takes long over the rest."""
    sign = "/" if with_a_slash else "."
    lines = " ".join([line for line in text.split("\n") if sign in line and "." in line])
    return " ".join([word for word in lines.split() if sign in word and "." in word])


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
        if (path.rpartition(".")[2] in ENDINGS or path.startswith("/")) and FILE.fullmatch(path):
            return as_path(path, folder)
    return ""


def as_path(path: str, folder: str) -> str:
    """From the agent's folder, if it lies there. The files that we ask for are no work."""
    path = (path.removeprefix(f"{folder}/") if folder else path).removeprefix("./")
    return path if is_a_name(path) and not NO_WORK.search(path) else ""


def is_a_name(text: str) -> bool:
    if len(text) > LONGEST_NAME or "`" in text or not text.isprintable():
        return False
    long_parts = (part for part in text.split("/") if len(part) > 2 * MOST_WORDS)
    return all(len(WORD_BREAK.findall(part)) < MOST_WORDS for part in long_parts)


def commits_in(text: str) -> list[Name]:
    """For a text in which git is spoken of. Elsewhere, hex digits may be anything."""
    mixed = (each for each in HASH.findall(text) if not each.isdigit() and not each.isalpha())
    return [(Sort.COMMIT, each[:HASH_LENGTH]) for each in dict.fromkeys(mixed)]


def branches_in(text: str) -> list[Name]:
    found = BRANCH.findall(text)
    return [(Sort.BRANCH, name) for name in found if name != "HEAD" and is_a_name(name)]


def steps_of(command: str) -> Iterator[str]:
    """Without where their output went, or the lines of a file or a message that follow them."""
    for step in STEP.findall(command.partition("<<")[0]):
        yield step.partition(" 2>")[0].partition(" >")[0].strip()


def tests_in(command: str) -> list[Name]:
    short = (step for step in steps_of(command) if len(step) <= LONGEST_COMMAND)
    plain = (step for step in short if step.isprintable() and "`" not in step)
    return [(Sort.TEST, step) for step in plain if TESTS.match(step)]
