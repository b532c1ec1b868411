"""OpenCode keeps every conversation in one SQLite file. We name one as `opencode.db/ID`.

Its rows change in place. So each message counts as a line, which comes again when it has changed,
and an offset is the time of a change. A line has the shape that `opencode export` gives it.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from fleet.errors import Problem
from fleet.terminal.transcripts.stores import (
    FileStore,
    Glance,
    TranscriptLine,
    TranscriptLines,
    not_a_transcript,
)
from fleet.terminal.transcripts.values import parsed

SQLITE_MARK = b"SQLite format 3\0"
IN_ONE_MILLISECOND = 1000  # messages that an offset can tell apart
# A prompt's own row changes again after its answer, with nothing that we read.
CHANGED = """
    SELECT id, max(time_created, coalesce(
        (SELECT max(time_updated) FROM part WHERE message_id = message.id), 0
    ), CASE WHEN data LIKE '%"role":"user"%' THEN 0 ELSE time_updated END) AS changed
    FROM message WHERE session_id = ? AND changed >= ? ORDER BY changed, id
"""


class Conversation(TranscriptLines):
    def __init__(self, database: sqlite3.Connection, id: str) -> None:
        self.database = database
        self.id = id

    def starting_at(self, offset: int) -> Iterator[TranscriptLine]:
        if offset == 0:
            query = "SELECT parent_id, directory, time_created FROM session WHERE id = ?"
            for parent, folder, created in self.database.execute(query, (self.id,)):
                time = {"created": created}
                info = {"id": self.id, "parentID": parent, "directory": folder, "time": time}
                yield TranscriptLine({"info": info, "messages": []}, end=1, size=0)
        changes = self.database.execute(CHANGED, (self.id, offset // IN_ONE_MILLISECOND))
        for changed, messages in groupby(changes.fetchall(), key=itemgetter(1)):
            for end, (id, _) in enumerate(messages, changed * IN_ONE_MILLISECOND + 1):
                if end > offset:
                    yield self.message(id, end)

    def seal_at(self, offset: int) -> str:
        return ""  # a conversation's id is never used again

    def message(self, id: str, end: int) -> TranscriptLine:
        rows = self.database.execute("SELECT id, data FROM message WHERE id = ?", (id,)).fetchall()
        rows += self.database.execute(
            "SELECT id, data FROM part WHERE message_id = ? ORDER BY id", (id,)
        )
        records = [(row_id, parsed(str(data))) for row_id, data in rows]
        info, *parts = [record and record | {"id": row_id} for row_id, record in records]
        record = {"info": info, "parts": parts} if info else None
        return TranscriptLine(record, end, sum(len(data) for _, data in rows))


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """All that is read through it is of one moment."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise not_a_transcript(path) from error


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_MARK)) == SQLITE_MARK


class DatabaseStore(FileStore):
    """Any other path is a file that `opencode export` wrote."""

    @contextmanager
    def open(self, path: Path) -> Iterator[TranscriptLines]:
        if is_database(path.parent):
            with connected(path.parent) as database:
                yield Conversation(database, path.name)
        else:
            with super().open(path) as lines:
                yield lines

    def transcripts_in(self, path: Path) -> list[Path]:
        if is_database(path.parent):
            return [path]
        if not is_database(path):
            return super().transcripts_in(path)
        with suppress(Problem), connected(path) as database:
            return [
                path / id for (id,) in database.execute("SELECT id FROM session ORDER BY id DESC")
            ]
        return []

    def glance_at(self, path: str) -> Glance:
        database = path.rpartition("/")[0]
        return super().glance_at(database) + super().glance_at(f"{database}-wal")

    def size(self, path: Path) -> int:
        if not is_database(path.parent):
            return super().size(path)
        query = "SELECT total(length(data)) FROM part WHERE session_id = ?"
        with connected(path.parent) as database:
            return int(database.execute(query, (path.name,)).fetchone()[0])

    def has_grown(self, path: Path, offset: int) -> bool:
        with self.open(path) as lines:
            return any(lines.starting_at(offset))
