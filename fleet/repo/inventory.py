"""Every file that a probe watches, in a form small enough to keep with each snapshot."""

import base64
import json
import zlib
from typing import NamedTuple

from fleet.repo.fingerprints import shorten


class Inventory(NamedTuple):
    dirty: list[str]
    files: dict[str, str]  # the fingerprints of the dirty and the cited files

    def pack(self) -> str:
        """About ten bytes for a file. Names and fingerprints compress best when kept apart."""
        dirty = set(self.dirty)
        cited = [name for name in self.files if name not in dirty]
        short = {name: shorten(fingerprint) for name, fingerprint in self.files.items()}
        columns = [self.dirty, cited, [short.get(name) for name in self.dirty + cited]]
        return base64.b64encode(zlib.compress(json.dumps(columns).encode())).decode()

    @classmethod
    def unpack(cls, packed: str) -> "Inventory":
        dirty, cited, fingerprints = json.loads(zlib.decompress(base64.b64decode(packed)))
        rows = zip(dirty + cited, fingerprints, strict=True)
        return cls(dirty, {name: found for name, found in rows if found is not None})
