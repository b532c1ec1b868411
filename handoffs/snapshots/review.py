"""Keeping track of which sessions a person has read."""

from fleet.access import Caller
from fleet.models import Session


def mark_reviewed(caller: Caller, session: Session, reviewed: bool) -> None:
    session.change(reviewed_by=caller.name if reviewed else "")
