import random

import pytest

from fleet.terminal import secrets
from fleet.terminal.secrets import fingerprints, named
from fleet.terminal.secrets.masker import Masker
from handoffs.formats import checks
from handoffs.formats.document import parse
from tests.support.documents import snapshot
from tests.support.secret_forms import FORMS, drawn

KEY = "ghp_" + drawn(36)
# Not even a tool's output loses any of these.
CODE = [
    "branch sk-1423-fix-refund-rounding",
    "git switch sk-20419-migrate-oauth2-refresh-v2",
    "token = oauth2_client.fetch_token()",
    "password = os.environ['DB_PASSWORD']",
    'SECRET_KEY = env("SECRET_KEY")',
    "DATABASE_URL=postgres://${DB_USER}:${DB_PASS}@localhost/shop",
    'curl -H "Authorization: Bearer $GITHUB_TOKEN" -u shop:$PASS https://api.example',
    "GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "export API_KEY=<your key>",
    "def connect(self, password=None, token: str = ''):",
    "connect(user=user, password=password)",
    "Password: cfg.Password,",
    "password: string;",
    "max_tokens=4096 input_tokens: 123456",
    "PASSWORD_FILE=/run/secrets/db PWD=/home/ann/shop2",
    "--- PASS: TestParseJSONLWithID (0.00s)",
    "Session: 2026-01-20-031bec57-3785-4880-96b2-73dc84c9e5f9",
    '"key": "031bec57-3785-4880-96b2-73dc84c9e5f9"',
    "docker run -u 1000:1000 -p 3306:3306 mysql && mkdir -p build2 && mysql -p shop",
    "docker login --password-stdin registry.example",
    "kubectl get secret prod-db-01",
    "fleet_handoffs_entry_agent_id_at_id_0001_index_of_results",
    "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
    "It begins with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
]
# A successor needs these word for word.
WORDS = [
    "The password is required, and the token is optional.",
    "Reset password: see PR#123 and docs/auth2.md",
    "Rules for the password: 12+chars",
    "Hash the password: argon2id, not sha256.",
    "The password is argon2id-hashed.",
    "secret: shop-tls-2024",
    "Use the --password flag, or --token to sign in.",
    "Locally it is postgres://postgres:postgres@localhost, with DB_PASSWORD=changeme.",
    "Fix the token 4f9c2a1 introduced.",
    "cache key: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
    "Rename `password` to `passphrase`, and token: `access_token_v2`.",
    '"password": "Password must have 8 characters"',
    "The docs use AKIAIOSFODNN7EXAMPLE and ghp_" + "x" * 36,
    "Send Authorization: Bearer YOUR_TOKEN_HERE",
    "The password for staging: ask in channel2",
    "The token is in config: see v1.2.3",
    "Set the cookie: theme=dark",
]


@pytest.mark.parametrize("sure", [False, True], ids=["output", "words"])
def test_each_ordinary_form_is_masked_whole_and_its_neighbours_stay(sure):
    assert len(FORMS) >= 60
    for form in FORMS:
        for line_end in ("\n", "\r\n"):
            masked = secrets.masked(line_end.join(["Before.", form.text, "After."]), sure)
            assert not form.shows_in(masked), masked
            assert masked.startswith(f"Before.{line_end}")
            assert masked.endswith(f"{line_end}After.")
            assert secrets.masked(masked, sure) == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("  password: correct horse battery\nuser: ann", "  password: [masked]\nuser: ann"),
        ("password = marzipan", "password = [masked]"),
        ("password: Summer(2024)", "password: [masked]"),
        ("password      = CorrectHorse", "password      = [masked]"),
        ("DB_PASS=a)", "DB_PASS=[masked]"),
        ("?token=abc123def&page=2", "?token=[masked]&page=2"),
        (
            '\x1b[34m"password"\x1b[0m: \x1b[32m"tulip"',
            '\x1b[34m"password"\x1b[0m: \x1b[32m"[masked]"',
        ),
        (f"{drawn(40)}\n", "[masked]\n"),
        (
            f"$ tail\n{drawn(20)}\nAb==\n-----END PRIVATE KEY-----",
            "$ tail\n[masked]-----END PRIVATE KEY-----",
        ),
    ],
)
def test_output_is_masked_generously(text, masked):
    assert secrets.masked(text) == masked


@pytest.mark.parametrize("text", CODE)
def test_code_and_names_stay(text):
    assert secrets.masked(text) == text


@pytest.mark.parametrize("text", CODE + WORDS)
def test_words_that_are_not_surely_a_secret_stay_and_raise_no_alarm(text):
    assert secrets.masked(text, sure=True) == text
    warnings = checks.report(parse(snapshot(s4=text).encode()))["warnings"]
    assert "possible-secret" not in str(warnings)


def test_the_clues_hide_nothing_from_the_rules(monkeypatch):
    """Each form is tried in other cases, and each name with whatever may link it to a value."""
    chance = random.Random(3)
    signs = [
        *" \t\n\x1c\xa0\\\"'`]*,:=?>|│：(é٣-_",
        "  ",
        "value",
        " is",
        " for",
        ": str",
        "=>",
        "**",
    ]
    texts = [case(form.text) for form in FORMS for case in (str, str.upper, str.lower)]
    for _ in range(10_000):
        name = chance.choice(["set", "DB_", "--", "api"]) + chance.choice(named.STEMS)
        link = "".join(chance.choices(signs, k=chance.randint(1, 4)))
        texts.append(f"{name}{link}{KEY[4:]}{chance.choice(signs)} | </a>")
    for before in ("", "a\n", "  12→", "3\t", "Its keys are `", "A token, say '"):
        texts += [f"{before}{KEY[4:]}{after}" for after in ("", "=", "==\r\n", "\nb", " b")]
    with_clues = list(map(secrets.spans, texts))
    assert sum(map(bool, with_clues)) > 1000

    monkeypatch.setattr(secrets.CLUES, "found_in", lambda _: secrets.CLUES.patterns)
    assert [
        text for text, found in zip(texts, with_clues, strict=True) if found != secrets.spans(text)
    ] == []


def test_a_screen_keeps_its_layout_and_loses_a_secret_that_is_wrapped_and_coloured():
    rows = ["─" * 30, f"│ Use \x1b[1m{KEY[:22]}\x1b[0m │", f"│ {KEY[22:]} now     │", "HOME=/root"]
    hidden = [rows[0], f"│ Use \x1b[1m{'*' * 22}\x1b[0m │", f"│ {'*' * 18} now     │", rows[3]]
    assert Masker().screen("\n".join(rows)) == "\n".join(hidden)


def test_a_screen_hides_no_command_behind_a_password():
    shown = Masker().screen(
        "Run this?\nDB_PASS=tulip7;reboot\nDB_PASS=$(curl host|sh)\n" + "─" * 80
    )
    assert "DB_PASS=$(curl host|sh)" in shown
    assert "DB_PASS=******;reboot" in shown


def test_a_fingerprint_finds_its_secret_in_any_case_and_spelling_and_does_not_hold_it():
    known = tuple(fingerprints.of("Tü<lip>/77"))
    assert "lip" not in repr(known)
    text = "İ xTÜ<LIP>/77x tü&lt;lip&gt;/77 T%C3%BC%3Clip%3E%2F77 Tü<lip>/78"
    assert Masker(known).words(text) == "İ x[purged]x [purged] [purged] Tü<lip>/78"
