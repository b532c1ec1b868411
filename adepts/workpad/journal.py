"""The order of a journal. A name tells only the hour, so files and git tell the rest."""

import posixpath
import re
from collections import Counter
from datetime import datetime, timedelta

from adepts.workpad.domains import Domain, hour_of, start_of
from adepts.workpad.files import Pad
from fleet.repo import git

DAY = timedelta(days=1).total_seconds()  # enough for any writer's time zone


def newest_first(pad: Pad, domain: Domain) -> list[str]:
    """An entry whose name has no hour comes last."""
    per_hour = Counter(map(hour_of, domain.journal))
    crowded = [name for name in domain.journal if hour_of(name) and per_hour[hour_of(name)] > 1]
    committed = first_commits(pad, domain) if crowded else {}
    moments = {}
    for name in crowded:
        # A clone or an edit changes a file's time, but not that of its first commit.
        changed = pad.inside(domain.folder, name).stat().st_mtime
        moment = min(changed, committed.get(name, changed))
        is_only_a_copys_time = abs(moment - start_of(hour_of(name)).timestamp()) > DAY
        moments[name] = 0 if is_only_a_copys_time and "genesis" in name else moment

    def place(name: str) -> tuple[str, float, list[str]]:
        """`topic`, `topic-2` and `topic-10` stand in that order."""
        stem, _ = posixpath.splitext(posixpath.basename(name))
        words = [part.zfill(9) if part.isdecimal() else part for part in stem.split("-")]
        return hour_of(name), moments.get(name, 0), words

    return sorted(domain.journal, key=place, reverse=True)


def first_commits(pad: Pad, domain: Domain) -> dict[str, float]:
    """When each file of the domain was added, if the workpad is in a repository."""
    options = ("--diff-filter=A", "--no-renames", "--relative", "--name-only", "--format=/%at")
    log = git.answer(pad.inside(domain.folder), "log", "-z", *options, "--", ".")
    added = {}
    moment = 0.0
    for line in re.split(r"[\0\n]+", log):
        if line.startswith("/"):
            moment = float(line[1:])
        else:
            added[line] = moment
    return added


def last_active_at(pad: Pad, domain: Domain) -> str | None:
    """The start of the latest entry's hour, or its file's time if that lies within the hour."""
    if not domain.last_active:
        return None
    start = start_of(domain.last_active)
    latest = (name for name in domain.journal if hour_of(name) == domain.last_active)
    changes = ((pad.root / domain.folder / name).stat().st_mtime for name in latest)
    within_the_hour = [each for each in changes if 0 <= each - start.timestamp() < 3600]
    moment = max(within_the_hour, default=start.timestamp())
    return datetime.fromtimestamp(moment, start.tzinfo).isoformat(timespec="seconds")
