"""What belongs to an agent rather than to a session: directives, gates, notes, to-dos and values."""

from fleet.models import PurgedSecret
from handoffs.limits import checked


def verbatim(text: str) -> str:
    """Checked, and kept word for word. Only a secret that has been purged is cut."""
    return PurgedSecret.masker().without_purged(checked(text))
