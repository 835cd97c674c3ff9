"""The plain form that every format is read into: a line for each paragraph, bullet, heading or table row."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from string import ascii_lowercase, ascii_uppercase, digits

from roman import toRoman

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES

_BREAKS = re.compile("\r\n?|[\v\x85\u2028\u2029]")
_SPACES = str.maketrans({"\xa0": " ", "\xad": None, "\ufeff": None})
_AMOUNT = re.compile(r"(?:[A-Z]{3} )?[^\w]{0,3}\d[\d.,' ]*\D{0,5}")
_ALPHABETS = {"a": ascii_lowercase, "A": ascii_uppercase, "ก": "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ"}
_THAI_DIGITS = str.maketrans(digits, "๐๑๒๓๔๕๖๗๘๙")

MIN_LIFT = 2
"""The points by which text is raised to be a power or a footnote's number."""

# By font, the letters that are typed and what they show.
_SYMBOL_FONTS = {
    "webdings": str.maketrans("acr", "✓☐✗"),
    "wingdings2": str.maketrans("OPQRST£*", "✗✓☒☑☒☒☐☐"),
    "wingdings": str.maketrans("üûþýx¨opr", "✓✗☑☒☒☐☐☐☐"),
    "symbol": str.maketrans("£³±´¸»®-+=<>%m°", "≤≥±×÷≈→-+=<>%µ°"),
}
PRIVATE_SYMBOL = re.compile("[\uf020-\uf0ff]")
_PRIVATE = 0xF000  # Word adds this to the code of a letter in those fonts
_USUAL_SYMBOLS = str.maketrans("üûþýx¨oR", "✓✗☑☒☒☐☐☑") | _SYMBOL_FONTS["symbol"]  # where the font is not known


class Merged(Enum):
    """A table's cell that is part of its neighbour."""

    LEFT = "left"
    UP = "up"


def tidy(text: str) -> str:
    """The same text however it was saved: NFC, "\\n" line ends and no trailing padding."""
    lines = _BREAKS.sub("\n", text).translate(_SPACES).split("\n")
    return unicodedata.normalize("NFC", "\n".join(line.rstrip(" \t\0") for line in lines)).strip(" \t\n")


def one_line(text: str) -> str:
    return " ".join(text.split())


def lines_of(text: str) -> list[str]:
    """The lines that are not empty, with neighbouring struck-out pieces joined."""
    return [line for line in map(one_line, text.replace("~~~~", "").split("\n")) if line]


def table_row(cells: Iterable[str]) -> str:
    """A row as "| a | b |", or nothing if all its cells are empty."""
    cells = [cell.strip().replace("|", "\\|") for cell in cells]
    return one_line(f"| {' | '.join(cells)} |") if any(cells) else ""


def table_lines(grid: Iterable[Sequence[str | Merged]]) -> Iterator[str]:
    """A table's rows. A merged label is repeated in each row or header column that it covers, but a figure is not."""
    above: list[str] = []
    has_header = False
    for row in grid:
        is_header = not has_header and sum(isinstance(cell, str) for cell in row) > 1
        cells: list[str] = []
        for index, cell in enumerate(row):
            if cell is Merged.UP:
                cell = above[index] if index < len(above) else ""
                cell = "[merged with the cell above]" if is_amount(cell) else cell
            elif cell is Merged.LEFT:
                cell = cells[-1] if is_header and cells and not is_amount(cells[-1]) else ""
            cells.append(cell)
        above, has_header = cells, has_header or is_header
        if line := table_row(cells):
            yield line


def is_amount(cell: str) -> bool:
    """Whether a cell is a number with at most a currency or unit. A year is a label, and "$000" a unit."""
    return bool(_AMOUNT.fullmatch(cell)) and not re.fullmatch(r"(19|20|25)\d\d|\D*000\D*", cell)


def struck(text: str) -> str:
    """Text that is struck out, marked line by line."""
    return re.sub(r"\S(.*\S)?", r"~~\g<0>~~", text.replace("~~", ""))


def comment(text: str, author: str | None = None, *, is_resolved: bool = False) -> str:
    """A reviewer's comment, marked so that nobody takes it for the author's words."""
    label = ("Resolved comment" if is_resolved else "Comment") + (f" by {author}" if author else "")
    return one_line(f"[{label}: {text.strip()}]") if text.strip() else ""


def raised(text: str) -> str:
    """Unmarked, a power or a footnote's number would become a digit of the figure before it."""
    return f"^{text}" if re.match(r"[-−+]?\d", text) else text


def symbols(text: str, font: str | None = None) -> str:
    """Text with the ticks, boxes and signs that a font such as Wingdings shows for its letters."""
    name = re.sub(r"^\w+\+|[-,].*|[ '\"]|mt$", "", (font or "").lower())  # a PDF says "ABCDEF+Wingdings-Regular"
    if not (signs := _SYMBOL_FONTS.get(name, {})) and text.isascii():
        return text
    return text.translate(signs | {_PRIVATE + code: sign for code, sign in (signs or _USUAL_SYMBOLS).items()})


def numeral(number: int, first: str) -> str:
    """A list item's number, in the style of a list that starts with `first`: 1, 01, a, A, i, I, ก or ๑."""
    if first in ("i", "I") and 0 < number < 4000:
        return toRoman(number) if first == "I" else toRoman(number).lower()
    if (letters := _ALPHABETS.get(first)) and 0 < number < 1000:
        return letters[(number - 1) % len(letters)] * ((number - 1) // len(letters) + 1)
    return str(number).translate(_THAI_DIGITS) if first == "๑" else str(number).zfill(len(first))


def join_within_limit(parts: Iterable[str], name: str, separator: str = "\n", limit: int = MAX_INPUT_BYTES) -> str:
    """Join the parts of one proposal, stopping as soon as they pass the size limit."""
    kept: list[str] = []
    size = -len(separator)
    for part in parts:
        size += len(part.encode(errors="replace")) + len(separator)
        if size > limit:
            raise InputError(f"{name} has text over the size limit of {limit:,} bytes. Split or shorten it.")
        kept.append(part)
    return separator.join(kept)
