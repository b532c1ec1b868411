import json
import textwrap
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fleet.client.calling import call, report
from fleet.client.http import Api, Json
from fleet.client.output import Options, local_time, show
from fleet.client.parser import arg, command, prints
from fleet.text import inert
from handoffs.formats.figures import rounded


@command("transcript", arg("file", type=Path, complete="file"))
def transcript(options: Options) -> None:
    """Print a runtime's transcript, with its subagents and its tokens. Needs no server."""
    from fleet.client.transcript_files import Conversation, only_source_in

    source = only_source_in(options.file.absolute())
    with closing(Conversation(source)) as conversation:
        tokens = vars(conversation.tokens)
        totals = {"runtime": source.runtime, "tokens": tokens, "skipped": conversation.skipped}
        if options.json:
            print_as_json(totals, conversation.entries())
        else:
            print_as_text(totals, conversation.entries())


def print_as_json(totals: Json, entries: Iterable[Json]) -> None:
    """An entry at a time, since all of them may not fit in memory."""
    print(json.dumps(totals).removesuffix("}") + ', "entries": [', end="")
    separator = "\n"
    for entry in entries:
        print(separator + json.dumps(entry), end="")
        separator = ",\n"
    print("\n]}")


def print_as_text(totals: Json, entries: Iterable[Json]) -> None:
    for entry in entries:
        whose = " (subagent)" if entry["subagent"] else ""
        print(f"{local_time(entry['at'])} {entry['kind']}{whose}")
        print(textwrap.indent(inert(entry["text"]), "    "))
    tokens = ", ".join(f"{name} {rounded(count)}" for name, count in totals["tokens"].items())
    print(f"runtime: {totals['runtime']}\ntokens: {tokens}\nskipped: {totals['skipped']}")


@command("transcripts on")
@command("transcripts off")
def turn(options: Options) -> None:
    keeping = call(options)
    if options.agent and not Api().get("/transcripts/keeping")["on"]:
        later = f"Once they are on, they will be {options.operation.name.split()[1]} for {options.agent}."
        show(options, keeping, text=f"Transcripts are still off for the whole fleet. {later}")
    else:
        report(options, keeping, state_of(keeping))


@prints("transcripts status")
def state_of(keeping: Json) -> str:
    return (
        f"Transcripts are {'on' if keeping['on'] else 'off'} for {keeping['agent'] or 'the fleet'}."
    )
