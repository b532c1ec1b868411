"""`fleet blame`. git is read here, since the server never runs it."""

from pathlib import Path

from fleet.client import progress
from fleet.client.http import Json
from fleet.errors import Problem
from fleet.repo import git, origins
from fleet.terminal.transcripts.masking import fit_text

LONGEST_LINE = 300


def question_about(target: str) -> Json:
    """The inputs of `GET /blame`. Lines are masked, as they are in transcripts."""
    file, _, number = target.rpartition(":")
    if not file and git.SHA.fullmatch(target):
        return {"commit": target}
    if not file or not number.isdecimal() or len(number) > 9:
        raise Problem("bad-request", "Give FILE:LINE, such as cart.py:12, or a commit's hash.")
    with progress.working("Asking git"):
        place = origins.place_of(Path(file).expanduser(), int(number))
    return {
        "repository": place.repository,
        "top": place.top,
        "file": place.names[0],
        "former_file": place.names[-1],
        "line": shortened([place.line]),
        "above": shortened(place.before),
        "below": shortened(place.after),
        "is_repeated": place.is_repeated,
        "committed_at": place.committed_at and place.committed_at.isoformat(),
    }


def shortened(texts: list[str]) -> str:
    return "\n".join("".join(fit_text(text).split("\r")).strip()[:LONGEST_LINE] for text in texts)
