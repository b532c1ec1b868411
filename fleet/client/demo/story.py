"""The invented work of the demo's agents."""

from typing import NamedTuple

from handoffs.formats.compose import compose
from handoffs.formats.structures import STANDARD

PROGRESS = (
    "A first design for {} is written down. No code depends on it yet.",
    "The model and the migration for {} are merged. The pages are still to do.",
    "The pages for {} work, and the tests pass. Rounding is wrong for split payments.",
    "Rounding in {} is mended and in review. Only the changelog entry is left.",
)

LIMIT_SECONDS = 20
LIMIT = f"You have reached your usage limit. Try again in {LIMIT_SECONDS} seconds"


class Task(NamedTuple):
    prompt: str
    file: str
    commit: str
    answer: str


TASKS = {
    "refunds": Task(
        "Please add the changelog entry.",
        "CHANGELOG.md",
        "Add refunds to the changelog",
        "The changelog now says that refunds go back to the card that paid.",
    ),
    "catalog search": Task(
        "Index the new titles.",
        "shop/catalog/search.py",
        "Index the new titles",
        "The new titles are indexed, and the tests pass. Two had no author, so I left them out.",
    ),
    "shipping": Task(
        "Charge parcels by weight.",
        "shop/shipping/rates.py",
        "Charge parcels by weight",
        "Parcels are charged by weight now. I checked what was done before the crash, and kept it.",
    ),
}


def snapshot(topic: str, step: int, nonce: str = "") -> str:
    lessons = "- Amounts are whole cents, because floats lost a cent in the tests."
    if step > 0:
        lessons += "\n- Refunds go back to the card that paid."
    fields = {
        1: PROGRESS[step].format(topic),
        2: "| Artifact | State |\n|---|---|\n| `shop/checkout/cart.py` | merged |\n"
        f"| `shop/refunds/rules.py` | {'in review' if step > 1 else 'drafted'} |",
        3: "- This agent is a stand-in, and its work is invented for the demo.",
        4: lessons,
        5: f"- Should {topic} ship behind a flag?" if step > 1 else "N/A: nothing is unclear yet.",
        6: "- A changelog entry.",
        7: "- **Worked:** one test for each rule.\n- **Burned us:** a stale local database.",
        8: "- `shop/refunds/rules.py`: the rules.",
        9: f"1. Run the tests for {topic}.\n2. Write the changelog entry.",
        10: "- Whether the nightly build has the last commit.",
        11: "Nothing is half edited.",
    }
    return compose(STANDARD, fields, action="compact", nonce=nonce)
