"""Whether masking takes time in proportion to a text that is made to slow it down.

    python benchmarks/masking.py

Each piece is repeated to 50 KB and to 200 KB. It exits 1 if any takes over 8 times as long then.
"""

import sys
import time
from collections.abc import Callable

from fleet.terminal.secrets import fingerprints
from fleet.terminal.secrets.masker import Masker

SMALL = 50_000
PIECES = [
    *(
        "a",
        " ",
        "\n",
        "│",
        "\x1b[1m",
        "\x1b]",
        "sk-",
        "ghp_",
        "eyJ-",
        "-----BEGIN PRIVATE KEY-----",
    ),
    *(
        "pass",
        "pass=",
        "key=$",
        "token:a(",
        'pass="\\',
        "pass='",
        "PASS=x/",
        "PASS=test",
        "secret>",
    ),
    *("pass is a1-", "?token=", "password: a\n", "--pass=", "--token ", " -u a", "curl -u x:y "),
    *("mysql -p", "://a:", "cookie: a=", "authorization:", "bearer ", ":5432:a:a:", "$2a$"),
]


def seconds(mask: Callable[[str], str], piece: str, size: int) -> float:
    text = piece * (size // len(piece))
    began = time.process_time()
    mask(text)
    return time.process_time() - began


def main() -> int:
    masker = Masker(tuple(fingerprints.of("a purged secret")))
    worst = 0.0
    for mask in (masker.words, masker.output):
        for piece in PIECES:
            small, large = seconds(mask, piece, SMALL), seconds(mask, piece, 4 * SMALL)
            worst = max(worst, large / small)
            print(f"{mask.__name__:7}{piece!r:32}{large:7.3f} s {large / small:5.1f} times")
    return int(worst > 8)


if __name__ == "__main__":
    sys.exit(main())
