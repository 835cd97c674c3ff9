"""A PDF's pages as text.

Characters are taken in the order they are drawn, which is reading order for word processors and browsers. Where the
file says what a group of glyphs stands for (ActualText), that wins: without it Thai loses its vowels and tone marks.
"""

import io
import logging
import re
import unicodedata
import zlib
from collections.abc import Iterator
from typing import Any, cast

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.utils import apply_matrix_pt, decode_text

from ..debate.errors import InputError
from .files import MAX_MARKUP_BYTES
from .lines import picture
from .pdf_layout import Glyph, page_lines

logging.getLogger("pdfminer").addHandler(logging.NullHandler())  # or its remarks on fonts go to stderr

_UNREADABLE = "\ufffd"
_TONES = "\u0e48\u0e49\u0e4a\u0e4b\u0e4c"
# Ligatures, and the private codes that Thai fonts give to shifted vowels and tone marks.
_PLAIN = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
    **dict(enumerate(f"ฐ\u0e34\u0e35\u0e36\u0e37{_TONES * 2}ญ\u0e31\u0e4d\u0e47{_TONES}\u0e38\u0e39\u0e3a", 0xF700)),
    0: _UNREADABLE,
}


def pdf_pages(data: bytes, name: str) -> Iterator[str]:
    _check_streams(data, name)
    try:
        document = PDFDocument(PDFParser(io.BytesIO(data)))
    except PDFEncryptionError:
        raise InputError(f"{name} is encrypted. Save a copy without the password.") from None
    resources = PDFResourceManager()
    device = _Collector(resources)
    interpreter = PDFPageInterpreter(resources, device)
    has_text = False
    for number, page in enumerate(PDFPage.create_pages(document), 1):
        device.glyphs, device.largest_picture = [], 0
        interpreter.process_page(page)
        text = "\n".join(page_lines(device.glyphs))
        if text.count(_UNREADABLE) > 2 + len(text) * 0.05:
            raise InputError(
                f"{name}, page {number}, has fonts that hide its text. Run OCR on it, or use the original."
            )
        # A scanner's stamp or a page number does not make a scan readable.
        if device.largest_picture > 0.5 and len(text) < 50:
            text = f"{text}\n{picture(f'page {number} is scanned or a picture')}".strip()
        else:
            has_text = has_text or bool(text)
            text = f"{text}\n{picture()}".strip() if device.largest_picture > 0.1 else text
        yield text
    if not has_text:
        raise InputError(f"{name} has no text: it is scanned or blank. Run OCR on it, or use the original.")


def _check_streams(data: bytes, name: str) -> None:
    """pdfminer inflates without a limit, and reads what it can of a damaged file without saying so."""
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-4096:]:
        raise ValueError("its end is missing")
    room, is_encrypted = MAX_MARKUP_BYTES, b"/Encrypt" in data
    for stream in re.finditer(rb">>\s*stream\r?\n(?!\s*endstream)", data):
        entries = data[max(stream.start() - 1000, 0) : stream.start()].rpartition(b"obj")[2]
        if is_encrypted or re.search(rb"/Subtype\s*/Image", entries) or not re.search(rb"/Filter[\s[]*/Fl", entries):
            continue
        inflater, position = zlib.decompressobj(), stream.end()
        while not inflater.eof and position < len(data):
            room -= len(inflater.decompress(data[position : position + 4096]))
            position += 4096
            if room < 0:
                raise InputError(f"{name} unpacks past the size limit of {MAX_MARKUP_BYTES // 10**6} MB. Split it.")


class _Collector(PDFPageAggregator):
    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.glyphs: list[Glyph] = []
        self.largest_picture = 0.0
        """As a share of the page."""
        self._page_area = 1.0
        self._dot: tuple[float, float] | None = None
        self._spans: list[tuple[int, object]] = []

    def begin_page(self, page: PDFPage, ctm: Any) -> None:
        super().begin_page(page, ctm)
        self._page_area, self._spans = max(self.cur_item.width * self.cur_item.height, 1), []

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        actual = cast(dict[str, object], props).get("ActualText") if isinstance(props, dict) else None
        self._spans.append((len(self.glyphs), actual))

    def end_tag(self) -> None:
        start, actual = self._spans.pop() if self._spans else (0, None)
        if isinstance(actual, bytes) and (glyphs := self.glyphs[start:]):
            right = max(glyph.right for glyph in glyphs)
            self.glyphs[start:] = [glyphs[0]._replace(text=decode_text(actual), right=right)]

    def render_char(self, *args: Any, **kwargs: Any) -> float:
        advance = super().render_char(*args, **kwargs)
        char = self.cur_item._objs.pop()  # pyright: ignore[reportPrivateUsage]
        if isinstance(char, LTChar):
            glyph = _glyph(char)
            dot, self._dot = self._dot, None
            if dot and 0 < glyph.left - dot[0] < 2 * glyph.size and abs(dot[1] - glyph.baseline) < glyph.size / 2:
                self.glyphs.append(glyph._replace(text="•", left=dot[0], right=dot[0]))
                self._spans = [(start + (start == len(self.glyphs) - 1), actual) for start, actual in self._spans]
            self.glyphs.append(glyph)
        return advance

    def handle_undefined_char(self, font: Any, cid: int) -> str:
        return _UNREADABLE

    def render_image(self, name: str, stream: Any) -> None:
        self.largest_picture = max(self.largest_picture, self.cur_item.width * self.cur_item.height / self._page_area)

    def paint_path(self, gstate: Any, stroke: bool, fill: bool, evenodd: bool, path: Any) -> None:
        """Browsers draw a bullet as a small circle. Other shapes hold no text."""
        if fill and len(path) < 40 and any(segment[0] == "c" for segment in path):
            xs, ys = zip(*(apply_matrix_pt(self.ctm, step[-2:]) for step in path if len(step) > 2), strict=True)
            if max(xs) - min(xs) < 8 and max(ys) - min(ys) < 8:
                self._dot = (max(xs), min(ys))


def _glyph(char: LTChar) -> Glyph:
    """Measured along the writing direction, so that a rotated page reads like any other."""
    a, b, _, _, x, y = char.matrix
    text = char.get_text().translate(_PLAIN)
    if abs(a) >= abs(b):
        left, right, baseline = (char.x0, char.x1, y) if a > 0 else (-char.x1, -char.x0, -y)
        return Glyph(text, left, right, baseline, char.height)
    left, right, baseline = (char.y0, char.y1, -x) if b > 0 else (-char.y1, -char.y0, x)
    return Glyph(text, left, right, baseline, char.width)
