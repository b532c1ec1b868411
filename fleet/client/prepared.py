"""The quick ways out of a hook that has started Python.

Eight of them can start at once, so this imports nothing that Python has not loaded already.
"""

import os
import sys

from fleet.terminal.lineage import ancestors, own_key

SHELLS = ("sh", "ash", "dash", "bash", "zsh", "ksh", "fish", "tcsh", "nu")


def hand_over(words: list[str]) -> None:
    """Become `hook.sh`, if this runs under a bound agent and the script is there."""
    home = words[0]
    script = f"{home}/hooks/fleet"
    speaker = ""
    for key, argv in ancestors():
        program = "".join(argv[:1]).rpartition("/")[2].lstrip("-")
        if not speaker and program not in SHELLS:
            speaker = key
        if os.access(f"{home}/identities/{key}.json", os.F_OK):
            if os.access(script, os.X_OK):
                os.environ["FLEET_HOOK_KEYS"] = f"{own_key()} {speaker or key} {key}"
                os.execv(script, [script, "hook", *words])
            return


def print_part(home: str, part: str) -> None:
    """Print what the worker prepared for this runtime's process and exit, if there is any."""
    for key, _ in ancestors():
        try:
            with open(f"{home}/briefings/{key}.{part}", "rb") as file:
                output = file.read()
        except OSError:
            continue
        sys.stdin.buffer.read()
        sys.stdout.buffer.write(output)
        sys.stdout.flush()
        os._exit(0)
