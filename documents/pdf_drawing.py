"""What is drawn on a PDF page: its lines, its pictures, and which of its characters cannot be seen."""

from ctypes import addressof, c_float, c_int, c_uint, c_ulong
from functools import cached_property
from itertools import groupby, pairwise
from math import ceil, dist, isclose
from typing import Any, NamedTuple, cast

import numpy as np
import pypdfium2

from .visibility import MIN_CONTRAST, WHITE, blends_in

pdfium = cast(Any, pypdfium2)
raw = pdfium.raw

Box = tuple[float, float, float, float]
"""Left, bottom, right and top, in points."""

_THIN = 2.5  # points: a thinner shape is a line
_DOT, _TICK_BOX = 8, 18  # points: the largest of each
_MAX_SEGMENTS = 400  # a longer path is artwork
_PIXELS_A_POINT, _MAX_PIXELS = 2, 3000
_MAX_LAYERS = 3
_MAX_GLYPHS = 4  # of one letter
_MIN_INK = MIN_CONTRAST * 2 // 3  # a thin stroke is rendered paler than its colour
_LIFT, _SHADOW_OFFSET = 2, 12  # points
_MIN_LIKENESS = 0.85  # the correlation of a text's letters with a drawing of them
_MAX_CORNER_PIXELS = 60  # a shadow has a few at its corners, and a word has more


class _Painted(NamedTuple):
    handle: Any
    order: int
    box: Box
    colour: tuple[int, ...] | None
    """None unless it is one plain, opaque colour."""


class _Ink(NamedTuple):
    """The pixels that some text changes."""

    pixels: Any
    corner: tuple[float, float]
    scale: float

    def is_in(self, box: Box) -> bool:
        return self.within(box).any()

    def within(self, box: Box) -> Any:
        left, top = self.corner
        rows, columns = (
            slice(max(int(start * self.scale), 0), max(ceil(end * self.scale), 0))
            for start, end in ((top - box[3], top - box[1]), (box[0] - left, box[2] - left))
        )
        return self.pixels[rows, columns]


class Drawing:
    def __init__(self, page: Any) -> None:
        self.page, self.box = page, page.get_bbox()
        self.rules: list[Box] = []
        self.dots: list[Box] = []
        """Small round shapes, which is how browsers draw bullets."""
        self.pictures: list[Box] = []
        self.count = 0
        self._squares: list[tuple[Box, bool]] = []
        """Small boxes and rings, and whether each is an outline."""
        self._ticks: list[Box] = []
        self._texts: list[_Painted] = []
        self._transparent: list[_Painted] = []
        self._images: dict[Box, _Painted] = {}
        self._fills: list[_Painted] = []
        self._clips: dict[int, Box] = {}
        self._sides, self._channels = [c_float() for _ in range(4)], [c_uint() for _ in range(4)]
        for index in range(raw.FPDFPage_CountObjects(page)):
            self._add(raw.FPDFPage_GetObject(page.raw, index), None)

    def cover(self, box: Box) -> None:
        """Note something, such as a stamp, that lies over the whole drawing."""
        self._fills.append(_Painted(None, self.count + 1, box, None))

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

    def drop_shadows(self) -> None:
        """A browser gives a text's shadow a transparent copy of the text, for which PDFium would drop the text."""
        painted = np.array([each.box for each in self._texts if each.colour] if self._transparent else [])
        for copy in list(self._transparent) if painted.size else ():
            shifts = painted - copy.box
            is_alike = abs(shifts[:, :2] - shifts[:, 2:]).max(axis=1) < 0.01
            if (is_alike & (abs(shifts).max(axis=1) < _SHADOW_OFFSET)).any():
                raw.FPDFPageObj_Transform(copy.handle, 1, 0, 0, 1, 0, self.box[3])  # it compares inactive text too
                raw.FPDFPageObj_SetIsActive(copy.handle, False)
                self._transparent = [each for each in self._transparent if each is not copy]
                self._texts = [each for each in self._texts if each is not copy]

    def is_shading(self, picture: Box) -> bool:
        """Whether a picture lies behind something and has no detail, as a shadow or a gradient has none."""
        image = self._images.get(picture)
        later = [each.box for each in self._texts + self._fills if image and each.order > image.order]
        if not image or not later or not _overlaps(later, [picture]).any():
            return False
        if not (handle := raw.FPDFImageObj_GetRenderedBitmap(self.page.pdf.raw, self.page.raw, image.handle)):
            return False
        pixels = (bitmap := pdfium.PdfBitmap.from_raw(handle)).to_numpy().astype(np.float32)
        bitmap.close()
        pixels[..., :3] *= pixels[..., 3:] / 255
        corners = abs(np.diff(np.diff(pixels, axis=0), axis=1)).max(axis=2) > MIN_CONTRAST  # straight edges cancel
        return corners.sum() < _MAX_CORNER_PIXELS and pixels.shape[1] > (picture[2] - picture[0]) / 2

    @cached_property
    def last_glyphs(self) -> dict[int, Box]:
        """Where each letter of several glyphs ends, by the address of its first."""
        runs = [list(run) for mark, run in groupby(self._texts, lambda each: _innermost_mark(each.handle)) if mark]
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
            self._texts.append(_Painted(handle, self.count, box, self._colour(handle) if is_plain else None))
            self._transparent += self._texts[-1:] if is_plain and not self._channels[3].value else []
        elif kind == raw.FPDF_PAGEOBJ_FORM:
            for index in range(raw.FPDFFormObj_CountObjects(handle)):
                self._add(raw.FPDFFormObj_GetObject(handle, index), _matrix(handle, outer))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            self._add_path(handle, outer, box)
        else:
            self._fills.append(_Painted(handle, self.count, box, None))
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(box)
                self._images[box] = self._fills[-1]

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
            self._fills.append(_Painted(handle, self.count, box, self._colour(handle) if is_filled else None))
        if is_stroked and count < _MAX_SEGMENTS and not is_small:
            matrix = _matrix(handle, outer)
            segments = [raw.FPDFPath_GetPathSegment(handle, index) for index in range(count)]
            for start, end in pairwise(segments):
                line = around([matrix.on_point(*_point(start)), matrix.on_point(*_point(end))])
                is_straight = raw.FPDFPathSegment_GetType(end) == raw.FPDF_SEGMENT_LINETO
                self.rules += [line] if is_straight and min(line[2] - line[0], line[3] - line[1]) < _THIN else []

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

    def hidden_characters(self, text_page: Any, text: str) -> set[int]:
        """The characters that change nothing when the page is rendered with and without them."""
        found: set[int] = set()
        for index, character in enumerate(text if self._inks else ""):
            handle = None if character.isspace() else raw.FPDFText_GetTextObject(text_page.raw, index)
            if handle and (ink := self._inks.get(addressof(handle.contents))):
                box = text_page.get_charbox(index)
                if box[3] > box[1] and not ink.is_in(_middle(box) if character.isalnum() else box):
                    found.add(index)
        return found

    def set_apart(self, text_page: Any, characters: set[int]) -> None:
        """Lift the texts with these characters a little, or PDFium takes a correction over them for a bold copy."""
        handles = [raw.FPDFText_GetTextObject(text_page.raw, index) for index in characters]
        for key, handle in {addressof(handle.contents): handle for handle in handles}.items():
            raw.FPDFPageObj_Transform(handle, 1, 0, 0, 1, 0, _LIFT)
            left, top = self._inks[key].corner
            self._inks[key] = self._inks[key]._replace(corner=(left, top + _LIFT))

    @cached_property
    def _inks(self) -> dict[int, _Ink]:
        """By text object. Rendering is slow, so only text that something might hide is tried."""
        drawn = self._drawn_as_pictures()
        if not (doubtful := [each for each in self._doubtful() if each.order not in drawn]):
            return {}
        # Texts that lie on each other are tried apart, so that a correction does not vouch for what it covers.
        boxes = [each.box for each in doubtful]
        depths = np.triu(_overlaps(boxes, boxes), 1).sum(axis=1).clip(max=_MAX_LAYERS).tolist()
        area = shared(self.box, around([corner for box in boxes for corner in (box[:2], box[2:])]))
        scale = min(_PIXELS_A_POINT, _MAX_PIXELS / max(area[2] - area[0], area[3] - area[1], 1))

        def rendered(layer: int | None) -> Any:
            for each, depth in zip(doubtful, depths, strict=True):
                raw.FPDFPageObj_SetIsActive(each.handle, depth == layer)
            return self._pixels(area, scale)

        bare = rendered(None)
        inks = {n: _Ink(abs(rendered(n) - bare) > _MIN_INK, (area[0], area[3]), scale) for n in set(depths)}
        for each in doubtful:
            raw.FPDFPageObj_SetIsActive(each.handle, True)
        return {addressof(each.handle.contents): inks[depth] for each, depth in zip(doubtful, depths, strict=True)}

    def _drawn_as_pictures(self) -> set[int]:
        """A browser draws a gradient's letters as a picture, and lays transparent text on it for searching."""
        if not self._transparent:
            return set()
        scale = min(_PIXELS_A_POINT, _MAX_PIXELS / max(self.box[2] - self.box[0], self.box[3] - self.box[1], 1))
        for each in self._texts:
            raw.FPDFPageObj_SetIsActive(each.handle, False)
        bare = self._pixels(self.box, scale)
        for each in self._transparent:
            raw.FPDFPageObj_SetIsActive(each.handle, True)
            raw.FPDFPageObj_SetFillColor(each.handle, 0, 255, 0, 255)
        letters = abs(self._pixels(self.box, scale) - bare).max(axis=2)
        for each in self._texts:
            raw.FPDFPageObj_SetIsActive(each.handle, True)
        inks = [_Ink(pixels, (self.box[0], self.box[3]), scale) for pixels in (letters, bare.sum(axis=2))]
        drawn: set[int] = set()
        for each in self._transparent:
            raw.FPDFPageObj_SetFillColor(each.handle, 0, 0, 0, 0)
            a, b = (ink.within(each.box).ravel() for ink in inks)
            if a.size and a.std() and b.std() and abs(np.corrcoef(a, b)[0, 1]) > _MIN_LIKENESS:
                drawn.add(each.order)
        return drawn

    def _doubtful(self) -> list[_Painted]:
        if not self._texts:
            return []
        layers = [_Painted(None, 0, self.box, WHITE), *self._fills]
        overlaps = _overlaps([each.box for each in self._texts], [each.box for each in layers])
        return [
            text
            for text, row in zip(self._texts, overlaps, strict=True)
            if text.colour is None or any(_may_hide(layers[int(index)], text) for index in row.nonzero()[0])
        ]

    def _pixels(self, area: Box, scale: float) -> Any:
        width, height = (max(ceil(side * scale), 1) for side in (area[2] - area[0], area[3] - area[1]))
        bitmap = pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)
        bitmap.fill_rect((*WHITE, 255), 0, 0, width, height)
        rotation = self.page.get_rotation()
        self.page.set_rotation(0)
        corner = (self.box[0] - area[0], area[3] - self.box[3], self.box[2] - self.box[0], self.box[3] - self.box[1])
        raw.FPDF_RenderPageBitmap(bitmap, self.page, *(round(each * scale) for each in corner), 0, raw.FPDF_ANNOT)
        self.page.set_rotation(rotation)
        return bitmap.to_numpy().astype(np.int16)


def around(points: list[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def shared(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def _may_hide(layer: _Painted, text: _Painted) -> bool:
    return layer.order > text.order or layer.colour is None or blends_in(text.colour, [layer.colour])


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] - 2 < inner[0] and outer[1] - 2 < inner[1] and inner[2] < outer[2] + 2 and inner[3] < outer[3] + 2


def _is_centred(outer: Box, inner: Box) -> bool:
    margins = [abs(a - b) for a, b in zip(outer, inner, strict=True)]
    return max(margins) - min(margins) < 0.5


def _is_arrowhead(path: Any) -> bool:
    """Its two strokes are equally long, and a tick's are not."""
    start, tip, end = (_point(raw.FPDFPath_GetPathSegment(path, index)) for index in range(3))
    return isclose(dist(start, tip), dist(tip, end), rel_tol=0.1)


def _middle(box: Box) -> Box:
    """A box drawn by hand over text often leaves its tips showing."""
    across, up = (box[2] - box[0]) * 0.15, (box[3] - box[1]) * 0.25
    return box[0] + across, box[1] + up, box[2] - across, box[3] - up


def _overlaps(texts: list[Box], others: list[Box]) -> Any:
    """Whether each text overlaps each of the others by more than a point."""
    a, b = (np.array(texts) + np.array([1, 1, -1, -1])).T[:, :, None], np.array(others).T
    return (a[0] < b[2]) & (b[0] < a[2]) & (a[1] < b[3]) & (b[1] < a[3])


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
