"""A PDF page's visible text, as pieces with their positions."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from .lines import symbols
from .pdf_characters import HYPHENS, Characters
from .pdf_drawing import Box
from .visibility import MIN_POINTS

UNREADABLE = "\ufffd"

_WORD = re.compile(rf"[^\s{HYPHENS}]*[\d{HYPHENS}]|[^\s{HYPHENS}]+")  # ends at its last digit, which may be raised
_SYMBOL = re.compile("[\uf020-\uf0ff¨üûþý£]")  # what may be a sign in a font such as Wingdings
_TONES = "\u0e48\u0e49\u0e4a\u0e4b\u0e4c"
# Ligatures, and the private codes that Thai fonts give to shifted vowels and tone marks.
_PLAIN = {
    **dict.fromkeys([*range(9), *range(14, 28), *range(0xD800, 0xE000)], UNREADABLE),
    **dict.fromkeys(map(ord, HYPHENS), "-"),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
    **dict(enumerate(f"ฐ\u0e34\u0e35\u0e36\u0e37{_TONES * 2}ญ\u0e31\u0e4d\u0e47{_TONES}\u0e38\u0e39\u0e3a", 0xF700)),
}
_UNUSUAL = re.compile(f"[{''.join(map(chr, _PLAIN))}]")

# Distances in this file and in the layout are shares of the font's size.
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
    is_slanted: bool = False


class PageText:
    def __init__(self, characters: Characters) -> None:
        self._characters = characters
        text, self._indexes = characters.in_order()
        self.text = _SYMBOL.sub(lambda at: symbols(at[0], characters.font(self._indexes[at.start()])), text)

    def pieces(self, hidden: set[int], rules: list[Box]) -> list[Piece]:
        """`rules` are upright. Where one passes through the text, it is struck out."""
        level = [rule for rule in rules if rule[2] - rule[0] > rule[3] - rule[1]]
        pieces: list[Piece] = []
        for piece, start, end in self._phrases(has_walls=len(level) < len(rules)):
            low, high = piece.baseline + piece.size * 0.15, piece.baseline + piece.size * 0.55
            strikes = [rule for rule in level if low < (rule[1] + rule[3]) / 2 < high and _strikes(rule, piece)]
            piece.is_hidden = bool(hidden) and not hidden.isdisjoint(self._indexes[start:end])
            if (strikes or piece.is_hidden) and not piece.is_slanted:  # a watermark crosses lines and dark boxes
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
        widest = _WIDEST_SPACE if has_walls else CELL_GAP
        starts: set[float] = set()  # a word where another piece starts may be a table's next cell
        for start, end in self._words():
            left, right, baseline = self._extent(start, end)
            is_level = piece and abs(baseline - piece.baseline) < 0.5 and round(left, 1) not in starts
            is_slanted = piece and piece.is_slanted and self._characters.is_slanted(self._indexes[start])
            if piece and (is_slanted or (is_level and -1 < left - piece.right < piece.size * widest)):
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
        characters, indexes = self._characters, self._indexes
        for word in _WORD.finditer(self.text):
            start, end = word.span()
            is_number = end - start > 1 and self.text[end - 1].isdecimal()
            if is_number and characters.object_at(indexes[start]) != characters.object_at(indexes[end - 1]):
                baselines = [self._extent(index, index + 1)[2] for index in range(start, end)]
                for index, baseline in enumerate(baselines[1:], start + 1):
                    is_upright = round(characters.turns_at(indexes[index])) % 4 == characters.turns
                    if abs(baseline - baselines[index - word.start() - 1]) > 1 and is_upright:
                        yield start, index
                        start = index
            yield start, end

    def _by_character(self, start: int, end: int, hidden: set[int], strikes: list[Box]) -> list[Piece]:
        """A piece cut where its characters become hidden or struck out, and where they cease to be."""
        runs: list[tuple[tuple[bool, bool], list[int]]] = []
        for index in (index for index in range(start, end) if not self.text[index].isspace()):
            left, right, _ = self._extent(index, index + 1)
            state = (self._indexes[index] in hidden, any(rule[0] < (left + right) / 2 < rule[2] for rule in strikes))
            if not runs or (runs[-1][0] != state and not unicodedata.combining(self.text[index])):
                runs.append((state, []))
            runs[-1][1].append(index)
        pieces: list[Piece] = []
        for (is_hidden, is_struck), indexes in runs:
            pieces.append(piece := self._piece(indexes[0], indexes[-1] + 1))
            piece.text, piece.is_hidden = f"~~{piece.text}~~" if is_struck else piece.text, is_hidden
        return pieces

    def _piece(self, start: int, end: int) -> Piece:
        characters, first = self._characters, self._indexes[start]
        follows_space = self.text[start - 1 : start] == " " and not characters.is_added(self._indexes[start - 1])
        piece = Piece(self.text[start:end], *self._extent(start, end), characters.size(first), follows_space)
        piece.is_slanted = characters.is_slanted(first)
        return piece

    def _extent(self, start: int, end: int) -> tuple[float, float, float]:
        return self._characters.extent(self._indexes[start], self._indexes[end - 1])


def _strikes(rule: Box, piece: Piece) -> bool:
    """A line that only happens to cross a label, as a chart's grid does, runs far past it on both sides."""
    overshoot = min(piece.left - rule[0], rule[2] - piece.right)
    return rule[0] < piece.right and piece.left < rule[2] and overshoot < 2 * piece.size
