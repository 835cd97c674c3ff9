"""What a reader left out of a file, or guessed, worded as notices."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from ..debate.notices import Notice
from .lines import one_line

SMALL_PICTURE = 3 * 72 * 72
"""Three square inches, in square points: room for a logo or a signature, but not for a budget."""

_DECORATION = re.compile(r"(?i)(?<![a-z])(logo|icon|badge|shields|signature|avatar|spacer|banner)s?(?![a-z])")
_WATERMARK = re.compile(
    r"(?i)(\W*(draft|confidential|sample|(do not )?copy|internal( use)?( only)?"
    r"|(bản )?(nháp|sao)|dự thảo|(bảo )?mật|(ฉบับ)?ร่าง|ลับ|สำเนา))+\W*"
)
_MAX_LISTED = 10
_MAX_QUOTED_CHARS = 300


class Omissions:
    """Collects what was left out of one file, so that each kind of omission gets one notice."""

    def __init__(self, name: str) -> None:
        self.name = PurePath(name).name
        self._found: dict[tuple[str, bool], dict[str, None]] = {}
        self._included: list[Notice] = []

    def include(self, notices: Iterable[Notice]) -> None:
        self._included += notices

    def add(self, what: str, item: str = "", *, needs_human: bool = False) -> None:
        """`what` follows the file's name, and the items given with it follow as a list."""
        self._found.setdefault((what, needs_human), {})[item] = None

    def hide(self, text: str) -> None:
        if _WATERMARK.fullmatch(one_line(text)):
            self.add("has a faint watermark, which was left out", quoted(text))
        elif any(map(str.isalnum, text)):
            self.add("has text that a reader cannot see, which was left out", quoted(text), needs_human=True)

    def hide_parts(self, parts: Iterable[str], *, needs_human: bool) -> None:
        for part in parts:
            self.add("has hidden rows, columns or sheets, which were left out", part, needs_human=needs_human)

    def picture(self, description: str, area: float | None, place: str = "") -> str:
        """The words that stand in for a picture, so that nobody takes its absence for the author's omission.

        `area` is in square points. Where it is unknown, only a picture that calls itself a logo or the like is small.
        """
        description = one_line(description)
        is_small = _DECORATION.search(f"{description} {place}") if area is None else area < SMALL_PICTURE
        if is_small:
            self.add("has small pictures, which were not read")
        else:
            self.add("has pictures that were not read", place or quoted(description), needs_human=True)
        return f"[Picture, not read: {description}]" if description else "[Picture, not read]"

    def notices(self) -> list[Notice]:
        notices: list[Notice] = []
        for (what, needs_human), found in self._found.items():
            items = listing(list(filter(None, found)))
            notices.append(
                Notice(text=f"{self.name} {what}{items and ': '}{items}.", kind="unread" if needs_human else "remark")
            )
        return list(dict.fromkeys(notices + self._included))


def quoted(text: str) -> str:
    text = one_line(text)
    return f'"{text[:_MAX_QUOTED_CHARS]}…"' if len(text) > _MAX_QUOTED_CHARS else text and f'"{text}"'


def listing(items: Sequence[str]) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(items[:_MAX_LISTED]) + more
