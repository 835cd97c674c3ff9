"""What a web page's styles do to its text: hide it, strike it out, or give it its background's colour."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

from .lines import MIN_LIFT
from .visibility import BLACK, MIN_OPACITY, MIN_POINTS, WHITE, Colour, blends_in

_css = cast(Any, tinycss2)
_POINTS = {"": 0.75, "px": 0.75, "pt": 1, "in": 72, "cm": 28.35, "mm": 2.835, "em": 12, "rem": 12}
_FAR_POINTS = 700  # an element moved this far to the left or up is off the screen
_WORD_GAP = 2  # points
_ATTRIBUTES = {
    "color": "color",
    "text": "color",
    "bgcolor": "background",
    "background": "picture",
    "width": "width",
    "height": "height",
    "face": "font-family",
}
_SHORTHANDS = {
    "background-color": "background",
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
}
_OTHER_MEDIA = re.compile("print|speech|max-|prefers|portrait")  # a page is read as a wide screen shows it
_REMOVING = re.compile(
    r"display:none|content-visibility:hidden|transform:scale[xy]?\(0\)|clip-path:inset\((50|100)%\)"
    r"|clip:rect\(([01](px)?[, ]*){4}\)"
)


class Look(NamedTuple):
    """What an element passes on to those inside it."""

    colour: Colour | None = BLACK
    background: Colour | None = WHITE
    is_removed: bool = False
    is_invisible: bool = False
    is_tiny: bool = False

    @property
    def hides_text(self) -> bool:
        return self.is_removed or self.is_invisible or self.is_tiny or blends_in(self.colour, [self.background])

    def inside(self, style: dict[str, str]) -> "Look":
        colour, background, is_invisible = self.colour, self.background, self.is_invisible
        if "background" in style:
            background = _colour(style["background"], background)
        if "picture" in style or (style.get("position") in ("absolute", "fixed") and "background" not in style):
            background = None  # it lies over a picture, or may do
        if style.get("color", "inherit") != "inherit":
            colour = _colour(style["color"], background)
        if "visibility" in style:
            is_invisible = style["visibility"] in ("hidden", "collapse")
        size = points(style.get("font-size", ""))
        is_tiny = self.is_tiny if size is None else size < MIN_POINTS
        return Look(colour, background, self.is_removed or _removes(style), is_invisible, is_tiny)


class Styles:
    """A page's own style sheets. Those that it links to are not fetched."""

    def __init__(self, sheets: list[str]) -> None:
        self._matcher: Any = cssselect2.Matcher()
        for sheet in sheets:
            self._add(_css.parse_stylesheet(sheet, skip_comments=True))

    def _add(self, rules: list[Any]) -> None:
        for rule in rules:
            if rule.type == "qualified-rule":
                try:
                    selectors = cast(Any, cssselect2).compile_selector_list(rule.prelude)
                except cssselect2.SelectorError:
                    continue  # browsers skip such a rule too
                for selector in selectors:
                    self._matcher.add_selector(selector, list(_declarations(rule.content)))
            elif getattr(rule, "lower_at_keyword", "") == "media" and not _OTHER_MEDIA.search(
                _css.serialize(rule.prelude)
            ):
                self._add(_css.parse_rule_list(rule.content or []))

    def of(self, node: Any) -> dict[str, str]:
        """The properties that are set on a cssselect2 element itself, and the text "before" and "after" it."""
        attributes = node.etree_element.attrib
        found = [(name, attributes[old].lower(), False) for old, name in _ATTRIBUTES.items() if old in attributes]
        found += [("display", "none", False)] if "hidden" in attributes else []
        matches = self._matcher.match(node)
        found += [each for _, _, pseudo, rule in matches if not pseudo for each in rule]
        found += _declarations(attributes.get("style", ""))
        style = _winners(found)
        for side in ("before", "after"):
            added = _winners([each for _, _, pseudo, rule in matches if pseudo == side for each in rule])
            if "content" in added and not Look(background=None).inside(added).hides_text:
                style[side] = "".join(_content(added["content"], attributes))
        return style


def _winners(declarations: list[tuple[str, str, bool]]) -> dict[str, str]:
    return {name: value for name, value, _ in sorted(declarations, key=lambda each: each[2])}


def _content(value: str, attributes: dict[str, str]) -> Iterator[str]:
    for token in _css.parse_component_value_list(value):
        if token.type == "string":
            yield re.sub("[\ue000-\uf8ff]", "", token.value)  # an icon font's codes
        elif token.type == "function" and token.lower_name == "attr":
            yield attributes.get(_css.serialize(token.arguments).strip(), "")


def points(length: str) -> float | None:
    match = re.fullmatch(r"(-?\d*\.?\d+)([a-z]*)", length)
    return float(match[1]) * _POINTS[match[2]] if match and match[2] in _POINTS else None


def is_raised(style: dict[str, str]) -> bool:
    lift = points(style.get("vertical-align", "")) or 0
    lift -= (points(style.get("top", "")) or 0) if style.get("position") == "relative" else 0
    return style.get("vertical-align") == "super" or lift >= MIN_LIFT


def stands_apart(style: dict[str, str], outer: dict[str, str]) -> bool:
    """Whether an element is a box of its own in its line, so that its text does not run on from its neighbour's."""
    gaps = (points(style.get(f"{gap}-{side}", "")) or 0 for gap in ("margin", "padding") for side in ("left", "right"))
    is_floating = style.get("float", "none") != "none"
    is_box = is_floating or style.get("display", "inline") not in ("inline", "contents", "none")
    return is_box or outer.get("display", "").endswith(("flex", "grid")) or max(gaps) > _WORD_GAP


def _declarations(source: Any) -> Iterator[tuple[str, str, bool]]:
    for each in _css.parse_blocks_contents(source, skip_comments=True):
        if each.type == "declaration":
            name = _SHORTHANDS.get(each.lower_name) or each.lower_name
            value = _css.serialize(each.value).strip()
            value = value if name == "content" else value.lower()
            if name == "font" and (size := re.search(r"[\d.]+p[xt]|^0\b", value)):
                name, value = "font-size", size[0]
            is_picture = name.startswith("background") and ("url(" in value or "gradient(" in value)
            yield "picture" if is_picture else name, value, each.important


def _colour(value: str, behind: Colour | None) -> Colour | None:
    """A colour as it shows over `behind`. A picture, a gradient or a variable is not known."""
    parsed: Any = parse_color({"none": "transparent"}.get(value, value))
    if not isinstance(parsed, tuple):
        return None
    *channels, opacity = cast(tuple[float, ...], parsed)
    if behind is None and opacity < 1:
        return None
    return [255 * own * opacity + under * (1 - opacity) for own, under in zip(channels, behind or WHITE, strict=True)]


def _removes(style: dict[str, str]) -> bool:
    lengths = {name: length for name, value in style.items() if (length := points(value)) is not None}
    has_no_room = any(lengths.get(side, 1) < 1 for side in ("width", "height", "max-width", "max-height"))
    is_faded = re.fullmatch(r"\d*\.?\d+", style.get("opacity", "")) and float(style["opacity"]) < MIN_OPACITY
    return (
        any(_REMOVING.fullmatch(f"{name}:{value}") for name, value in style.items())
        or bool(is_faded and "animation" not in style)
        or (has_no_room and style.get("overflow") in ("hidden", "clip"))
        or any(lengths.get(side, 0) < -_FAR_POINTS for side in ("left", "top", "text-indent", "margin-left"))
    )
