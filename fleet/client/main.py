import io
import os
import sys

EXIT_OUTCOME_UNKNOWN = 6
EXIT_INTERRUPTED = 130


def main() -> int:
    words = sys.argv[1:]
    if words[:1] == ["hook"]:  # an agent is waiting, so not even argparse is loaded
        return hook(words[1:])

    from fleet.client.output import show
    from fleet.client.parser import dispatch, parse
    from fleet.errors import Problem
    from fleet.text import inert

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    options = parse(words)
    try:
        return dispatch(options) or 0
    except Problem as refusal:
        problem = refusal
    except BrokenPipeError:  # the reader has gone, and Python would complain of it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        cause = error.strerror or str(error)
        problem = Problem("file-error", f"{error.filename}: {cause}" if error.filename else cause)
    except KeyboardInterrupt as interrupt:
        for note in getattr(interrupt, "__notes__", []):
            print(f"fleet: {note}", file=sys.stderr)
        return EXIT_INTERRUPTED

    if options.json:
        show(options, problem.as_json())
    print(f"fleet: {inert(problem.detail)} ({problem.code})", file=sys.stderr)
    return EXIT_OUTCOME_UNKNOWN if problem.code == "outcome-unknown" else 1


def hook(words: list[str]) -> int:
    """Each way out is tried before the next one's imports are paid for."""
    from fleet.client.prepared import hand_over
    from fleet.terminal.lineage import ancestors

    if len(words) >= 3 and not {"FLEET_HOOK_UNANSWERED", "FLEET_HOOK_HOSTED"} & os.environ.keys():
        hand_over(words, ancestors())

    from fleet.client.hook import run

    return run(words)
