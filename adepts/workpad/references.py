"""The files that a document names, and where each of them lies."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from adepts.workpad.files import Pad
from fleet.text import tree
from fleet.text.inline import Span, Style

LETTER = r"A-Za-z0-9_\u00c0-\u024f"  # not `\w`: Japanese puts no space around a name
BARE_NAME = rf"(?<![{LETTER}./*<>-])(?:[{LETTER}./-]{{1,200}}\.md|journal/)(?![{LETTER}*<]|\.\w)"
BARE_ADDRESS = r"""https?://[^\s<>]*[^\s<>.,;:!?)\]'"]"""
IN_PROSE = re.compile(rf"(?P<address>{BARE_ADDRESS})|(?P<name>{BARE_NAME})")
DEFINITION = re.compile(r"(?m)^ {0,3}\[(?P<label>[^\[\]^\n]+)\]:[ \t]+(?P<address>\S+).*")
OUTSIDE = re.compile(r"[A-Za-z][\w+-]*:(?!\d)|//")
DOMAIN_FOLDER = re.compile(r"adepts/(?P<slug>[^/_.][^/]*)")
FOLDER_WITH_A_PAGE = re.compile(rf"{DOMAIN_FOLDER.pattern}(/journal)?")
MOST_NAMES = 5000


class Reference(NamedTuple):
    name: str  # a path without its #fragment, or a whole address
    is_link: bool
    offset: int  # in the passage, as `written` gives it


def is_outside(address: str) -> bool:
    return bool(OUTSIDE.match(address))


def slug_in(path: str) -> str:
    """Of the domain that holds a file of the workpad, if one does."""
    inside = re.match(rf"{DOMAIN_FOLDER.pattern}/", path)
    return inside["slug"] if inside else ""


def name_in(address: str) -> str:
    """The file that a link, or a name in backticks, stands for."""
    if is_outside(address):
        return address
    path = re.split(r"#|:\d+$", address)[0]
    return unquote(path).strip().removeprefix("./")


def written(spans: Iterable[Span]) -> str:
    """A passage's words, with no marks but its backticks."""
    return "".join(f"`{span.text}`" if span.style is Style.CODE else span.text for span in spans)


def references(spans: list[Span]) -> Iterator[Reference]:
    """All that might be a file: links, code, and names such as notes.md in prose."""
    offset = 0
    for span in spans:
        if span.link or span.style is Style.CODE:
            yield Reference(name_in(span.link or span.text), bool(span.link), offset)
        else:
            for found in IN_PROSE.finditer(span.text):
                yield Reference(name_in(found[0]), bool(found["address"]), offset + found.start())
        offset += len(written([span]))


def names(markdown: str) -> list[str]:
    blocks = tree.blocks(with_inline_links(markdown))
    found = (each.name for block in blocks for each in references(block.spans))
    return [name for name in dict.fromkeys(found) if name]


def with_inline_links(markdown: str) -> str:
    """`[text][label]` as `[text](address)`, since a block knows no definitions."""
    addresses = {each["label"].lower(): each["address"] for each in DEFINITION.finditer(markdown)}

    def inline(link: re.Match[str]) -> str:
        address = addresses.get((link["label"] or link["text"]).lower())
        return f"[{link['text']}]({address})" if address else link[0]

    body = DEFINITION.sub("", markdown)
    return re.sub(r"\[(?P<text>[^\[\]]+)\](?:\[(?P<label>[^\[\]]*)\])?(?!\()", inline, body)


def locate(pad: Pad, folder: str, name: str) -> tuple[Path, str] | None:
    """Where a name written in `folder` starts from, and its path from the workpad's top."""
    if not name or is_outside(name):
        return None
    # Writers start a path at their own folder, at their domain, or at the top of either tree.
    domain = DOMAIN_FOLDER.match(folder)
    folders = [folder, domain[0], f"{domain[0]}/journal"] if domain else [folder]
    starts = [*(pad.root / each for each in folders), pad.root, pad.checkout]
    if name.startswith("/"):
        starts = [Path("/"), pad.root, pad.checkout]
    for start in starts:
        path = os.path.relpath(start / name.lstrip("/"), pad.root)
        may_be_a_page = "/" in name and FOLDER_WITH_A_PAGE.fullmatch(path)
        if pad.has_file(path) or (may_be_a_page and pad.has_folder(path)):
            return start, path
    return None


def path_of(pad: Pad, folder: str, name: str) -> str:
    """Empty if the workpad has no such file."""
    found = locate(pad, folder, name)
    return found[1] if found else ""


def targets(pad: Pad, folder: str, written_names: list[str]) -> dict[str, str]:
    """The path of each name that is in the workpad. A folder's ends with a slash."""
    found = {}
    for name in written_names[:MOST_NAMES]:
        path = path_of(pad, folder, name)
        if path:
            found[name] = f"{path}/" if pad.has_folder(path) else path
    return found


def is_in_the_repository(pad: Pad, folder: str, name: str) -> bool:
    for start in (pad.root / folder, pad.checkout):
        path = posixpath.normpath(start / name.lstrip("/"))
        if Path(path).is_relative_to(pad.checkout) and os.path.lexists(path):
            return True
    return False
