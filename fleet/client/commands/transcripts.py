import json
import textwrap
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fleet.client.commands.snapshots import REASON, SECRET, purge_request
from fleet.client.http import Api, Json
from fleet.client.output import safe, show, show_table
from fleet.client.parser import Options, arg, command

WHOSE = arg("--agent", default="", metavar="NAME", help="only this agent's")


@command("transcript", arg("file", type=Path))
def transcript(options: Options) -> None:
    """Print a runtime's transcript, with its subagents and its tokens. Needs no server."""
    from fleet.client.transcript_files import Conversation, recognise
    from fleet.terminal.transcripts.files import not_a_transcript

    source = recognise(options.file.absolute())
    if not source:
        raise not_a_transcript(options.file)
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
        print(f"{entry['at'][:19]}Z {entry['kind']}{whose}")
        print(textwrap.indent(safe(entry["text"]), "    "))
    tokens = ", ".join(f"{name} {count:,}" for name, count in totals["tokens"].items())
    print(f"runtime: {totals['runtime']}\ntokens: {tokens}\nskipped: {totals['skipped']}")


@command("transcripts search", arg("words", nargs="+", help='put a phrase in "quotes"'), WHOSE)
def search(options: Options) -> None:
    """List the entries that hold these words, newest first."""
    found = Api().get("/transcripts", q=" ".join(options.words), agent=options.agent)["items"]
    if not options.json:
        found = [entry | {"text": entry["text"][:100]} for entry in found]
    show_table(options, found, "id", "at", "agent", "kind", "text", empty="Nothing matches.")


@command(
    "transcripts purge",
    arg("id", type=int, help="of an entry, as `fleet transcripts search` shows it"),
    REASON,
    SECRET,
)
def purge(options: Options) -> None:
    """Erase an entry that holds a secret. The runtime's own file keeps it."""
    purged = Api().post(f"/transcripts/{options.id}/purge", purge_request(options))
    show(options, purged, text=f"Entry {options.id} is purged. {purged['detail']}")


@command("transcripts on", WHOSE)
def turn_on(options: Options) -> None:
    """Keep transcripts from now on, as is the default."""
    show_keeping(options, Api().post("/transcripts/keeping", {"on": True, "agent": options.agent}))


@command("transcripts off", WHOSE)
def turn_off(options: Options) -> None:
    """Keep nothing that is said from now on. What was kept before stays."""
    show_keeping(options, Api().post("/transcripts/keeping", {"on": False, "agent": options.agent}))


@command("transcripts status", WHOSE)
def status(options: Options) -> None:
    """Say whether transcripts are kept. An agent's are off while the fleet's are."""
    show_keeping(options, Api().get("/transcripts/keeping", agent=options.agent))


def show_keeping(options: Options, keeping: Json) -> None:
    state = "on" if keeping["on"] else "off"
    show(options, keeping, text=f"Transcripts are {state} for {keeping['agent'] or 'the fleet'}.")
