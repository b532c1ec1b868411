"""Which rules are worth trying on a text. One pass of RE2 answers for all of them.

A rule's clue is a pattern that is found in every text in which the rule finds something. It may be
found in others too. It is matched against UTF-8 bytes, in any letter case.
"""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

ANYTHING = "^"


class Clues:
    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = [ANYTHING, *dict.fromkeys(patterns)]

    @cached_property
    def compiled(self) -> Any:
        import re2  # most commands mask nothing

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.case_sensitive = False
        compiled = re2.Set.SearchSet(options)
        for pattern in self.patterns:
            compiled.Add(pattern)
        compiled.Compile()
        return compiled

    def found_in(self, content: bytes) -> Collection[str]:
        numbers = self.compiled.Match(content)
        if not numbers:  # not even ANYTHING, which is how RE2 says that it ran out of memory
            return self.patterns
        return {self.patterns[number] for number in numbers if number}
