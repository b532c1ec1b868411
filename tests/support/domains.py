"""A repository with two verified domains, one inside the other, and linked worktrees of it."""

from adepts.workpad import writing
from adepts.workpad.files import Pad
from tests.support.documents import commit, git, repository

COVERS = {"billing": "src/billing/", "tax": "src/billing/tax.py"}


def shop_with_domains(folder):
    main = repository(folder)
    for name in ("src/billing/pay.py", "src/billing/tax.py", "src/search/index.py"):
        commit(main, name)
    pad = Pad(main / "docs/workpad", main)
    for slug, covers in COVERS.items():
        writing.found(pad, slug, "", f"All about {slug}.", [covers], [])
        writing.verify(pad, slug)
    git(main, "add", ".")
    git(main, "commit", "-m", "Found the domains")
    return main


def on_a_branch(main, branch):
    folder = main.with_name(f"{main.name}-{branch}")
    git(main, "worktree", "add", "-b", branch, str(folder))
    return folder
