"""Secrets that their own shape gives away."""

import re
from collections.abc import Container, Iterator

from fleet.terminal.secrets import values
from fleet.terminal.secrets.values import ALPHANUMERIC, Span, is_random

OPENINGS = (
    r"sk-[\w-]{20,}",  # Anthropic, OpenAI and those who follow them
    r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}",  # Stripe
    r"gh[pousr]_\w{30,} | github_pat_\w{20,}",
    r"gl(?:pat|ptt|rt|dt|cbt|oas|soat|agent)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",  # GitLab
    r"A[KS]IA[A-Z0-9]{16,}",  # AWS
    r"AIza[\w-]{35,} | GOCSPX-[\w-]{24,} | ya29\.[\w.-]{30,}",  # Google
    r"x(?:ox[a-z]|app)-[\w-]{15,}",  # Slack
    r"npm_[A-Za-z0-9]{36,} | pypi-Ag[\w-]{50,} | rubygems_[0-9a-f]{48} | dckr_pat_[\w-]{20,}",
    r"(?:hf_|r8_|gsk_|xai-|pplx-|fw_|nvapi-)[A-Za-z0-9][\w-]{29,}",  # hosts of models
    r"SG\.[\w-]{20,24}\.[\w-]{39,} | xkeysib-[\w-]{60,}",  # SendGrid, Brevo
    r"hv[sbr]\.[\w-]{24,} | dp\.(?:pt|st|sa|ct)\.[\w.-]{40,} | ops_eyJ[\w-]{40,}",  # vaults
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    r"do[opr]_v1_[0-9a-f]{64} | dapi[0-9a-f]{32} | tskey-[\w-]{20,} | pul-[0-9a-f]{40}",
    r"(?:shp(?:at|ca|pa|ss)|sbp|sb_secret|lin_api|ntn|figd|nfp|pscale_(?:pw|tkn))_[\w-]{30,}",
    r"(?:glsa_|glc_|sntry[su]_|ATATT3|PMAK-|sq0(?:atp|csp)-)[\w-]{22,}",
    r"eyJhdXRocyI6\w{20,}",  # Docker's logins
    r"fleet_[\w-]{40,}",
)
TELEGRAM_BOT = r"(?<=\d{8}:)AA[\w-]{33}"
SIGNED_WEB_TOKEN = r"eyJ[\w-]{8,600}+\.eyJ[\w-]{8,}\.[\w-]{8,}"
BEGINS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%3D)|(?<=%20))"
OPENING = "|".join(OPENINGS).replace(" ", "")
KEY = re.compile(rf"{BEGINS_A_WORD}(?:{OPENING}|{TELEGRAM_BOT}|{SIGNED_WEB_TOKEN})", re.ASCII)
IN_A_KEY = values.alphabet("_.-")
AN_EXAMPLE = re.compile(r"EXAMPLE|[xX]{8}")

# To its end line or, where that was cut off, as far as the text looks like a key
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-*+"
    r"(?:(?>(?:[^-]|-(?!----)){0,16000})-----END [A-Z ]{0,40}-*|(?:[\s\\\d→+]{1,20}[\w+/=]{16,})*)"
)
END_OF_A_KEY = re.compile(r"-----END\s{1,20}(?:[A-Z]{1,12}\s{1,20})?PRIVATE")
REVERSED_BODY = re.compile(r"[\w+/=\s\\│┃→]*")
BASE64 = re.compile(r"[A-Za-z0-9+/]{6,}")
KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")

KEY_CLUE = rf"(?-i:{OPENING}|\d:AA|\.eyJ)"
BEGINNING_CLUE = "-----BEGIN "
END_CLUE = "-----END"
CLUES = (KEY_CLUE, BEGINNING_CLUE, END_CLUE)


def spans(text: str, clues: Container[str], sure: bool) -> Iterator[Span]:
    if BEGINNING_CLUE in clues:
        for block in PRIVATE_KEY.finditer(text):
            if KEY_MATERIAL.search(block[0]):
                yield block.span()
    if KEY_CLUE in clues:
        for start, end in values.stretches(text, IN_A_KEY):
            for key in KEY.finditer(text, start, end):
                if not is_a_name(key[0]) and not (sure and AN_EXAMPLE.search(key[0])):
                    yield key.span()
    if sure or END_CLUE not in clues:
        return

    # A private key without its beginning, as on a screen that has scrolled, or from `tail`
    earliest = 0
    for ending in END_OF_A_KEY.finditer(text):
        body = REVERSED_BODY.match(text[earliest : ending.start()][::-1])
        assert body  # it may be empty
        for word in BASE64.finditer(text, ending.start() - body.end(), ending.start()):
            if is_random(word[0]):
                yield word.start(), ending.start()
                break
        earliest = ending.end()


def found_in(text: str) -> set[str]:
    return {text[start:end] for start, end in spans(text, CLUES, sure=True)}


def is_a_name(key: str) -> bool:
    """Words and numbers, as in the branch `sk-1423-fix-refund-rounding`."""
    words = ALPHANUMERIC.findall(key)
    if key.startswith("sk-") and max(map(len, words)) < 14:
        return True
    return len(words) > 2 and max(map(len, words)) < values.SHORTEST_KEY and not is_random(key)
