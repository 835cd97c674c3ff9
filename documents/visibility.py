"""When text counts as invisible, in any format."""

import re
from collections.abc import Iterable, Sequence

from .omissions import Omissions

Colour = Sequence[float]
"""Red, green and blue, from 0 to 255."""

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
MIN_CONTRAST = 24
MIN_POINTS = 3
MIN_OPACITY = 0.1

_START, _END = "\ud801", "\ud802"  # no decoded text has these lone surrogates
_TAG = "[\U000e0020-\U000e007f]"  # a few of these after a black flag are an emoji
_HIDDEN = re.compile(f"{_START}[^{_END}]*{_END}(?: *{_START}[^{_END}]*{_END})*|{_TAG}{{8,}}")
_REVEALED = {ord(_START): None, ord(_END): None} | {0xE0000 + code: code for code in range(0x20, 0x80)}


def blends_in(colour: Colour | None, backgrounds: Iterable[Colour | None]) -> bool:
    """Whether text is lost on everything that may lie behind it. None is a colour that is not known."""
    return colour is not None and all(
        behind is not None and max(abs(a - b) for a, b in zip(colour, behind, strict=True)) < MIN_CONTRAST
        for behind in backgrounds
    )


def from_hex(code: str | None) -> Colour | None:
    """The colour in "FF0000" or "00FF0000", and None for anything else, such as "auto"."""
    try:
        return tuple(bytes.fromhex(code[-6:])) if code and len(code) in (6, 8) else None
    except ValueError:
        return None


def hidden(text: str) -> str:
    """Mark text as invisible. It is taken out later, so that the pieces of one sentence are quoted together."""
    return _START + text.replace(_START, "").replace(_END, "") + _END if text.strip() else text


def without_hidden(text: str, omissions: Omissions) -> str:
    """Take out and report what `hidden` marked, and the Unicode tag characters, which spell text without showing it."""

    def take_out(match: re.Match[str]) -> str:
        omissions.hide(match[0].translate(_REVEALED))
        return " " if match[0][1].isspace() or match[0][-2].isspace() else ""

    return _HIDDEN.sub(take_out, text)
