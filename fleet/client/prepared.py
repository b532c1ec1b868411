"""The quick way out of a hook that has started Python.

Eight of them can start at once, so this imports nothing that Python has not loaded already.
"""

import os

from fleet.terminal import SHELLS
from fleet.terminal.lineage import Ancestor, key_of


def hand_over(words: list[str], lineage: list[Ancestor]) -> None:
    """Become `hook.sh`, if this runs under a bound agent and the script is there.

    It is given to `sh`, since its folder may let no program run.
    """
    home = words[0]
    script = f"{home}/hooks/fleet"
    speaker = ""
    for key, argv in lineage:
        program = "".join(argv[:1]).rpartition("/")[2].lstrip("-")
        if not speaker and program not in SHELLS:
            speaker = key
        if os.access(f"{home}/identities/{key}.json", os.F_OK):
            if os.access(script, os.R_OK):
                os.environ["FLEET_HOOK_KEYS"] = f"{key_of(os.getpid())} {speaker or key} {key}"
                os.execv("/bin/sh", ["sh", script, "hook", *words])
            return
