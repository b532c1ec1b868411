"""Adding a task, reading one, and finding the one behind a line."""

import sys
from pathlib import Path

from fleet.client.calling import call, report, repository_in
from fleet.client.commands import AGENT
from fleet.client.http import Api, Json
from fleet.client.output import Options, cell, field_lines, local_time, show
from fleet.client.parser import arg, command
from fleet.text import inert, one_line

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
    run, reasons = task["evidence"]["check"], task["evidence"]["reasons"]
    if run and run["result"] == "passed":
        heading.append(f"{run['detail']} See entry {run['entry']}.")
    if task["state"] != "queued":
        heading += map(cell, reasons)
    parts = ["\n  ".join(heading)]
    if task["earlier_words"]:
        parts += ["Still carried from other tasks:", *map(quoted, task["earlier_words"])]
    if task["words"]:
        parts += ["What people said in it, oldest first:", *map(quoted, task["words"])]
    show(options, task, text="\n\n".join(parts))


@command("task diff")
def task_diff(options: Options) -> None:
    """Print what a task has changed. What is left out is named on standard error."""
    diff = call(options)
    if options.json:
        show(options, diff)
        return
    text = inert(diff["diff"]) if sys.stdout.isatty() else diff["diff"]
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    notes = diff["notes"] + ["Secrets in it are masked."] * diff["is_masked"]
    for file in diff["files"]:
        notes += [f"Left out: {file['name']} ({file['left_out']})"] if file["left_out"] else []
        notes += [f"{file['name']}: {file['note']}"] if file["note"] else []
    for note in notes:
        print(one_line(note, 1000), file=sys.stderr)


@command("blame", arg("target", metavar="FILE:LINE", help="or a commit's hash"))
def blame(options: Options) -> None:
    """Say which agent wrote a line or made a commit, and what a person had asked."""
    from fleet.client.blaming import question_about

    question = question_about(options.target)
    api = Api()
    found = api.get("/blame", **{name: value for name, value in question.items() if value})
    if not found["agent"]:
        show(options, found, text=f"Not known. {found['detail']}")
        return
    task = f"task {found['task']}, " if found["task"] else ""
    lines = [
        f"{found['agent']}, {local_time(found['at'])}: {task}session {found['session']}, entry {found['entry']}",
        f"{api.url}{found['path']}",
    ]
    if found["asked"]:
        lines.append("\n    ".join(["A person had asked:", *found["asked"].splitlines()]))
    show(options, found, text="\n".join(lines))


def quoted(word: Json) -> str:
    """Indented, so that nothing in it can pass for a heading or another quote."""
    about = word["about"] and f"to “{cell(word['about'])}”"
    label = [local_time(word["at"]), word["author"], word["occasion"], about]
    heading = f"#{word['number'] or 'next'} {', '.join(filter(None, label))}:"
    return "\n    ".join([heading, *word["text"].splitlines()])
