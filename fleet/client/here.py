"""Which agent a person means by naming none: the one of this pane, or else of this folder.

That decides whom a command is about. Who it speaks as is for `identity` alone.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fleet.client import identity
from fleet.client.http import Api, Json
from fleet.errors import Problem
from fleet.home import host_name
from fleet.terminal import surroundings

ANSWER_SECONDS = 10


def has_this_pane(agent: Json) -> bool:
    own = surroundings.own_socket()
    is_this_server = bool(own and agent["socket"]) and same_socket(agent["socket"], own)
    is_ours = is_this_server and agent["state"] != "gone" and agent["host"] == host_name()
    return is_ours and agent["pane"] == os.environ.get("TMUX_PANE")


def same_socket(first: str, second: str) -> bool:
    return Path(first).resolve() == Path(second).resolve()


def in_this_folder(agents: list[Json]) -> list[Json]:
    """Those of the nearest worktree, since one may lie inside another."""
    local = [each for each in agents if each["worktree"] and each["host"] == host_name()]
    with suppress(FileNotFoundError):  # this folder has been removed
        for folder in (Path.cwd(), *Path.cwd().parents):
            if found := [each for each in local if Path(each["worktree"]).resolve() == folder]:
                return found
    return []


def agent_name(other_words: Iterable[str]) -> str:
    """Nothing, unless exactly one is meant. If a word names an agent, something else is missing."""
    agents = []
    with suppress(Problem, OSError):
        agents = (
            list(Api(timeout=ANSWER_SECONDS).every("/agents")) if identity.is_a_person() else []
        )
    if {each["name"] for each in agents} & set(other_words):
        return ""
    names = [each["name"] for each in [*filter(has_this_pane, agents)] or in_this_folder(agents)]
    if len(names) > 1:
        print(f"fleet: Several agents work here: {', '.join(names)}. Name one.", file=sys.stderr)
    if len(names) != 1:
        return ""
    print(f"fleet: For {names[0]}, which works here.", file=sys.stderr)
    return str(names[0])
