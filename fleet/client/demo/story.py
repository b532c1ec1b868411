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


CHECK = "pytest -q"


class Step(NamedTuple):
    """With a `file`, it adds `text` to that. Without, it runs the check, which prints `text`."""

    text: str
    file: str = ""
    commit: str = ""


class Task(NamedTuple):
    prompt: str
    steps: list[Step]
    answer: str
    question: str = ""  # it asks this first
    is_queued: bool = True


SEARCH = "shop/catalog/search.py"
RATES = "shop/shipping/rates.py"
INDEX = """
def index(titles: list[str]) -> dict[str, set[str]]:
    words: dict[str, set[str]] = {}
    for title in titles:
        for word in title.casefold().split():
            words.setdefault(word, set()).add(title)
    return words
"""
RANK = """
def rank(query: str, found: set[str]) -> list[str]:
    return sorted(found, key=lambda title: (title.casefold() != query.casefold(), title))
"""
RANK_TEST = """\
from shop.catalog.search import rank


def test_an_exact_match_comes_first():
    assert rank("dune", {"Children of Dune", "Dune"})[0] == "Dune"
"""
BY_WEIGHT = """
CENTS_PER_KILO = 120


def price(grams: int) -> int:
    return 300 + grams * CENTS_PER_KILO // 1000
"""
AFTER_REVIEW = "\n# Changed as the review asked.\n"

TASKS = {
    "refunds": [
        Task(
            "Please add the changelog entry.",
            [
                Step(
                    "Refunds go back to the card that paid.\n",
                    "CHANGELOG.md",
                    "Add refunds to the changelog",
                )
            ],
            "The changelog now says that refunds go back to the card that paid.",
            is_queued=False,
        )
    ],
    "catalog search": [
        Task(
            "Index the new titles.",
            [Step(INDEX, SEARCH, "Index the new titles"), Step("12 passed")],
            "The new titles are indexed, and the tests pass. Two had no author, so I left them out.",
        ),
        Task(
            "Rank exact matches first.",
            [
                Step(RANK, SEARCH, "Rank exact matches first"),
                Step(RANK_TEST, "tests/test_ranking.py"),
                Step("1 failed, 12 passed"),
                Step("\nMOST_RESULTS = 20\n", SEARCH),
            ],
            "Exact matches come first now.",
        ),
    ],
    "shipping": [
        Task(
            "Charge parcels by weight.",
            [Step(BY_WEIGHT, RATES, "Charge parcels by weight"), Step("9 passed")],
            "Parcels are charged by weight now. I checked what was done before the crash, and kept it.",
        ),
        Task(
            "Offer next-day delivery.",
            [Step("\nNEXT_DAY_CENTS = 700\n", RATES, "Offer next-day delivery"), Step("10 passed")],
            "Next-day delivery is offered.",
            question="The carrier has two next-day tariffs. Shall I use the flat one, or the one by zone?",
        ),
        Task(
            "Ship orders over 50 euros for free.",
            [
                Step("\nFREE_FROM_CENTS = 5000\n", RATES, "Ship large orders for free"),
                Step("11 passed"),
            ],
            "Orders over 50 euros ship for free.",
        ),
    ],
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
