import io
import os
import sys


def main() -> int:
    if sys.argv[1:2] == ["hook"]:  # an agent is waiting, so not even argparse is loaded
        if len(sys.argv) == 6:
            from fleet.client.prepared import print_part

            print_part(sys.argv[2], sys.argv[5])
        from fleet.client.hook import run

        return run(sys.argv[2:])

    from fleet.client.output import show_problem
    from fleet.client.parser import parse
    from fleet.errors import Problem

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    options = parse(sys.argv[1:])
    try:
        return options.run(options) or 0
    except Problem as problem:
        show_problem(options, problem)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        show_problem(options, Problem("file-error", f"{error.filename or ''}: {error.strerror}"))
    except KeyboardInterrupt:
        return 130
    return 1
