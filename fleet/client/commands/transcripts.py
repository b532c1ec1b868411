import json
import textwrap
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fleet.client.commands.snapshots import PURGE_OPTIONS, run_purge
from fleet.client.http import Api, Json
from fleet.client.output import local_time, shortened, show, show_effect, show_table
from fleet.client.parser import Options, agent_arg, arg, command
from fleet.text import inert
from handoffs.formats.figures import rounded

WHOSE = agent_arg("--agent", default="", metavar="NAME", help="only this agent's")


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


@command("transcripts search", arg("words", nargs="+", help='put a phrase in "quotes"'), WHOSE)
def search(options: Options) -> None:
    """List the entries that hold these words, newest first."""
    found = Api().get("/transcripts", q=" ".join(options.words), agent=options.agent)["items"]
    if not options.json:
        found = [entry | {"text": shortened(entry["text"])} for entry in found]
    show_table(options, found, "id", "at", "agent", "kind", "text", empty="Nothing matches.")


@command(
    "transcripts purge",
    arg("id", type=int, help="of an entry, as `fleet transcripts search` shows it"),
    *PURGE_OPTIONS,
)
def purge(options: Options) -> int:
    """Erase an entry that holds a secret, or cut only the secret out."""
    return run_purge(options, f"/transcripts/{options.id}/purge", f"Entry {options.id}")


@command("transcripts on", WHOSE)
def turn_on(options: Options) -> None:
    """Keep transcripts from now on, as is the default."""
    turn(options, on=True)


@command("transcripts off", WHOSE)
def turn_off(options: Options) -> None:
    """Keep nothing that is said from now on. What was kept before stays."""
    turn(options, on=False)


@command("transcripts status", WHOSE)
def status(options: Options) -> None:
    """Say whether transcripts are kept. An agent's are off while the fleet's are."""
    show_keeping(options, Api().get("/transcripts/keeping", agent=options.agent))


def turn(options: Options, on: bool) -> None:
    api = Api()
    before = api.get("/transcripts/keeping", agent=options.agent)
    keeping = api.post("/transcripts/keeping", {"on": on, "agent": options.agent})
    if options.agent and not api.get("/transcripts/keeping")["on"]:
        later = f"Once they are on, they will be {on_or_off(on)} for {options.agent}."
        show(options, keeping, text=f"Transcripts are still off for the whole fleet. {later}")
    else:
        show_effect(options, keeping, keeping != before, state_of(keeping))


def show_keeping(options: Options, keeping: Json) -> None:
    show(options, keeping, text=state_of(keeping))


def state_of(keeping: Json) -> str:
    return f"Transcripts are {on_or_off(keeping['on'])} for {keeping['agent'] or 'the fleet'}."


def on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"
