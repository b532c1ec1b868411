"""What the runtimes' messages about errors have in common."""

import re

from fleet.terminal import secrets
from fleet.terminal.payloads import clean
from fleet.terminal.runtime import Stop

LONGEST_MESSAGE = 1000
SIGN_IN_OR_BILLING = re.compile(
    r"""
    \b(status|error|code)\W{0,4}40[123]\b | unauthori[sz]ed | authenticat | /login\b
    | invalid\W(x-)?api\Wkey | api\Wkey\W(not\Wvalid|expired)
    | billing | credit\Wbalance | insufficient_quota | payment\Wrequired
    """,
    re.IGNORECASE | re.VERBOSE,
)


def stop_from(message: object, is_limit: bool, needs_a_person: bool = False) -> Stop:
    """A limit's message may well offer a better plan, and the limit passes all the same."""
    text = secrets.masked(clean(message))[:LONGEST_MESSAGE]  # half a secret has no shape
    if not is_limit and SIGN_IN_OR_BILLING.search(text):
        needs_a_person = True
    return Stop(is_limit, text, needs_a_person)
