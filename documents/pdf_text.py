"""A PDF page's visible text, as pieces with their positions. PDFium gives the characters and their order."""

import re
import unicodedata
from collections.abc import Iterator
from ctypes import addressof, c_double
from dataclasses import dataclass
from math import atan2, hypot, pi
from statistics import mode
from typing import Any

from .lines import SYMBOLS
from .pdf_drawing import Box, around, raw
from .visibility import MIN_POINTS

UNREADABLE = "\ufffd"

_HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen at the end of a line
_WORD = re.compile(rf"[^\s{_HYPHENS}]*[\d{_HYPHENS}]|[^\s{_HYPHENS}]+")  # ends at its last digit, which may be raised
_NO_SPACE = "\x1f"  # parts words as a space does, and is then dropped
_TONES = "\u0e48\u0e49\u0e4a\u0e4b\u0e4c"
# Ligatures, and the private codes that Thai fonts give to shifted vowels and tone marks.
_PLAIN = {
    **dict.fromkeys([*range(9), *range(14, 28), *range(0xD800, 0xE000)], UNREADABLE),
    **dict.fromkeys(map(ord, _HYPHENS), "-"),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
    **dict(enumerate(f"ฐ\u0e34\u0e35\u0e36\u0e37{_TONES * 2}ญ\u0e31\u0e4d\u0e47{_TONES}\u0e38\u0e39\u0e3a", 0xF700)),
    **SYMBOLS,
    ord(_NO_SPACE): "",
}
_UNUSUAL = re.compile(f"[{''.join(map(chr, _PLAIN))}]")

# Distances in this file and in the layout are shares of the font's size.
SPACE = 0.15
CELL_GAP = 0.9
_WIDEST_SPACE = 0.45  # where the page has upright lines, which part cells that nearly touch


@dataclass(slots=True)
class Piece:
    """Text on one baseline with no gap wider than a space."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    follows_space: bool = False
    """The file has a space character before it, as prose has and most tables do not."""
    is_hidden: bool = False


class PageText:
    def __init__(self, page: Any) -> None:
        self._x, self._y, self._box, self._matrix = c_double(), c_double(), raw.FS_RECTF(), raw.FS_MATRIX()
        self._load(page)
        sample = [n for n in range(0, len(self.text), len(self.text) // 15 + 1) if not self.text[n].isspace()]
        self._turns = mode([self._turns_at(index) for index in sample] or [0])
        if page.get_rotation() != (degrees := -90 * self._turns % 360):  # PDFium orders words as the page is shown
            page.set_rotation(degrees)
            self._load(page)

    def _load(self, page: Any) -> None:
        self.text_page = page.get_textpage()
        self._handle, count = self.text_page.raw, self.text_page.count_chars()
        self.text: str = self.text_page.get_text_range(errors="surrogatepass")
        if len(self.text) != count:  # it leaves out control codes, which would shift every position after them
            self.text = "".join(chr(min(raw.FPDFText_GetUnicode(self._handle, n), 0x10FFFF)) for n in range(count))
        # The Thai vowel ำ is drawn as two glyphs. PDFium measures only the first, and takes the second for a space.
        self.text = re.sub("(?<=ำ) (?=[ก-๛])", lambda at: _NO_SPACE if self._is_added(at.start()) else " ", self.text)

    def upright(self, box: Box) -> Box:
        """A box as it lies once the page is turned to be read."""
        for _ in range(self._turns):
            box = around([(-box[1], box[0]), (-box[3], box[2])])
        return box

    def pieces(self, hidden: set[int], rules: list[Box]) -> list[Piece]:
        """`rules` are upright. Where one passes through the text, it is struck out."""
        level = [rule for rule in rules if rule[2] - rule[0] > rule[3] - rule[1]]
        pieces: list[Piece] = []
        for piece, start, end in self._phrases(has_walls=len(level) < len(rules)):
            low, high = piece.baseline + piece.size * 0.15, piece.baseline + piece.size * 0.55
            strikes = [rule for rule in level if low < (rule[1] + rule[3]) / 2 < high and _strikes(rule, piece)]
            if strikes or (hidden and not hidden.isdisjoint(range(start, end))):
                pieces += self._by_character(start, end, hidden, strikes)
            else:
                pieces.append(piece)
        for piece in pieces:
            piece.text = piece.text.translate(_PLAIN) if _UNUSUAL.search(piece.text) else piece.text
            piece.is_hidden = piece.is_hidden or piece.size < MIN_POINTS
        return pieces

    def _phrases(self, has_walls: bool) -> Iterator[tuple[Piece, int, int]]:
        """Words joined into pieces, each with its range of characters. A word costs calls, so few are made."""
        piece, first, last = None, 0, 0
        starts: set[float] = set()  # a word where another piece starts may be a table's next cell
        for start, end in self._words():
            left, right, baseline = self._extent(start, end)
            is_level = piece and abs(baseline - piece.baseline) < 0.5 and round(left, 1) not in starts
            widest = _WIDEST_SPACE if has_walls and self.text[start - 1] != _NO_SPACE else CELL_GAP
            if piece and is_level and -1 < left - piece.right < piece.size * widest:
                piece.right, last = right, end
                continue
            if piece:
                piece.text = self.text[first:last]
                yield piece, first, last
            piece, first, last = self._piece(start, end), start, end
            starts.add(round(left, 1))
        if piece:
            piece.text = self.text[first:last]
            yield piece, first, last

    def _words(self) -> Iterator[tuple[int, int]]:
        """A word that ends in raised or lowered digits is cut before them."""
        for word in _WORD.finditer(self.text):
            start, end = word.span()
            if end - start > 1 and self.text[end - 1].isdecimal() and self._object(start) != self._object(end - 1):
                baselines = [self._extent(index, index + 1)[2] for index in range(start, end)]
                for index, baseline in enumerate(baselines[1:], start + 1):
                    if abs(baseline - baselines[index - word.start() - 1]) > 1 and self._turns_at(index) == self._turns:
                        yield start, index
                        start = index
            yield start, end

    def _by_character(self, start: int, end: int, hidden: set[int], strikes: list[Box]) -> list[Piece]:
        """A piece cut where its characters become hidden or struck out, and where they cease to be."""
        runs: list[tuple[tuple[bool, bool], list[int]]] = []
        for index in (index for index in range(start, end) if not self.text[index].isspace()):
            left, right, _ = self._extent(index, index + 1)
            state = (index in hidden, any(rule[0] < (left + right) / 2 < rule[2] for rule in strikes))
            if not runs or (runs[-1][0] != state and not unicodedata.combining(self.text[index])):
                runs.append((state, []))
            runs[-1][1].append(index)
        pieces: list[Piece] = []
        for (is_hidden, is_struck), indexes in runs:
            pieces.append(piece := self._piece(indexes[0], indexes[-1] + 1))
            piece.text, piece.is_hidden = f"~~{piece.text}~~" if is_struck else piece.text, is_hidden
        return pieces

    def _piece(self, start: int, end: int) -> Piece:
        raw.FPDFText_GetMatrix(self._handle, start, self._matrix)
        size = abs(raw.FPDFText_GetFontSize(self._handle, start)) * hypot(self._matrix.c, self._matrix.d)
        follows_space = self.text[start - 1 : start] == " " and not self._is_added(start - 1)
        return Piece(self.text[start:end], *self._extent(start, end), size, follows_space)

    def _extent(self, start: int, end: int) -> tuple[float, float, float]:
        """The left, right and baseline of some characters."""
        box = self._box
        raw.FPDFText_GetCharOrigin(self._handle, start, self._x, self._y)
        raw.FPDFText_GetLooseCharBox(self._handle, end - 1, box)
        x, y = self._x.value, self._y.value
        if not self._turns:
            return x, box.right, y
        left, baseline, _, _ = self.upright((x, y, x, y))
        return left, self.upright((box.left, box.bottom, box.right, box.top))[2], baseline

    def _is_added(self, index: int) -> bool:
        return bool(raw.FPDFText_IsGenerated(self._handle, index))

    def _object(self, index: int) -> int:
        handle = raw.FPDFText_GetTextObject(self._handle, index)
        return addressof(handle.contents) if handle else 0

    def _turns_at(self, index: int) -> int:
        raw.FPDFText_GetMatrix(self._handle, index, matrix := raw.FS_MATRIX())
        return round(-atan2(matrix.b, matrix.a) / (pi / 2)) % 4


def _strikes(rule: Box, piece: Piece) -> bool:
    """A line that only happens to cross a label, as a chart's grid does, runs far past it on both sides."""
    overshoot = min(piece.left - rule[0], rule[2] - piece.right)
    return rule[0] < piece.right and piece.left < rule[2] and overshoot < 2 * piece.size
