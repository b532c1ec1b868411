"""`fleet help`: the commands that the first screen leaves out."""

import shutil
import textwrap

from fleet.client import overview, parser
from fleet.client.output import Options
from fleet.client.parser import arg, command

INDENT = " " * 22


@command("help", arg("group", nargs="?", default="", choices=["", *overview.GROUPS, "all"]))
def help_on(options: Options) -> None:
    """List the commands of a group, or `all`."""
    if not options.group:
        print(overview.first_screen(), end="")
        return
    parser.build()
    every_day = overview.Group("Every day", " ".join(overview.EVERY_DAY))
    groups = overview.GROUPS
    chosen = [every_day, *groups.values()] if options.group == "all" else [groups[options.group]]
    print("\n\n".join(map(listing, chosen)))


def listing(group: overview.Group) -> str:
    width = min(shutil.get_terminal_size().columns, 110)
    lines = [f"{group.about}:"]
    for word in group.commands.split():
        for name, each in sorted(parser.COMMANDS.items()):
            if each.words[0] == word:
                entry = f"  {name} ".ljust(len(INDENT)) + each.help.partition("\n")[0]
                lines.append(textwrap.fill(entry, width, subsequent_indent=INDENT))
    return "\n".join(lines)
