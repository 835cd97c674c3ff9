"""What is drawn on a PDF page: its texts, lines, pictures and tick boxes."""

from ctypes import addressof, c_float, c_int, c_uint, c_ulong, create_string_buffer
from functools import cached_property
from itertools import groupby
from math import dist, isclose
from typing import Any, NamedTuple, cast

import pypdfium2

from .drawn_charts import MIN_MARKS, are_bars
from .visibility import WHITE

pdfium = cast(Any, pypdfium2)
raw = pdfium.raw

Box = tuple[float, float, float, float]
"""Left, bottom, right and top, in points."""

_THIN = 2.5  # points: a thinner shape is a line
_DOT, _TICK_BOX = 8, 18  # points: the largest of each
_BOX_SEGMENTS = 5
_MAX_SEGMENTS = 400  # a longer path is artwork
_MIN_CHART, _MIN_STROKE = 72, 15  # points: a smaller shape may be a logo
_MAX_GLYPHS = 4  # of one letter


class Painted(NamedTuple):
    handle: Any
    order: int
    box: Box
    colour: tuple[int, ...] | None
    """None unless it is one plain, opaque colour."""


class Drawing:
    def __init__(self, page: Any) -> None:
        self.page, self.box = page, page.get_bbox()
        self.rules: list[Box] = []
        self.dots: list[Box] = []
        """Small round shapes, which is how browsers draw bullets."""
        self.pictures: list[Painted] = []
        self.count = 0
        self._squares: list[tuple[Box, bool]] = []
        """Small boxes and rings, and whether each is an outline."""
        self._ticks: list[Box] = []
        self.texts: list[Painted] = []
        self.transparent: list[Painted] = []
        self.fills: list[Painted] = []
        self._bars: list[Box] = []
        self._slants = 0
        self._clips: dict[int, Box] = {}
        self._sides, self._channels = [c_float() for _ in range(4)], [c_uint() for _ in range(4)]
        for index in range(raw.FPDFPage_CountObjects(page)):
            self._add(raw.FPDFPage_GetObject(page.raw, index), None)

    def cover(self, box: Box) -> None:
        """Note something, such as a stamp, that lies over the whole drawing."""
        self.fills.append(Painted(None, self.count + 1, box, None))

    def picture_bytes(self) -> bytes:
        """The page's pictures as they are stored."""
        parts: list[bytes] = []
        for image in (picture.handle for picture in self.pictures):
            size = raw.FPDFImageObj_GetImageDataRaw(image, None, 0)
            raw.FPDFImageObj_GetImageDataRaw(image, buffer := create_string_buffer(size), size)
            parts.append(buffer.raw)
        return b"".join(parts)

    def has_chart(self) -> bool:
        """Whether shapes make a graph's line, a pie or bars. A box with text in it is a cell or a highlight."""
        empty = (bar for bar in self._bars if not any(_overlap(bar, text.box) for text in self.texts))
        return self._slants >= MIN_MARKS or (are_bars(self._bars) and are_bars(empty))

    def tick_boxes(self) -> list[tuple[str, Box]]:
        """Those of a printed form, and its radio buttons. Where none is marked, they may be a chart's legend."""
        boxes: list[tuple[str, Box]] = []
        has_rings = sum(is_outline for _, is_outline in self._squares) > 1
        for square, is_outline in self._squares:
            is_chosen = has_rings and any(_holds(square, dot) and _is_centred(square, dot) for dot in self.dots)
            is_marked = is_chosen or any(_holds(square, tick) for tick in self._ticks)
            if (is_marked or is_outline) and not (boxes and _holds(boxes[-1][1], square)):  # it may be drawn twice
                boxes.append(("☒" if is_marked else "☐", square))
        self.dots = [dot for dot in self.dots if not any(_holds(square, dot) for _, square in boxes)]
        return boxes if any(mark == "☒" for mark, _ in boxes) else []

    @cached_property
    def last_glyphs(self) -> dict[int, Box]:
        """Where each letter of several glyphs ends, by the address of its first."""
        runs = [list(run) for mark, run in groupby(self.texts, lambda each: _innermost_mark(each.handle)) if mark]
        return {addressof(run[0].handle.contents): run[-1].box for run in runs if len(run) <= _MAX_GLYPHS}

    def _add(self, handle: Any, outer: Any) -> None:
        """`outer` is the matrix of the group that holds the object, if one does."""
        self.count += 1
        kind = raw.FPDFPageObj_GetType(handle)
        raw.FPDFPageObj_GetBounds(handle, *self._sides)
        left, bottom, right, top = self._sides
        box = (left.value, bottom.value, right.value, top.value)
        box = outer.on_rect(*box) if outer else box
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            is_plain = not outer and raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_FILL
            is_plain = is_plain and _holds(self._clip(handle), box) and not _is_in_layer(handle)
            self.texts.append(Painted(handle, self.count, box, self._colour(handle) if is_plain else None))
            self.transparent += self.texts[-1:] if is_plain and not self._channels[3].value else []
        elif kind == raw.FPDF_PAGEOBJ_FORM:
            for index in range(raw.FPDFFormObj_CountObjects(handle)):
                self._add(raw.FPDFFormObj_GetObject(handle, index), _matrix(handle, outer))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            self._add_path(handle, outer, box)
        else:
            self.fills.append(Painted(handle, self.count, box, None))
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(self.fills[-1])

    def _add_path(self, handle: Any, outer: Any, box: Box) -> None:
        width, height = box[2] - box[0], box[3] - box[1]
        if min(width, height) < _THIN:
            self.rules.append(box)
            return
        is_filled, is_stroked, count = c_int(), c_int(), raw.FPDFPath_CountSegments(handle)
        raw.FPDFPath_GetDrawMode(handle, is_filled, is_stroked)
        is_small = max(width, height) < _TICK_BOX
        if is_filled and count > 5 and max(width, height) < _DOT:
            self.dots.append(box)
        elif is_small and count < 5 and not is_filled:
            self._ticks += [] if count == 3 and _is_arrowhead(handle) else [box]
        elif is_small and width >= _DOT and abs(width - height) < 1:
            self._squares.append((box, bool(is_stroked)))
        if is_filled or count == 2:  # a thick line covers as a box does
            self.fills.append(Painted(handle, self.count, box, self._colour(handle) if is_filled else None))
        is_coloured = bool(is_filled) and self.fills[-1].colour != WHITE
        if count >= _MAX_SEGMENTS:
            self._slants += MIN_MARKS if not is_filled and width > _MIN_CHART else 0  # a graph of many points
        elif is_coloured and not is_stroked and count == _BOX_SEGMENTS:  # most paths are these, and need no look
            self._bars.append(box)
        elif (is_stroked or is_coloured) and not is_small:
            may_be_chart = max(width, height) > _MIN_CHART and _is_inside(self.box, box)  # artwork runs off the page
            for points, lines in _outlines(handle, _matrix(handle, outer)):
                thin = [line for line in lines if min(line[2] - line[0], line[3] - line[1]) < _THIN]
                self.rules += thin if is_stroked else []
                self._bars += [around(points)] if is_coloured else []
                self._slants += may_be_chart * sum(dist(a[:2], a[2:]) > _MIN_STROKE for a in lines if a not in thin)

    def _colour(self, handle: Any) -> tuple[int, ...] | None:
        red, green, blue, alpha = self._channels
        is_known = raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha)
        return (red.value, green.value, blue.value) if is_known and alpha.value == 255 else None

    def _clip(self, handle: Any) -> Box:
        """The part of the page that an object is confined to."""
        clip, box = raw.FPDFPageObj_GetClipPath(handle), self.box
        for path in range(raw.FPDFClipPath_CountPaths(clip)):
            if first := raw.FPDFClipPath_GetPathSegment(clip, path, 0):
                if (key := addressof(first.contents)) not in self._clips:
                    steps = range(raw.FPDFClipPath_CountPathSegments(clip, path))
                    self._clips[key] = around([_point(raw.FPDFClipPath_GetPathSegment(clip, path, n)) for n in steps])
                box = shared(box, self._clips[key])
        return box


def around(points: list[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def shared(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] - 2 < inner[0] and outer[1] - 2 < inner[1] and inner[2] < outer[2] + 2 and inner[3] < outer[3] + 2


def _is_inside(outer: Box, inner: Box) -> bool:
    return min(inner[0] - outer[0], inner[1] - outer[1], outer[2] - inner[2], outer[3] - inner[3]) > _THIN


def _overlap(a: Box, b: Box) -> bool:
    left, bottom, right, top = shared(a, b)
    return min(right - left, top - bottom) > _THIN


def _outlines(path: Any, matrix: Any) -> list[tuple[list[tuple[float, float]], list[Box]]]:
    """Each separate part of a path: its points, and the boxes around its straight lines."""
    parts: list[tuple[list[tuple[float, float]], list[Box]]] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        kind, point = raw.FPDFPathSegment_GetType(segment), matrix.on_point(*_point(segment))
        if kind == raw.FPDF_SEGMENT_MOVETO or not parts:
            parts.append(([], []))
        elif kind == raw.FPDF_SEGMENT_LINETO:
            parts[-1][1].append(around([parts[-1][0][-1], point]))
        parts[-1][0].append(point)
    return parts


def _is_centred(outer: Box, inner: Box) -> bool:
    margins = [abs(a - b) for a, b in zip(outer, inner, strict=True)]
    return max(margins) - min(margins) < 0.5


def _is_arrowhead(path: Any) -> bool:
    """Its two strokes are equally long, and a tick's are not."""
    start, tip, end = (_point(raw.FPDFPath_GetPathSegment(path, index)) for index in range(3))
    return isclose(dist(start, tip), dist(tip, end), rel_tol=0.1)


def _is_in_layer(handle: Any) -> bool:
    """Whether an object is optional content, which may be switched off. Its mark is named "OC"."""
    size = c_ulong()
    for index in range(raw.FPDFPageObj_CountMarks(handle)):
        name = (raw.FPDF_WCHAR * 3)()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(handle, index), name, 6, size)
        if name[:2] == [ord("O"), ord("C")]:
            return True
    return False


def _innermost_mark(handle: Any) -> int:
    mark = raw.FPDFPageObj_GetMark(handle, max(raw.FPDFPageObj_CountMarks(handle) - 1, 0))
    return addressof(mark.contents) if mark else 0


def _matrix(handle: Any, outer: Any) -> Any:
    raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
    matrix = pdfium.PdfMatrix.from_raw(own)
    return matrix.multiply(outer) if outer else matrix


def _point(segment: Any) -> tuple[float, float]:
    raw.FPDFPathSegment_GetPoint(segment, x := c_float(), y := c_float())
    return x.value, y.value
