"""Adding a task, and reading one."""

from pathlib import Path

from fleet.client.calling import call, report, repository_in
from fleet.client.commands import AGENT
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, field_lines, local_time, show
from fleet.client.parser import arg, command

FIELDS = ("state", "agent", "question", "summary", "check", "created_at", "snapshots", "transfers")


@command("task add")
def task_add(options: Options) -> None:
    """Queue a task: for one agent, or for any in a repository, by default the one that you are in."""
    from fleet.repo import git

    if (
        not options.agent
        and not options.repository
        and git.answer(Path.cwd(), "rev-parse", "--git-dir")
    ):
        options.repository = "."
    report(options, call(options, repository=repository_in(options.repository)))


@command("task show", arg("id", nargs="?", type=int, help="an agent's own by default"), AGENT)
def task_show(options: Options) -> None:
    """Show a task, with all that people said in it."""
    api = Api()
    task = api.get(f"/tasks/{options.id}") if options.id else api.get("/task", agent=options.agent)
    heading = [f"Task {task['id']}: {cell(task['title'])}", *field_lines(task, *FIELDS)]
    parts = ["\n  ".join(heading)]
    if task["earlier_words"]:
        parts += ["Still carried from other tasks:", *map(quoted, task["earlier_words"])]
    if task["words"]:
        parts += ["What people said in it, oldest first:", *map(quoted, task["words"])]
    show(options, task, text="\n\n".join(parts))


def quoted(word: Json) -> str:
    """Indented, so that nothing in it can pass for a heading or another quote."""
    about = word["about"] and f"to “{cell(word['about'])}”"
    label = [local_time(word["at"]), word["author"], word["occasion"], about]
    heading = f"#{word['number'] or 'next'} {', '.join(filter(None, label))}:"
    return "\n    ".join([heading, *word["text"].splitlines()])
