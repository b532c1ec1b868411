"""Linked git worktrees, and the settings that lie in them."""

import json

from tests.support.documents import git


def linked_worktree(main, name):
    folder = main.with_name(name)
    git(main, "worktree", "add", "--detach", str(folder))
    return folder


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path
