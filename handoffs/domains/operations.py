from contextlib import suppress
from typing import Annotated

from ninja import Field, Schema

from adepts import workpads
from fleet.access import Caller
from fleet.errors import Problem
from fleet.web.api import PEOPLE
from fleet.web.declaring import operation
from handoffs.domains import suggestions
from handoffs.domains.suggestions import Suggestion


class SuggestionOut(Schema):
    slug: str
    summary: str
    covers: list[str]
    edits: int
    sessions: int


class SuggestionsOut(Schema):
    items: list[SuggestionOut]


@operation("GET /domain-suggestions", PEOPLE, SuggestionsOut)
def suggest_domains(
    caller: Caller, repository: Annotated[str, Field(max_length=1000), "As its agents have it"] = ""
) -> dict[str, list[Suggestion]]:
    """Where the agents of a repository have edited most, and no domain covers the code."""
    covers: dict[str, list[str]] = {}
    for workpad in workpads.visible_to(caller).filter(repository=repository):
        with suppress(Problem):
            roster = workpads.read(workpad, "roster")["items"]
            covers |= {each["slug"]: each["covers"] for each in roster}
    return {"items": suggestions.for_repository(repository, covers)}
