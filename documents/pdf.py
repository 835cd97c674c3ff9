"""A PDF's pages as text."""

import re
import zlib
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_ushort
from dataclasses import replace
from typing import Any

from ..debate.errors import InputError
from ..debate.pictures import mark
from .drawn_charts import note_chart
from .files import MAX_MARKUP_BYTES
from .lines import comment, one_line
from .omissions import SMALL_PICTURE, Omissions, Size, is_small, quoted
from .pdf_characters import Characters
from .pdf_drawing import Box, Drawing, around, pdfium, raw, shared
from .pdf_layout import page_lines
from .pdf_rendering import Rendering
from .pdf_text import UNREADABLE, PageText, Piece

_ANSWER_SIZE = 10
_COVERS = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_HIGHLIGHT)
_UNREAD_NOTES = (
    *(raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_LINE, raw.FPDF_ANNOT_POLYLINE, raw.FPDF_ANNOT_STAMP),
    *(raw.FPDF_ANNOT_FILEATTACHMENT, raw.FPDF_ANNOT_SOUND, raw.FPDF_ANNOT_MOVIE),
)
_MARGIN = 0.12  # of the page's height: a picture wholly within it is a letterhead
_STAMP_CHARS, _PAGE_CHARS = 50, 300
_OUTLINED_SHAPES = 30  # a page with so many shapes and no text has its letters as outlines


def pdf_pages(data: bytes, name: str, omissions: Omissions) -> Iterator[str]:
    _check_streams(data, name, omissions)
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{name} is encrypted. Save a copy without the password.") from None
        raise
    with closing(document):
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            omissions.add("is an XFA form, whose answers were not read", needs_human=True)
        if document.count_attachments():
            omissions.add("has attached files, which were not read", needs_human=True)
        document.init_forms()
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as page:
                    yield _page_text(page, f"page {number}", omissions)
            except pdfium.PdfiumError:
                omissions.add("has damaged pages, which were not read", f"page {number}", needs_human=True)
                yield f"[Page {number}, not read]"


def _check_streams(data: bytes, name: str, omissions: Omissions) -> None:
    """PDFium reads what it can of a damaged file without saying so."""
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-4096:]:
        raise ValueError("its end is missing")
    contents = set(re.findall(rb"/Contents\s+(\d+)\s+\d+\s+R", data))
    if b"/ObjStm" not in data and contents.difference(re.findall(rb"\b(\d+)\s+\d+\s+obj", data)):
        omissions.add("has lost a page's content", needs_human=True)  # PDFium shows that page as a blank one
    room = MAX_MARKUP_BYTES
    for stream in () if b"/Encrypt" in data else re.finditer(rb">>\s*stream\r?\n(?!\s*endstream)", data):
        entries = data[max(stream.start() - 1000, 0) : stream.start()].rpartition(b"obj")[2]
        if re.search(rb"/Subtype\s*/Image", entries) or not re.search(rb"/Filter[\s[]*/Fl", entries):
            continue
        inflater, position = zlib.decompressobj(), stream.end()
        try:
            while not inflater.eof and position < len(data) and room >= 0:
                room -= len(inflater.decompress(data[position : position + 4096]))
                position += 4096
        except zlib.error:
            omissions.add("is damaged in part, so some of its text may be missing", needs_human=True)
        if room < 0:
            raise InputError(f"{name} unpacks past the size limit of {MAX_MARKUP_BYTES // 10**6} MB. Split it.")


def _page_text(page: Any, place: str, omissions: Omissions) -> str:
    drawing = Drawing(page)
    rendering = Rendering(drawing)
    rendering.drop_shadows()
    content = Characters(drawing)
    comments: list[tuple[str, Box]] = []
    added = [*_annotations(page, drawing, omissions, comments), *drawing.tick_boxes()]
    answers = [(text, content.upright(box)) for text, box in added if text]
    hidden = rendering.hidden_characters(content.text_page, content.text)
    characters = len(content.text) - sum(map(content.text.count, " \r\n"))
    largest = max((_area(shared(one.box, drawing.box)) for one in drawing.pictures), default=0) / _area(drawing.box)
    is_recognised = largest > 0.5 and len(hidden) > max(characters / 2, characters - _PAGE_CHARS / 3)
    if hidden and not is_recognised:
        rendering.set_apart(content.text_page, hidden)
        content = Characters(drawing)
        hidden = rendering.hidden_characters(content.text_page, content.text)
    rules = list(map(content.upright, drawing.rules))
    pieces = PageText(content).pieces(set() if is_recognised else hidden, rules)
    pieces_seen = [replace(piece) for piece in pieces if comments and not piece.is_hidden]  # the layout changes them
    late = [Piece(text, box[0], box[2], _baseline(box), _ANSWER_SIZE, follows_space=True) for text, box in answers]
    text = "\n".join(page_lines(pieces, late, rules, list(map(content.upright, drawing.dots)), place, omissions))
    for words, box in comments:
        text = _with_comment(text, words, content.upright(box), pieces_seen)
    if text.count(UNREADABLE) > 2 + len(text) * 0.05:
        picture = omissions.for_a_model("has fonts that hide its text, which needs OCR", place, rendering.image)
        return mark(f"{place.capitalize()}, not read", picture)
    if re.search(rf"\d{UNREADABLE}|{UNREADABLE}\d", text):
        omissions.add(f"has figures with a character that could not be read ({UNREADABLE})", place, needs_human=True)
    if is_recognised:  # nobody sees that text, so what a model reads in the scan replaces it
        picture = omissions.for_a_model(
            "has scans, whose text was read as OCR left it, unchecked", place, rendering.image
        )
        return mark(f"Scan, as OCR left it:\n{text}\nEnd of the scan", picture) if picture else text
    # A scanner's stamp or a page number does not make a scan readable.
    if (largest > 0.5 and len(text) < _STAMP_CHARS) or (not characters and drawing.count > _OUTLINED_SHAPES):
        words = f", with the words {quoted(text)}" if text else ""
        return omissions.picture(f"{place} is scanned or a picture{words}", None, None, rendering.image, place)
    if not drawing.count:
        omissions.add("has blank pages", place)
    marks: list[str] = []
    if drawing.has_chart() and (picture := note_chart(omissions, place, rendering.image)):
        marks.append(mark("Chart, of which only the labels were read", picture))
    if drawing.pictures:
        size, area = _pictured(drawing, rendering)
        unread = omissions.picture("", size, drawing.picture_bytes(), lambda: rendering.image(area), place)
        marks += [] if is_small(size) else [unread]
    return "\n".join([text, *marks]).strip()


def _with_comment(text: str, words: str, box: Box, pieces: list[Piece]) -> str:
    """A page's text with a comment after the line that it stands beside, or else at the end."""
    lines = text.split("\n") if text else []
    nearest = min(pieces, key=lambda piece: abs(piece.baseline - _baseline(box)), default=None)
    beside = [number for number, line in enumerate(lines, 1) if nearest and one_line(nearest.text) in line]
    place = beside[0] if len(beside) == 1 else len(lines)
    while place < len(lines) and lines[place].startswith(("|", "[Comment")):  # a table stays whole
        place += 1
    return "\n".join([*lines[:place], words, *lines[place:]])


def _pictured(drawing: Drawing, rendering: Rendering) -> tuple[Size, Box]:
    """The size of the picture that matters most, and the area of them all. Letterheads and shading do not count."""
    left, bottom, right, top = drawing.box
    body = (left, bottom + (top - bottom) * _MARGIN, right, top - (top - bottom) * _MARGIN)
    parts = [(one, shared(one.box, drawing.box)) for one in drawing.pictures if _area(shared(one.box, body))]
    seen = [part for one, part in parts if _area(part) < SMALL_PICTURE / 100 or not rendering.is_shading(one)]
    side = (sum(map(_area, seen)) / 2) ** 0.5  # a picture may be cut into pieces
    sizes = [(box[2] - box[0], box[3] - box[1]) for box in seen]
    area = around([corner for box in seen for corner in (box[:2], box[2:])]) if seen else drawing.box
    return next((size for size in sizes if not is_small(size)), (side, side)), area


def _annotations(
    page: Any, drawing: Drawing, omissions: Omissions, comments: list[tuple[str, Box]]
) -> Iterator[tuple[str, Box]]:
    """Form answers and typed notes. Marks on text are added to the drawing, and reviewers' words to `comments`."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind, contents = raw.FPDFAnnot_GetSubtype(note), _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        raw.FPDFAnnot_GetRect(note, rect := raw.FS_RECTF())
        box = (rect.left, min(rect.bottom, rect.top), rect.right, max(rect.bottom, rect.top))
        text = contents if kind == raw.FPDF_ANNOT_FREETEXT else ""
        text = _answer(page.formenv, note) if kind == raw.FPDF_ANNOT_WIDGET else text
        is_off = raw.FPDFAnnot_GetFlags(note) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        if is_off or not _area(shared(box, drawing.box)):
            omissions.hide(text)
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            drawing.rules += _strikes(note) or [box]
        else:
            yield text, box
            if kind in _COVERS:
                drawing.cover(box)
            if kind in _UNREAD_NOTES:
                omissions.add("has stamps, handwriting or attached files, which were not read", needs_human=True)
        if contents and kind not in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_WIDGET):
            comments.append((comment(contents, _string(raw.FPDFAnnot_GetStringValue, note, b"T")), box))
        raw.FPDFPage_CloseAnnot(note)


def _answer(form: Any, field: Any) -> str:
    if not form:  # some tools that join files drop the list of fields, and keep the fields
        answer = _string(raw.FPDFAnnot_GetStringValue, field, b"V")
        state = _string(raw.FPDFAnnot_GetStringValue, field, b"AS")
        return {"": answer, "Off": "☐"}.get(state, "☒")
    kind = raw.FPDFAnnot_GetFormFieldType(form, field)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "☒" if raw.FPDFAnnot_IsChecked(form, field) else "☐"
    options = range(raw.FPDFAnnot_GetOptionCount(form, field))
    chosen = [n for n in options if raw.FPDFAnnot_IsOptionSelected(form, field, n)]
    labels = [_string(raw.FPDFAnnot_GetOptionLabel, form, field, n) for n in chosen]
    return ", ".join(labels) or _string(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _strikes(note: Any) -> list[Box]:
    lines: list[Box] = []
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        raw.FPDFAnnot_GetAttachmentPoints(note, index, quad := raw.FS_QUADPOINTSF())
        middle = (quad.y1 + quad.y3) / 2
        lines.append((min(quad.x1, quad.x2), middle, max(quad.x1, quad.x2), middle))
    return lines


def _string(getter: Any, *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    getter(*arguments, buffer := (c_ushort * (size // 2))(), size)
    return one_line(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0"))


def _baseline(box: Box) -> float:
    """Where the first line of a field stands."""
    return max((box[1] + box[3] - _ANSWER_SIZE * 0.7) / 2, box[3] - _ANSWER_SIZE * 1.5)


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
