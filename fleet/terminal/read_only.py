"""Which shell commands surely change nothing, so that a snapshot from before them still holds.

One that is not known here is taken for work. This is no permission: nothing is allowed by it.
"""

import re

from fleet.terminal.shell import Command

# fmt: off
# No argument makes these write.
PROGRAMS = frozenset({
    "[", "basename", "cat", "cd", "cmp", "cut", "df", "diff", "dirname", "du", "echo", "egrep",
    "fgrep", "grep", "head", "jq", "ls", "md5sum", "nl", "printf", "pwd", "readlink", "realpath",
    "sha256sum", "stat", "tail", "test", "tr", "true", "wc", "which", "whoami",
})
GIT_QUERIES = frozenset({
    "blame", "cat-file", "check-ignore", "cherry", "describe", "diff", "diff-tree", "for-each-ref",
    "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "shortlog", "show",
    "show-ref", "status",
})
FLEET_QUERIES = frozenset({
    "adepts drift", "adepts pack", "adepts show", "adepts who", "agent list", "agent show",
    "handoff list", "roster", "search", "snapshot show", "spool list", "status",
})
# fmt: on
# These write or run something with the right argument. Each pattern is for all of its arguments.
ONLY_WITH = {
    "date": re.compile(r"(?:(?:-u|--utc|-R|-I\w*|--iso-8601\S*)(?: |$))*(?:\+%\S*)?"),
    "sed": re.compile(r"-n \d+(?:,\d+)?p(?: [^-\s]\S*)*"),
    "sort": re.compile(r"(?:-[hnru]+(?: |$))*"),
    "uniq": re.compile(r"(?:-c)?"),
}
NEVER_WITH = {
    "find": ("-delete", "-exec", "-ok", "-fprint", "-fls"),
    "rg": ("--pre", "--hostname-bin"),
}
GIT_OPTIONS = re.compile(r"(?:(?:-C \S+|--no-pager|-P|--no-optional-locks) )*")
GIT_LISTING = re.compile(
    r"branch(?: (?:-[arv]+|--(?:all|remotes|verbose|list|show-current)))*"
    r"|branch(?: -[arv]+)? --(?:list|contains|merged|no-merged)(?: [^-\s]\S*)?"
    r"|remote(?: -v| get-url \S+)?|stash (?:list|show)(?: .*)?|worktree list|tag(?: -l| --list)?"
    r"|reflog(?: -\d+| -n \d+)?|config --get \S+"
)


def only_reads(command: Command) -> bool:
    """For one simple command of a shell line."""
    if not command.words or set(command.writes) - {"/dev/null"}:
        return False
    program, arguments = command.program, command.arguments
    if program == "fleet":
        return any(" ".join(arguments[:length]) in FLEET_QUERIES for length in (1, 2))
    if command.words[0] not in (program, f"/bin/{program}", f"/usr/bin/{program}"):
        return False  # `scripts/test` is not `test`
    if program in PROGRAMS:
        return True
    if any("$" in word for word in arguments):  # a variable may hold any option
        return False
    if program in ONLY_WITH:
        return bool(ONLY_WITH[program].fullmatch(as_line(arguments)))
    if program in NEVER_WITH:
        return not any(word.startswith(NEVER_WITH[program]) for word in arguments)
    return program == "git" and is_git_query(arguments)


def as_line(arguments: list[str]) -> str:
    """For a pattern, which must not take one argument for several."""
    return " ".join(word.replace(" ", "_") for word in arguments)


def is_git_query(arguments: list[str]) -> bool:
    if any(word.startswith(("--ou", "--ext")) for word in arguments):  # --output, --ext-diff
        return False
    line = GIT_OPTIONS.sub("", as_line(arguments), count=1)
    return line.partition(" ")[0] in GIT_QUERIES or bool(GIT_LISTING.fullmatch(line))
