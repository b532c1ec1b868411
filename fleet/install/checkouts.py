"""The worktrees of one repository. Some runtimes read the main checkout's settings in them all."""

from pathlib import Path

from fleet.repo import git


def main_checkout(project: Path) -> Path | None:
    """None outside git, and for a bare repository."""
    common = git.answer(project, "rev-parse", "--git-common-dir")
    folder = (project / common).resolve()
    if not common or folder.name != ".git":
        return None
    return folder.parent


def in_main_checkout(project: Path) -> Path:
    """The folder that stands in the main checkout where `project` stands in its own."""
    main = main_checkout(project)
    return main / path_from_top(project) if main else project


def in_other_checkouts(project: Path) -> list[Path]:
    listing = git.answer(project, "worktree", "list", "--porcelain").splitlines()
    tops = [line.removeprefix("worktree ") for line in listing if line.startswith("worktree ")]
    below = path_from_top(project)
    folders = [Path(top, below) for top in tops]
    return [each for each in folders if each.is_dir() and not each.samefile(project)]


def path_from_top(project: Path) -> str:
    return git.answer(project, "rev-parse", "--show-prefix")
