"""What is learnt by rendering a PDF page: which characters cannot be seen, and what its pictures show."""

from ctypes import addressof
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .pdf_drawing import Box, Drawing, Painted, around, pdfium, raw, shared
from .pictures import MOST_PIXELS
from .visibility import MIN_CONTRAST, WHITE, blends_in

_PIXELS_A_POINT, _MAX_PIXELS = 2, 3000
_PIXELS_A_POINT_FOR_MODELS = 4
_MAX_LAYERS = 3
_MIN_INK = MIN_CONTRAST * 2 // 3  # a thin stroke is rendered paler than its colour
_LIFT, _SHADOW_OFFSET = 2, 12  # points
_MIN_LIKENESS = 0.85  # the correlation of a text's letters with a drawing of them
_MAX_CORNER_PIXELS = 60  # a shadow has a few at its corners, and a word has more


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


class Rendering:
    def __init__(self, drawing: Drawing) -> None:
        self.drawing, self.box = drawing, drawing.box
        self._rotation = drawing.page.get_rotation()  # as it is shown: reading its characters may turn it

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
        if not self.drawing.transparent:
            return set()
        scale = min(_PIXELS_A_POINT, _MAX_PIXELS / max(self.box[2] - self.box[0], self.box[3] - self.box[1], 1))
        for each in self.drawing.texts:
            raw.FPDFPageObj_SetIsActive(each.handle, False)
        bare = self._pixels(self.box, scale)
        for each in self.drawing.transparent:
            raw.FPDFPageObj_SetIsActive(each.handle, True)
            raw.FPDFPageObj_SetFillColor(each.handle, 0, 255, 0, 255)
        letters = abs(self._pixels(self.box, scale) - bare).max(axis=2)
        for each in self.drawing.texts:
            raw.FPDFPageObj_SetIsActive(each.handle, True)
        inks = [_Ink(pixels, (self.box[0], self.box[3]), scale) for pixels in (letters, bare.sum(axis=2))]
        drawn: set[int] = set()
        for each in self.drawing.transparent:
            raw.FPDFPageObj_SetFillColor(each.handle, 0, 0, 0, 0)
            a, b = (ink.within(each.box).ravel() for ink in inks)
            if a.size and a.std() and b.std() and abs(np.corrcoef(a, b)[0, 1]) > _MIN_LIKENESS:
                drawn.add(each.order)
        return drawn

    def _doubtful(self) -> list[Painted]:
        if not self.drawing.texts:
            return []
        layers = [Painted(None, 0, self.box, WHITE), *self.drawing.fills]
        overlaps = _overlaps([each.box for each in self.drawing.texts], [each.box for each in layers])
        return [
            text
            for text, row in zip(self.drawing.texts, overlaps, strict=True)
            if text.colour is None or any(_may_hide(layers[int(index)], text) for index in row.nonzero()[0])
        ]

    def _pixels(self, area: Box, scale: float) -> Any:
        width, height = (max(ceil(side * scale), 1) for side in (area[2] - area[0], area[3] - area[1]))
        bitmap = pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)
        bitmap.fill_rect((*WHITE, 255), 0, 0, width, height)
        rotation = self.drawing.page.get_rotation()
        self.drawing.page.set_rotation(0)
        corner = (self.box[0] - area[0], area[3] - self.box[3], self.box[2] - self.box[0], self.box[3] - self.box[1])
        raw.FPDF_RenderPageBitmap(
            bitmap, self.drawing.page, *(round(each * scale) for each in corner), 0, raw.FPDF_ANNOT
        )
        self.drawing.page.set_rotation(rotation)
        return bitmap.to_numpy().astype(np.int16)

    def image(self, area: Box | None = None) -> Image.Image:
        """The page, or an area of it, upright and with its form's answers, for a model to read."""
        (left, bottom, right, top), page = area or self.box, self.drawing.page
        scale = min(_PIXELS_A_POINT_FOR_MODELS, MOST_PIXELS / max(right - left, top - bottom, 1))
        margins = (left - self.box[0], bottom - self.box[1], self.box[2] - right, self.box[3] - top)
        page.set_rotation(self._rotation)  # clockwise, so that the bottom margin goes to the left
        turned = [*margins[self._rotation // 90 :], *margins[: self._rotation // 90]]
        return page.render(scale, crop=turned).to_pil()

    def drop_shadows(self) -> None:
        """A browser gives a text's shadow a transparent copy of the text, for which PDFium would drop the text."""
        painted = np.array([each.box for each in self.drawing.texts if each.colour] if self.drawing.transparent else [])
        for copy in list(self.drawing.transparent) if painted.size else ():
            shifts = painted - copy.box
            is_alike = abs(shifts[:, :2] - shifts[:, 2:]).max(axis=1) < 0.01
            if (is_alike & (abs(shifts).max(axis=1) < _SHADOW_OFFSET)).any():
                raw.FPDFPageObj_Transform(copy.handle, 1, 0, 0, 1, 0, self.box[3])  # it compares inactive text too
                raw.FPDFPageObj_SetIsActive(copy.handle, False)
                self.drawing.transparent = [each for each in self.drawing.transparent if each is not copy]
                self.drawing.texts = [each for each in self.drawing.texts if each is not copy]

    def is_shading(self, picture: Painted) -> bool:
        """Whether a picture lies behind something and has no detail, as a shadow or a gradient has none."""
        later = [each.box for each in self.drawing.texts + self.drawing.fills if each.order > picture.order]
        if not later or not _overlaps(later, [picture.box]).any():
            return False
        page = self.drawing.page
        if not (handle := raw.FPDFImageObj_GetRenderedBitmap(page.pdf.raw, page.raw, picture.handle)):
            return False
        pixels = (bitmap := pdfium.PdfBitmap.from_raw(handle)).to_numpy().astype(np.float32)
        bitmap.close()
        pixels[..., :3] *= pixels[..., 3:] / 255
        corners = abs(np.diff(np.diff(pixels, axis=0), axis=1)).max(axis=2) > MIN_CONTRAST  # straight edges cancel
        return corners.sum() < _MAX_CORNER_PIXELS and pixels.shape[1] > (picture.box[2] - picture.box[0]) / 2


def _may_hide(layer: Painted, text: Painted) -> bool:
    return layer.order > text.order or layer.colour is None or blends_in(text.colour, [layer.colour])


def _middle(box: Box) -> Box:
    """A box drawn by hand over text often leaves its tips showing."""
    across, up = (box[2] - box[0]) * 0.15, (box[3] - box[1]) * 0.25
    return box[0] + across, box[1] + up, box[2] - across, box[3] - up


def _overlaps(texts: list[Box], others: list[Box]) -> Any:
    """Whether each text overlaps each of the others by more than a point."""
    a, b = (np.array(texts) + np.array([1, 1, -1, -1])).T[:, :, None], np.array(others).T
    return (a[0] < b[2]) & (b[0] < a[2]) & (a[1] < b[3]) & (b[1] < a[3])
