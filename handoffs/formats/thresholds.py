"""Autopilot's threshold, as people type it: a share of the window, or a number of tokens."""

import re
from decimal import Decimal
from typing import NamedTuple

from fleet.errors import Problem

PERCENTAGES = range(1, 101)
TOKEN_COUNTS = range(1000, 10**9 + 1)
TYPED = re.compile(r"(\d{1,12}(?:\.\d{1,6})?)(%|k|m|)(tokens)?")
SEPARATORS = re.compile(r"\s|[,_](?=\d{3}(?!\d))")
SCALES = {"k": 1000, "m": 1_000_000}
ADVICE = (
    "The threshold is a percentage from 1 to 100, such as 80%, "
    "or from a thousand to a billion tokens, such as 200k."
)


class Threshold(NamedTuple):
    percent: int | None = None
    tokens: int | None = None

    def __str__(self) -> str:
        if not self.tokens:
            return f"{self.percent}%"
        thousands, rest = divmod(self.tokens, 1000)
        return f"{self.tokens:,} tokens" if rest else f"{thousands:,}k tokens"

    def check(self) -> None:
        if self.percent is not None and self.tokens is not None:
            detail = "Give the threshold as a percentage or in tokens, not both."
            raise Problem("bad-setting", detail)
        if self.percent is not None and self.percent not in PERCENTAGES:
            raise Problem("bad-setting", ADVICE)
        if self.tokens is not None and self.tokens not in TOKEN_COUNTS:
            raise Problem("bad-setting", ADVICE)


def parse(text: str) -> Threshold:
    """A bare number up to 100 is a percentage."""
    typed = TYPED.fullmatch(SEPARATORS.sub("", text.lower()))
    if not typed:
        raise Problem("bad-setting", ADVICE)
    digits, unit, says_tokens = typed.groups()
    number = Decimal(digits) * SCALES.get(unit, 1)
    is_bare = not unit and not says_tokens
    if number % 1 or (is_bare and "." in digits):  # 200.000 is a thousand times more to some
        raise Problem("bad-setting", ADVICE)
    if unit == "%" or (is_bare and int(number) in PERCENTAGES):
        threshold = Threshold(percent=int(number))
    else:
        threshold = Threshold(tokens=int(number))
    threshold.check()
    return threshold
