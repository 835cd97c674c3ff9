"""Keeps copies and old editions of a passage from crowding out a search's other results."""

import re
from collections.abc import Iterable

from .contents import Found

_OLD = r"archived?|old|previous|superseded|backups?|cu|cũ"
_OLD_MARK = re.compile(rf"(?i)(?<![^\W_])({_OLD})(?![^\W_])")
_EDITION_MARK = re.compile(
    r"(?i)(?<!\d)(19|20|25)\d\d([-_.]?\d\d){0,2}(?!\d)|\(\d+\)|\.[a-z]+$"
    rf"|(?<![^\W_])((v|ver|version|rev)[ _.-]?\d[\d.]*|copy( of)?|final|draft|new|current|latest|{_OLD})(?![^\W_])"
)
_SHARED_WORDS = 0.5  # Of all the words of two passages, for one to be an edition of the other.


def without_copies(ranked: Iterable[Found]) -> list[Found]:
    """A passage's copies take one place. Its editions take two: the newest, and the nearest if that is another."""
    groups: list[list[Found]] = []
    by_text: dict[tuple[str, str], list[Found]] = {}
    by_document: dict[str, list[list[Found]]] = {}
    for found in ranked:
        # The same words under another heading may be another rule. Its numbers and dates do not count.
        same = (found.text, re.sub(r"\[.*\]$|[\W\d]", "", found.heading or ""))
        editions = by_document.setdefault(_document(found), [])
        group = by_text.get(same) or next((group for group in editions if _is_edition(found, group)), None)
        if not group:
            groups.append(group := [])
            editions.append(group)
        by_text.setdefault(same, group).append(found)
    return [found for group in groups for found in _shown(group)]


def _document(found: Found) -> str:
    """A file's name, without what tells its editions apart."""
    return re.sub(r"[\W_]+", "", _EDITION_MARK.sub("", found.source)).casefold()


def _is_edition(found: Found, group: list[Found]) -> bool:
    own, other = (set(re.findall(r"[^\W\d]+", one.text.casefold())) for one in (found, group[0]))
    is_alike = len(own & other) >= _SHARED_WORDS * len(own | other)
    return is_alike and found.row is None and all(one.source != found.source for one in group)


def _shown(group: list[Found]) -> list[Found]:
    newest = max((one for one in group if _document(one) == _document(group[0])), key=_recency)
    return [newest] if newest.text == group[0].text else [newest, group[0]]


def _recency(found: Found) -> tuple[bool, list[str], bool, list[int]]:
    """Later for a file that is not put away, then by the year that it states, and then by its name."""
    stated = re.findall(r"(?:19|20|25)\d\d", (found.heading or "").partition(" [")[2])
    numbers = [int(number) for number in re.findall(r"\d{1,9}", found.source)]
    return not _OLD_MARK.search(found.source), [max(stated, default="9999")], not numbers, numbers
