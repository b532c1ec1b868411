import json
import textwrap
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
        if options.json:  # an entry at a time, since all of them may not fit in memory
            totals = {"runtime": source.runtime, "tokens": tokens, "skipped": conversation.skipped}
            print(json.dumps(totals).removesuffix("}") + ', "entries": [', end="")
            for number, entry in enumerate(conversation.entries()):
                print(",\n" if number else "\n", json.dumps(entry), sep="", end="")
            print("\n]}")
            return
        for entry in conversation.entries():
            whose = " (subagent)" if entry["subagent"] else ""
            print(f"{local_time(entry['at'])} {entry['kind']}{whose}")
            print(textwrap.indent(inert(entry["text"]), "    "))
        counts = ", ".join(f"{name} {rounded(count)}" for name, count in tokens.items())
        if not conversation.replies:
            counts = "unknown, since the file records none"
        print(f"runtime: {source.runtime}\ntokens: {counts}\nskipped: {conversation.skipped}")


@command(
    "replay",
    arg("path", type=Path, complete="file", help="a transcript, or a folder of them"),
    arg("--show", type=int, metavar="N", help="print the briefing of this compaction, from 1"),
)
def replay(options: Options) -> None:
    """Show what past compactions lost, and what a briefing would have carried. Needs no server."""
    from fleet.client import replay

    history = replay.read(options.path)
    found = history.as_json()
    if options.show is None:
        show(options, found, text="" if options.json else replay.overview(history))
    else:
        text = replay.whole(history, options.show)
        show(options, found | {"ends": [found["ends"][options.show - 1]]}, text=text)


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
