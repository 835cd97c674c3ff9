"""What a reader left out of a file, or guessed: notices for people, and digests for the proposal's identity."""

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from PIL.Image import Image

from ..debate.notices import Notice
from ..debate.pictures import UNREAD, mark
from ..debate.provenance import DocumentText, Provenance
from .files import PICTURE_SUFFIXES
from .lines import one_line
from .pictures import encoded, opened, size_of

Size = tuple[float, float]
"""Width and height, in points."""
Shown = Callable[[], Image | None]
"""Makes a picture as a reader sees it. It is called only if the picture is worth reading."""

UNCHECKED = "is in a format whose hidden text, comments and raised figures cannot be told"
SMALL_PICTURE = 3 * 72 * 72
"""Three square inches, in square points: room for a logo or a signature, but not for a budget."""

STRIP_SHAPE = 3  # a picture so many times as wide as it is high may be a line of text
_MIN_LINE_POINTS = 6  # a lower one is a rule
_WHOLE_FILE = "file"  # in place of a digest, where the unread part has no bytes of its own
_DECORATION = re.compile(r"(?i)(?<![a-z])(logo|icon|badge|shields|signature|avatar|spacer|banner)s?(?![a-z])")
_WATERMARK = re.compile(
    r"(?i)(\W*(draft|confidential|sample|(do not )?copy|internal( use)?( only)?"
    r"|(bản )?(nháp|sao)|dự thảo|(bảo )?mật|(ฉบับ)?ร่าง|ลับ|สำเนา))+\W*"
)
_MAX_ADDRESS_CHARS = 80
_MAX_PICTURES = 200  # of one file: more could not be prepared in the time that it has
_MAX_LISTED = 10
_MAX_QUOTED_CHARS = 300


class Omission(NamedTuple):
    what: str
    item: str
    needs_human: bool
    digest: str | None
    pictures: tuple[str, ...] = ()


class Omissions:
    """Collects what was left out of one file, so that each kind of omission gets one notice."""

    def __init__(self, name: str, found: Iterable[Omission] = (), folder: Path | None = None) -> None:
        """`folder` is where the file lies, if it was read from a disk."""
        self.name, self.found, self._folder = PurePath(name).name, list(found), folder

    def add(self, what: str, item: str = "", *, needs_human: bool = False, content: bytes | str | None = None) -> None:
        """`what` follows the file's name, and the items given with it follow as a list.

        `content` is what was not read. Without it, the whole file stands for whatever needs a person.
        """
        unread = digest(content) if content is not None else _WHOLE_FILE if needs_human else None
        self.found.append(Omission(what, item, needs_human, unread))

    def bind(self, content: bytes | str) -> None:
        """Make something that was not read a part of the proposal's identity, with no notice of its own."""
        self.add("", content=content)

    def hide(self, text: str) -> None:
        text = one_line(text)
        if _WATERMARK.fullmatch(text):
            self.add("has a faint watermark, which was left out", quoted(text), content=text)
        elif any(map(str.isalnum, text)):
            what = "has text that a reader cannot see, which was left out"
            self.add(what, quoted(text), needs_human=True, content=text)

    def hide_parts(self, parts: dict[str, str], *, needs_human: bool) -> None:
        """`parts` are the texts of rows, columns and sheets, by place."""
        for place, text in parts.items():
            what = "has hidden rows, columns or sheets, which were left out"
            self.add(what, f"{place} {quoted(text)}", needs_human=needs_human, content=text)

    def for_a_model(self, what: str, item: str, shown: Shown, content: bytes | None = None) -> str | None:
        """Note something that asks for a person unless a model reads it. Returns its picture, if it can be sent."""
        has_room = sum(len(each.pictures) for each in self.found) < _MAX_PICTURES
        picture = encoded(shown()) if has_room else None
        unread = digest(content) if content else _WHOLE_FILE
        self.found.append(Omission(what, item, True, unread, (picture,) if picture else ()))
        return picture

    def picture(self, description: str, size: Size | None, content: bytes | None, shown: Shown, place: str = "") -> str:
        """The words that stand in for a picture, so that nobody takes its absence for the author's omission."""
        description, picture = one_line(description), None
        is_decoration = _DECORATION.search(f"{description} {place}")
        if is_small(size) or (is_decoration and (size is None or size[0] * size[1] < SMALL_PICTURE)):
            unread = digest(content) if content else _WHOLE_FILE
            self.found.append(Omission("has small pictures, which were not read", "", False, unread))
        else:
            picture = self.for_a_model("has pictures that were not read", place or quoted(description), shown, content)
        return mark(f"{UNREAD}: {description}" if description else UNREAD, picture)

    def bitmap(self, description: str, content: bytes) -> str:
        """`picture` for one that is laid out nowhere, such as a file, and so is as large as its pixels."""
        image = opened(content)
        return self.picture(description, size_of(image), content, lambda: image)

    def linked_picture(self, description: str, size: Size | None, address: str) -> str:
        """`picture` for one that a page names by its address. One in the page's folder is known by its bytes too."""
        content = b""
        with suppress(OSError, ValueError):
            path = (self._folder / unquote(urlsplit(address).path)).resolve() if self._folder else None
            if address.startswith("data:"):
                content = base64.b64decode(unquote(address.partition(";base64,")[2]))
            elif path and self._folder and path.is_relative_to(self._folder.resolve()) and path.is_file():
                self.found.append(Omission("", "", False, digest_of_file(path)))
                content = path.read_bytes() if path.suffix.lower() in PICTURE_SUFFIXES else b""
        place = "" if address.startswith("data:") else address[:_MAX_ADDRESS_CHARS]
        return self.picture(description, size, address.encode(), lambda: opened(content), place)

    def notices(self) -> list[Notice]:
        alike: dict[tuple[str, bool, bool], list[Omission]] = {}
        for each in self.found:
            alike.setdefault((each.what, each.needs_human, bool(each.pictures)), []).append(each)
        notices: list[Notice] = []
        for (what, needs_human, _), found in alike.items():
            listed = listing(list(dict.fromkeys(each.item for each in found if each.item)))
            pictures = tuple(dict.fromkeys(picture for each in found for picture in each.pictures))
            if what:
                text = f"{self.name} {what}{listed and ': '}{listed}."
                notices.append(Notice(text=text, kind="unread" if needs_human else "remark", pictures=pictures))
        return notices

    def attached_to(self, text: str, file: str, whole_text_id: str | None = None) -> DocumentText:
        """A text with its notices and its provenance. `file` is the digest of its file."""
        unread = {file if each.digest == _WHOLE_FILE else each.digest for each in self.found if each.digest}
        provenance = Provenance(file_digests=[file], unread_digests=sorted(unread), whole_text_id=whole_text_id)
        return DocumentText(text, self.notices(), provenance)


def is_small(size: Size | None) -> bool:
    """Whether a picture has neither room for a table nor the shape of a line of text, such as a price."""
    if size is None:
        return False
    width, height = size
    return width * height < SMALL_PICTURE and (height < _MIN_LINE_POINTS or width < height * STRIP_SHAPE)


def digest(content: bytes | str) -> str:
    return sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()


def digest_of_file(path: Path) -> str:
    """For a file of any size, such as a video."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def quoted(text: str) -> str:
    text = one_line(text)
    return f'"{text[:_MAX_QUOTED_CHARS]}…"' if len(text) > _MAX_QUOTED_CHARS else text and f'"{text}"'


def listing(items: Sequence[str]) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(items[:_MAX_LISTED]) + more
