"""A shell command line as its simple commands, for lines that are plain enough to be sure of."""

import re
from typing import NamedTuple

TOKEN = re.compile(
    r"""
      (?P<blank> [ \t]+ | \\\n | \#[^\n]* | \d?>&\d(?![^\s;&|<>]) )
    | (?P<separator> && | \|\| | [;|\n] )
    | (?P<redirection> <<-? | < | [\d&]?>>? )
    | (?P<word> (?>(?: '[^']*+'
                  | "(?>(?: [^"\\`$] | \\. | \$(?!\() )*)"
                  | \\.
                  | \$(?!')
                  | [^\s'"\\`$;&|<>()] )+) )
    """,
    re.VERBOSE | re.DOTALL,
)
QUOTED = re.compile(r"""'([^']*+)'|"((?>(?:[^"\\]|\\.)*))"|\\(.)""", re.DOTALL)
ESCAPED = re.compile(r'\\(["\\])')  # within double quotes
SUBSTITUTION = re.compile(r"`|\$\(")


class NotPlain(Exception):
    """The line may run more than its words show: it has a substitution or a subshell, say."""


class Command(NamedTuple):
    words: list[str]
    writes: list[str]  # the files that its output is redirected to
    documents: list[str]  # its here-documents
    piped: bool  # its output goes to the next command

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]


class Parser:
    def __init__(self, line: str) -> None:
        self.line = line
        self.position = 0
        # Here-documents begin on the next line: each one's delimiter, and where its text belongs.
        self.awaited: list[tuple[str, list[str]]] = []

    def command(self) -> Command:
        command = Command(words=[], writes=[], documents=[], piped=False)
        kind, text = self.token()
        while kind != "separator":
            if kind == "word":
                command.words.append(unquoted(text))
            else:  # a redirection
                kind, target = self.token()
                if kind != "word":
                    raise NotPlain
                if text.startswith("<<"):
                    self.awaited.append((target, command.documents))
                elif text != "<":
                    command.writes.append(unquoted(target))
            kind, text = self.token()
        if text == "\n":
            self.read_documents()
        return command._replace(piped=text == "|")

    def token(self) -> tuple[str, str]:
        while self.position < len(self.line):
            match = TOKEN.match(self.line, self.position)
            if not match:
                raise NotPlain
            self.position = match.end()
            if match.lastgroup != "blank":
                return str(match.lastgroup), match[0]
        return "separator", ""

    def read_documents(self) -> None:
        for delimiter, documents in self.awaited:
            last_line = re.compile(rf"^\t*{re.escape(unquoted(delimiter))}$", re.MULTILINE)
            end = last_line.search(self.line, self.position)
            if not end:
                raise NotPlain
            text = self.line[self.position : end.start()]
            is_expanded = delimiter == unquoted(delimiter)
            if is_expanded and SUBSTITUTION.search(re.sub(r"\\.", "", text)):
                raise NotPlain
            documents.append(text)
            self.position = end.end() + 1
        self.awaited.clear()


def unquoted(word: str) -> str:
    """As `shlex` would, whose time grows with the square of a word's length."""
    return QUOTED.sub(lambda part: part[1] or part[3] or ESCAPED.sub(r"\1", part[2] or ""), word)


def commands(line: str) -> list[Command]:
    """The commands of a line. There are none if it is not plain."""
    parser = Parser(line)
    found = []
    try:
        while parser.position < len(line):
            found.append(parser.command())
    except NotPlain:
        return []
    return [command for command in found if command.words or command.writes]
