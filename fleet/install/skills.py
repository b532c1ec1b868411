"""Every skill that we install. Their texts are plain Python, which imports nothing of the service."""

from adepts.workpad import texts as adepts
from fleet.terminal.runtime import Skill
from handoffs.formats import skills as handoffs


def all_skills() -> list[Skill]:
    return [*handoffs.skills(), *adepts.skills()]
