"""The version is the commit's time and id, as in 0.2.20270102084152+g1523062.

A shallow clone and an archive know those too, and neither knows a tag or a count of commits.
The build runs this file by itself, so it imports only the standard library.
"""

import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

SERIES = "0.2"
UNKNOWN = f"{SERIES}.0+unknown"
ARCHIVED = "$Format:%ct %H$"  # `git archive` fills it in; see .gitattributes


def current() -> str:
    """A checkout moves on with each `git pull`, while its installed metadata stays."""
    return of_source() or metadata.version("fleet-handoffs")


def of_source() -> str:
    """Nothing, if these files do not say which commit they are."""
    commit = ARCHIVED
    if ARCHIVED.startswith("$"):
        # By name, or git would look further up, and find a project that merely holds these files.
        git = ["git", "--git-dir", str(Path(__file__).parents[1] / ".git")]
        last = [*git, "log", "-1", "--no-show-signature", "--format=%ct %H"]
        try:
            commit = subprocess.check_output(last, text=True, stderr=subprocess.DEVNULL)
        except (OSError, subprocess.CalledProcessError):
            return ""
    seconds, sha = commit.split()
    return f"{SERIES}.{datetime.fromtimestamp(int(seconds), UTC):%Y%m%d%H%M%S}+g{sha[:7]}"
