import io
import os
import sys

EXIT_OUTCOME_UNKNOWN = 6
EXIT_INTERRUPTED = 130


def main() -> int:
    if sys.argv[1:2] == ["hook"]:  # an agent is waiting, so not even argparse is loaded
        return hook(sys.argv[2:])

    return run_command(sys.argv[1:])


def run_command(words: list[str]) -> int:
    from fleet.client.output import show_problem
    from fleet.client.parser import parse
    from fleet.errors import Problem

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    options = parse(words)
    try:
        return options.run(options) or 0
    except Problem as problem:
        show_problem(options, problem)
        if problem.code == "outcome-unknown":  # the client's word, or the server's
            return EXIT_OUTCOME_UNKNOWN
    except BrokenPipeError:  # the reader has gone, and Python would complain of it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        show_problem(options, Problem("file-error", describe(error)))
    except KeyboardInterrupt as interrupt:
        for note in getattr(interrupt, "__notes__", []):
            print(f"fleet: {note}", file=sys.stderr)
        return EXIT_INTERRUPTED
    return 1


def describe(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def hook(words: list[str]) -> int:
    """Each way out is tried before the next one's imports are paid for."""
    from fleet.client.prepared import hand_over
    from fleet.terminal.lineage import ancestors

    if len(words) >= 3 and not {"FLEET_HOOK_UNANSWERED", "FLEET_HOOK_HOSTED"} & os.environ.keys():
        hand_over(words, ancestors())

    from fleet.client.hook import run

    return run(words)
