"""Some runtimes record only where an approved plan lies, so its words are read from there."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from fleet.terminal.transcripts.stores import LONGEST_LINE
from fleet.terminal.transcripts.values import as_text

WRITTEN_WITHIN = timedelta(seconds=2)


def approved_plan(path: Path, approved_at: datetime) -> str:
    """Nothing if the file is gone, or has changed since: nobody approved what it holds now.

    The path comes from a transcript, so it must not lead to any other kind of file.
    """
    is_a_plan = path.name == "approved-plan.md" or path.match("plans/*.md")
    with suppress(OSError, ValueError):
        if is_a_plan and path.is_absolute() and path.is_file() and not path.is_symlink():
            status = path.stat()
            is_unchanged = status.st_mtime <= (approved_at + WRITTEN_WITHIN).timestamp()
            if is_unchanged and status.st_size < LONGEST_LINE:
                return as_text(path.read_text(encoding="utf-8", errors="replace"))
    return ""
