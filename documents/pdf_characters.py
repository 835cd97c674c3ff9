"""A PDF page's characters and where they stand, with PDFium's faults in Thai and Vietnamese put right."""

import re
from bisect import bisect
from collections.abc import Iterator
from ctypes import addressof, c_double, create_string_buffer
from math import atan2, hypot, pi
from statistics import mode
from typing import NamedTuple

from .pdf_drawing import Box, Drawing, around, raw

HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen at the end of a line
SPACE = 0.15
"""The narrowest gap between words, as a share of the font's size."""

_MARK = re.compile("[\u0300-\u036f\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\uf701-\uf70e\uf710-\uf71a]")
_WORD = re.compile(r"\S+")
_THAI = re.compile("[ก-๛]")
_THAI_OR_VIETNAMESE = re.compile("[ก-๛ăĂđĐĩũơƠưƯẠ-ỹ\u0300-\u0323]")
_LINE = re.compile(f"[^\r\n{HYPHENS}]+|.", re.DOTALL)
_SLANT = 0.15  # of a quarter turn: a crooked scan is less
ADDED = -1
"""The index of a space that is not in the file."""


class _Fragment(NamedTuple):
    left: float
    right: float
    baseline: float
    start: int
    end: int


class Characters:
    """Every index is PDFium's, which is that of `text`."""

    def __init__(self, drawing: Drawing) -> None:
        self._drawing, page = drawing, drawing.page
        self._x, self._y, self._box, self._matrix = c_double(), c_double(), raw.FS_RECTF(), raw.FS_MATRIX()
        self._load()
        sample = [n for n in range(0, len(self.text), len(self.text) // 15 + 1) if not self.text[n].isspace()]
        self.turns = mode([round(self.turns_at(index)) % 4 for index in sample] or [0])
        if page.get_rotation() != (degrees := -90 * self.turns % 360):  # PDFium orders words as the page is shown
            page.set_rotation(degrees)
            self._load()

    def _load(self) -> None:
        self.text_page = self._drawing.page.get_textpage()
        self._handle, count = self.text_page.raw, self.text_page.count_chars()
        self.text: str = self.text_page.get_text_range(errors="surrogatepass")
        if len(self.text) != count:  # it leaves out control codes, which would shift every position after them
            self.text = "".join(chr(min(raw.FPDFText_GetUnicode(self._handle, n), 0x10FFFF)) for n in range(count))

    def in_order(self) -> tuple[str, list[int]]:
        """The text as it is seen, and the index of each of its characters.

        Letters that a font lacks are drawn apart from their line, and accents step back. PDFium then gives letters
        out of order, and spaces inside words.
        """
        if not _THAI_OR_VIETNAMESE.search(self.text):
            return self.text, list(range(len(self.text)))
        indexes: list[int] = []
        for line in _LINE.finditer(self.text):
            start, end = line.span()
            is_mixed = _THAI_OR_VIETNAMESE.search(line[0]) and self.object_at(start) != self.object_at(end - 1)
            indexes += self._line_in_order(start, end) if is_mixed or _THAI.search(line[0]) else range(start, end)
        return "".join(map(f"{self.text} ".__getitem__, indexes)), indexes

    def _line_in_order(self, start: int, end: int) -> list[int]:
        fragments = sorted(self._fragments(start, end))
        size, baselines = self.size(fragments[0].start if fragments else start), [each.baseline for each in fragments]
        if not fragments or max(baselines) - min(baselines) > size:
            return list(range(start, end))
        before, *rest = fragments
        indexes, edge = list(range(before.start, before.end)), before.right
        for each in rest:
            is_copy = self.text[each.start : each.end] == self.text[before.start : before.end]
            if is_copy and each.left - before.left < size / 10 and each.start != before.end:  # overprinted, for bold
                continue
            if each.start != before.end or each.left - edge > 2 * size * SPACE:
                space = each.start - 1
                is_spaced = self.text[space] == " " and not self.is_added(space)
                if is_spaced and before.left < self.extent(space, space)[0] < each.left - size / 10:
                    indexes.append(space)
                elif each.left - edge > size * SPACE:
                    indexes.append(ADDED)
            indexes += range(each.start, each.end)
            before, edge = each, max(edge, each.right)
        return indexes

    def _fragments(self, start: int, end: int) -> Iterator[_Fragment]:
        """A line's words, cut where they were drawn in parts. A letter keeps its accents."""
        for word in _WORD.finditer(self.text, start, end):
            for first, stop in self._parts(*word.span()):
                letter = last = stop - 1
                while letter > first and _MARK.match(self.text, letter):
                    letter -= 1
                left, right, baseline = self.extent(first, letter)
                if letter < last:
                    if right < left:  # PDFium says a letter again for an accent that is drawn past the next one
                        continue
                    right = max(right, self.extent(last, last)[1])
                if self.text[last] == "ำ" and self.object_at(letter) == (text := self.object_at(last)):
                    box = self._drawing.last_glyphs.get(text)  # PDFium measures only the first of its glyphs
                    right = max(right, self.upright(box)[2]) if box else right
                if _MARK.match(self.text, first) and self.text[first] != "ำ":
                    left -= self.size(first) / 20  # a lone accent starts where the next letter does
                yield _Fragment(left, right, baseline, first, stop)

    def _parts(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Ranges that each lie in one text object, or are one letter. Halving finds them with few calls."""
        while start < end:
            text = self.object_at(start)
            stop = end
            if self.object_at(end - 1) != text:
                stop = start + 1
                if self.object_at(stop) == text:
                    stop = bisect(range(end), False, stop, key=lambda index: self.object_at(index) != text)
                while stop < end and _MARK.match(self.text, stop):
                    stop += 1
            yield start, stop
            start = stop

    def upright(self, box: Box) -> Box:
        """A box as it lies once the page is turned to be read."""
        for _ in range(self.turns):
            box = around([(-box[1], box[0]), (-box[3], box[2])])
        return box

    def extent(self, first: int, last: int) -> tuple[float, float, float]:
        """The left and baseline of one character, and the right of another, as left, right and baseline."""
        box = self._box
        raw.FPDFText_GetCharOrigin(self._handle, first, self._x, self._y)
        raw.FPDFText_GetLooseCharBox(self._handle, last, box)
        x, y = self._x.value, self._y.value
        if not self.turns:
            return x, box.right, y
        left, baseline, _, _ = self.upright((x, y, x, y))
        return left, self.upright((box.left, box.bottom, box.right, box.top))[2], baseline

    def size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return abs(raw.FPDFText_GetFontSize(self._handle, index)) * hypot(self._matrix.c, self._matrix.d)

    def font(self, index: int) -> str:
        raw.FPDFText_GetFontInfo(self._handle, index, name := create_string_buffer(128), len(name), None)
        return name.value.decode("latin-1")

    def turns_at(self, index: int) -> float:
        """A character's angle, in quarter turns."""
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return -atan2(self._matrix.b, self._matrix.a) / (pi / 2)

    def is_slanted(self, index: int) -> bool:
        return _SLANT < self.turns_at(index) % 1 < 1 - _SLANT

    def is_added(self, index: int) -> bool:
        return index == ADDED or bool(raw.FPDFText_IsGenerated(self._handle, index))

    def object_at(self, index: int) -> int:
        handle = raw.FPDFText_GetTextObject(self._handle, index)
        return addressof(handle.contents) if handle else 0
