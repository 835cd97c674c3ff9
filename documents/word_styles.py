"""The formatting that a Word paragraph or run inherits, and the numbers that Word gives to list items."""

import re

from .lines import numeral
from .office import Package, Xml, value

_FIRST_NUMERALS = {
    **{"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"},
    **{"thaiLetters": "ก", "thaiNumbers": "๑", "decimalZero": "01"},
}


class Styles:
    def __init__(self, package: Package) -> None:
        parts = [package.xml(path) for path in package.linked(package.main, "styles", "numbering")]
        self._styles = {each.get("styleId"): each for part in parts for each in part.iterfind("style")}
        self._lists = {each.get("numId"): each for part in parts for each in part.iterfind("num")}
        self._schemes = {each.get("abstractNumId"): each for part in parts for each in part.iterfind("abstractNum")}
        self._defaults = [each for part in parts for each in part.iterfind("docDefaults/*")]
        usual = (
            name for name, each in self._styles.items() if (each.get("type"), each.get("default")) == ("paragraph", "1")
        )
        self._usual = next(usual, None)
        self._counts: dict[Xml, dict[int, int]] = {}
        self._begun: set[tuple[Xml, int]] = set()

    def chain(self, name: str | None) -> list[Xml]:
        """A style and those that it is based on."""
        styles: list[Xml] = []
        while name and (style := self._styles.get(name)) is not None and style not in styles:
            styles.append(style)
            name = value(style, "basedOn")
        return styles

    def of_paragraph(self, paragraph: Xml) -> list[Xml]:
        return self.chain(value(paragraph, "pPr/pStyle") or self._usual)

    def of_run(self, run: Xml, paragraph: Xml) -> dict[str, Xml]:
        """The run's properties by tag, wherever each is set."""
        sources = [run, *self.chain(value(run, "rPr/rStyle")), *self.of_paragraph(paragraph), *self._defaults]
        return {each.tag: each for source in reversed(sources) for each in source.iterfind("rPr/*")}

    def prefix(self, paragraph: Xml) -> str:
        """What stands before a paragraph: "# ", "- " or its number. Ask once for each, in order."""
        sources = [paragraph, *self.of_paragraph(paragraph)]
        name, outline = (_first(sources, "name") or "").lower(), _first(sources, "pPr/outlineLvl") or "9"
        is_heading = name.startswith(("heading", "title")) or outline != "9"
        rank = int(name[-1]) if name[-1:].isdecimal() else int(outline[-1]) + 1 if outline in "012345678" else 0
        marker = self._marker(_first(sources, "pPr/numPr/numId"), int(_first(sources, "pPr/numPr/ilvl") or 0))
        return f"#{'#' * rank} {marker.removeprefix('- ')}" if is_heading else marker

    def _marker(self, list_id: str | None, depth: int) -> str:
        if (items := self._lists.get(list_id)) is None:
            return "" if list_id in (None, "0") else "- "
        scheme = self._schemes.get(value(items, "abstractNumId"), items)
        if (
            linked := self._lists.get(_first(self.chain(value(scheme, "numStyleLink")), "pPr/numPr/numId"))
        ) is not None:
            scheme = self._schemes.get(value(linked, "abstractNumId"), scheme)
        levels = {int(each.get("ilvl", 0)): each for each in [*scheme.iter("lvl"), *items.iter("lvl")]}
        if depth not in levels or value(levels[depth], ".//numFmt") == "bullet":
            return "- "
        # Lists with one scheme count on from each other, unless one says where it starts.
        starts = {level: int(value(each, "start") or 0) for level, each in levels.items()}
        counts = {level: count for level, count in self._counts.get(scheme, {}).items() if level <= depth}
        counts[depth] = counts.get(depth, starts[depth] - 1) + 1
        if (start := value(items, f"lvlOverride[@ilvl='{depth}']/startOverride")) and (items, depth) not in self._begun:
            counts[depth] = int(start)
        self._begun.add((items, depth))
        self._counts[scheme] = counts = {level: start for level, start in starts.items() if level < depth} | counts

        def number(place: re.Match[str]) -> str:
            level = int(place[1]) - 1
            style = value(levels[level], ".//numFmt") if level in levels and levels[depth].find("isLgl") is None else ""
            return "" if style == "none" else numeral(counts.get(level, 1), _FIRST_NUMERALS.get(style or "", "1"))

        return re.sub(r"%(\d)", number, value(levels[depth], "lvlText") or "") + " "


def _first(sources: list[Xml], path: str) -> str | None:
    return next((found for source in sources if (found := value(source, path)) is not None), None)
