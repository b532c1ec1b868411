"""Secrets that are known by where they stand: in an address, a header or a command."""

import re
from collections.abc import Container, Iterator

from fleet.terminal.secrets import values
from fleet.terminal.secrets.values import Span

USER_AND_PASSWORD = r"""\(["'][^"'\n]{1,80}+["'], ?["']([^"'\n]{1,200}+)["']\)"""
# By their clues, and for text in small letters. Whatever stands in the first group is a password.
PASSWORDS = {
    "://[^/ ]*@": re.compile(
        r"://[^\s:/@]{0,80}+:(?!\d+[?#\"',])([^\s/@]{1,200}+(?:@[^\s/@?]{1,200}+(?=@)){0,4})@"
    ),
    "identified ": re.compile(r"identified (?:with \w{1,40} )?by '([^'\n]{1,200}+)'"),
    r"auth=?\(": re.compile(rf"auth=?{USER_AND_PASSWORD}"),
    r"login\(": re.compile(rf"login{USER_AND_PASSWORD}"),
    "--password-stdin|--with-token|chpasswd|sudo -s|secret (?:set|put|create)": re.compile(
        r"echo (?:-n )?[\"']?([^\s\"'|]{1,200}+)[\"']? ?\|"
        r"[^|\n]{0,120}?(?:--password-stdin|--with-token|chpasswd|sudo -s|secret (?:set|put|create))"
    ),
    "htpasswd -": re.compile(
        r"htpasswd -[a-z]{0,3}b[a-z]{0,3} (?:\S{1,200}+ )?\S{1,80}+ [\"']?([^\s\"'|>&]++)"
    ),
    "password for '": re.compile(r"password for '[^'\n]{1,200}+': (\S+)"),  # as git asks
    "smbclient ": re.compile(r"smbclient [^%\n]{0,120}?-u ?[\w\\/.-]{1,80}+%([^\s\"']++)"),
    "bindpw": re.compile(r"bindpw[ \t]{1,40}+(\S+)"),
    ":5432:": re.compile(r":5432:[\w*-]{1,63}+:[\w*-]{1,63}+:(\S+)"),  # .pgpass
    r"\$(?:2[aby]|apr1|argon2i?d?|[56y])\$": re.compile(
        r"\$(?:2[aby]|apr1|argon2i?d?|[56y])\$([\w./$=,+]{20,})"
    ),  # its hash
}
# Here a word or a name may stand as well.
TOKENS = {
    "authorization": re.compile(
        r"authorization\\?[\"']?\]?[ ]{0,40}[:=,][ ]{0,4}\\?[\"']?(?:[a-z-]{3,12} )?([\w.~+/=:-]{8,})"
    ),
    "bearer": re.compile(r"bearer\s{1,20}([\w.~+/=-]{12,})"),
    "://[^/ ]*@": re.compile(r"://([\w-]{20,200}+)@"),
    r"hooks(?:\.slack|/[^a-z])": re.compile(
        r"hooks(?:\.slack\.com/[a-z]{1,12}|/\d{15,22})/([\w/-]{20,})"
    ),  # Slack, Discord
}
COOKIES = re.compile(
    r"cookie(?:(?<=--cookie)[ =]|\\?[\"']?: ?)\\?[\"']?([\w.-]{1,80}+=(?>(?:[^\s\"'\\]|=\"| (?<=; ))+))"
)

# A flag of one letter means something else to each program.
SHORT_FLAG = re.compile(r" -(?:([upabwPU])[ ]?|-(?:proxy-)?(u)ser[ =])(?=[^\s-])")
PROGRAMS = {
    "u": re.compile(r"\bcurl\b"),
    "U": re.compile(r"\bcurl\b"),
    "p": re.compile(
        r"\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|(?:docker|podman|az|oc|registry) login) "
    ),
    "P": re.compile(r"\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub) "),
    "a": re.compile(r"\b(?:redis|valkey)-cli "),
    "b": re.compile(r"\bcurl\b"),
    "w": re.compile(r"\bldap[a-z]+ "),
}
COMMAND_END = re.compile(r"(?<!\\)\n|[|;]|&&")
LONGEST_COMMAND = 300


# A long, random word is one if it follows the mention of a secret, or is all that a line says.
IN_BASE64 = values.alphabet("+/")
BASE64 = re.compile(r"(?<![^\s\"'`→])[A-Za-z0-9+/]{20,}+={0,2}(?![\w-]|\.\w)")
MENTION = re.compile(r"(?:key|token|secret|password|credential)s?\b[^\n]{0,40}[ \"'`]$")
LINE_NUMBER = re.compile(r"(?:[ \d]{0,8}[→\t])?")

COOKIE_CLUE = "cookie"
SHORT_FLAG_CLUE = " -[upabw]| --(?:proxy-)?user"
BASE64_CLUE = (
    r"""(?:key|token|secret|password|credential).*[ "'`][a-z0-9+/]{20}"""
    r"|(?:^|[\n\t]|→)[a-z0-9+/]{20,}=*(?:[\r\n]|$)"
)
CLUES = (*PASSWORDS, *TOKENS, COOKIE_CLUE, SHORT_FLAG_CLUE, BASE64_CLUE)


def spans(text: str, lowered: str, clues: Container[str], sure: bool) -> Iterator[Span]:
    passwords = first_groups(PASSWORDS, lowered, clues)
    if SHORT_FLAG_CLUE in clues:
        passwords += after_short_flags(text)
    for start, end in passwords:
        if not values.is_a_stand_in(text[start:end], sure):
            yield start, end
    for span in first_groups(TOKENS, lowered, clues):
        start, end = values.trimmed(text, span)
        value = text[start:end]
        if values.is_a_stand_in(value, sure) or values.is_an_expression(value):
            continue
        if values.is_random(value) or (not sure and any(map(str.isdigit, value))):
            yield start, end
    if BASE64_CLUE in clues:
        yield from random_words(text, lowered, sure)
    if COOKIE_CLUE in clues:
        yield from cookie_headers(text, lowered, sure)


def first_groups(rules: dict[str, re.Pattern[str]], text: str, clues: Container[str]) -> list[Span]:
    return [
        found.span(1) for clue in rules if clue in clues for found in rules[clue].finditer(text)
    ]


def cookie_headers(text: str, lowered: str, sure: bool) -> Iterator[Span]:
    for found in COOKIES.finditer(lowered):
        start, end = found.span(1)
        cookies = [cookie.partition("=")[2] for cookie in text[start:end].split(";")]
        real = [each for each in cookies if not values.is_a_stand_in(each, sure)]
        if any(not sure or (len(each) >= 12 and values.is_random(each)) for each in real):
            yield start, end


def random_words(text: str, lowered: str, sure: bool) -> Iterator[Span]:
    for start, _ in values.stretches(text, IN_BASE64):
        word = BASE64.match(text, start)
        if not word or word[0].isalpha() or word[0].islower():
            continue
        before = lowered[max(0, start - 55) : start].rpartition("\n")[2]
        is_alone = LINE_NUMBER.fullmatch(before) and text[word.end() : word.end() + 1] in "\r\n"
        is_printed = not sure and is_alone and 32 <= len(word[0]) <= 130  # as by `cat token.txt`
        if (is_printed or MENTION.search(before)) and values.is_encoded(word[0]):
            yield word.span()


def after_short_flags(text: str) -> Iterator[Span]:
    for flag in SHORT_FLAG.finditer(text):
        letter = flag[1] or flag[2]
        earlier = text[max(0, flag.start() - LONGEST_COMMAND) : flag.start() + 1]
        command = COMMAND_END.split(earlier)[-1]
        is_sshpass = letter == "p" and command.endswith("sshpass ")  # a later one is ssh's port
        if not PROGRAMS[letter].search(command) and not is_sshpass:
            continue
        stands_apart = letter == "p" and flag[0].endswith(" ")
        if stands_apart and not re.search("mongo|login|sshpass", command):
            continue  # MySQL then asks for it
        if letter in "pP" and re.search(r"\b(?:docker|podman) run\b", command):
            continue  # a port
        start, end = values.argument_at(text, flag.end())
        parting = {"u": ":", "U": ":", "b": "="}.get(letter, "")
        if (after_name := text.find(parting, start, end)) >= 0:
            yield after_name + len(parting), end
