"""Opens a library's file at a heading or a clause's number, or gives its outline."""

import difflib
import re
from itertools import groupby
from pathlib import PurePath

from ..documents.excerpts import HEADING_SEPARATOR
from .contents import Found
from .library import Library
from .ranking import nearest
from .sources import Mistake

MAX_CHARACTERS = 5000
"""Of one opening."""

_NEIGHBOURS = 2  # The passages before a section, and after it, that come with it while there is room.
_DIVISION = r"(?:§|(?:article|section|clause|part|chapter|điều|mục|chương|khoản|ข้อ|หมวด|มาตรา))"
_REFERENCE = re.compile(rf"(?i)(?:[\s,.]|{_DIVISION}|\d|\b[IVX]+\b|\(\w{{1,4}}\))+")
_ADDRESS_PART = re.compile(r"\(\w+\)|\d+(?:\.\d+)*|\b[ivx]+\b")
_NUMBERED = re.compile(rf"(?im)(?:^[\s*]*|{_DIVISION} ?)(\d+(?:\.\d+)*\b|[IVX]+\b|\(\w{{1,4}}\)|[a-z](?=[.)] ))")


def open_section(library: Library, place: str) -> list[Found]:
    """`place` is "FILE#SECTION", or a file's name alone. Raises `Mistake` if it names nothing."""
    file, section = _file_and_section(list(library.titles), place.strip().strip("\"'"))
    passages = library.passages(file)
    if not section:
        is_short = sum(len(one.text) for one in passages) <= MAX_CHARACTERS
        return passages if is_short else [Found(file, _outline(passages), "Outline")]
    if not (places := _by_number(passages, section) if _REFERENCE.fullmatch(section) else _by_name(passages, section)):
        raise Mistake(f"{file} has no section {section}. It has: {_outline(passages)[: MAX_CHARACTERS // 5]}")
    first, last = places[0], places[-1]
    around = [at for step in range(1, _NEIGHBOURS + 1) for at in (last + step, first - step)]
    kept, room = list[int](), MAX_CHARACTERS
    for at in (at for at in places + around if 0 <= at < len(passages)):
        if (room := room - len(passages[at].text)) >= 0 or not kept:
            kept.append(at)
    found = [passages[at] for at in sorted(kept)]
    if left := [passages[at] for at in places if at not in kept]:
        found.append(Found(file, f"{section} goes on, in {len(left)} more passages:\n{_outline(left)}", "Outline"))
    return found


def _file_and_section(files: list[str], place: str) -> tuple[str, str]:
    whole = max((file for file in files if place.startswith(file)), key=len, default="")
    name, section = (whole, place[len(whole) :]) if whole else place.partition("#")[::2]
    name = name.strip()
    named = [
        file for file in files if name.casefold() in (PurePath(file).name.casefold(), PurePath(file).stem.casefold())
    ]
    if len(named := [whole] if whole else named) != 1:
        near = named or difflib.get_close_matches(name, files, cutoff=0.3)
        raise Mistake(f'Start with the whole name of one file, and then "#". The nearest: {", ".join(near[:5])}.')
    return named[0], section.strip(" #,:")


def _outline(passages: list[Found]) -> str:
    """Its headings. With only one, the first words of each passage."""
    paths = [(heading or "").split(HEADING_SEPARATOR) for heading, _ in groupby(one.heading for one in passages)]
    lines = [HEADING_SEPARATOR.join(path[1:] or path) for path in paths]
    lines = lines if len(paths) > 1 else [one.text.rpartition("\n")[2][:60] for one in passages]
    outline = "\n".join(filter(None, lines))
    return outline if len(outline) <= MAX_CHARACTERS else f"{outline[:MAX_CHARACTERS]} …"


def _by_name(passages: list[Found], section: str) -> list[int]:
    """The passages under the nearest heading, or else the nearest passage."""
    paths = [(one.heading or "").split(HEADING_SEPARATOR) for one in passages]
    headings = list(dict.fromkeys(tuple(path[:end]) for path in paths for end in range(1, len(path) + 1)))
    # A heading's own words count twice, so that it comes before those under it.
    for best in nearest([" ".join([*heading, heading[-1]]) for heading in headings], section, None, 1):
        return [at for at, path in enumerate(paths) if tuple(path[: len(headings[best])]) == headings[best]]
    return nearest([one.text for one in passages], section, None, 1)


def _by_number(passages: list[Found], reference: str) -> list[int]:
    """The passages of a clause such as "Article VII, Section 4(g)", "4.2" or "(b)"."""
    wanted = _ADDRESS_PART.findall(reference.lower())
    pattern = re.compile(r"(?<!\S)" + r"(?:\S+ )*?".join(f"{re.escape(part)}[ .]" for part in wanted))
    addresses = (" ".join(_address(one)) + " " for one in passages)
    return [at for at, address in enumerate(addresses) if wanted and pattern.search(address)]


def _address(passage: Found) -> list[str]:
    """The numbers in its headings, and those that start its lines. "(2)" is not "2", and "3.4" is not "4"."""
    headings = (passage.heading or "").partition(" [")[0].split(HEADING_SEPARATOR)
    marks = [mark for heading in headings for mark in _NUMBERED.findall(heading)]
    marks += [found[1] for line in passage.text.split("\n") if (found := _NUMBERED.match(line))]
    return [f"({mark})" if re.fullmatch("[a-z]", mark) else mark.lower() for mark in marks]
