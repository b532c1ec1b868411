"""Transcripts that a runtime has compressed. Readers seek, so they are given an unpacked copy."""

import sys
import tempfile
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import IO

from fleet.errors import Problem

SUFFIX = ".zst"
MOST_BYTES = 2 * 1024**3  # unpacked
READ_AT_ONCE = 1024 * 1024


def plain(path: Path) -> Path:
    """The file itself, or a private copy that lasts while it is among the last few asked for."""
    if path.suffix != SUFFIX:
        return path
    status = path.stat()
    return Path(unpacked(path, status.st_size, status.st_mtime_ns).name)


def forget() -> None:
    """Delete the copies."""
    unpacked.cache_clear()


@lru_cache(maxsize=4)
def unpacked(path: Path, *_version: int) -> IO[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    with ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.NamedTemporaryFile(suffix=".jsonl"))
        try:
            with zstd.open(path) as packed:
                while content := packed.read(READ_AT_ONCE):
                    copy.write(content)
                    if copy.tell() > MOST_BYTES:
                        raise Problem("not-a-transcript", f"{path} unpacks to more than 2 GB.")
        except (zstd.ZstdError, EOFError) as error:
            raise Problem("not-a-transcript", f"{path} cannot be unpacked: {error}") from error
        copy.flush()
        on_failure.pop_all()
    return copy
