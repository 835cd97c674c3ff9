"""The reports' own words and numbers, in the debate's language."""

import re
import tomllib
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any

from ..debate.figures import Figure
from .text import duration, money


@cache
def _tables(package: str) -> dict[str, Any]:
    return tomllib.loads(files(package).joinpath("words.toml").read_text(encoding="utf-8"))


def tables_in(language: str | None, package: str = "counterpoint.reports") -> dict[str, dict[str, str]]:
    """The tables of a package's words.toml, in `language` if it is there, or else in the first one."""
    tables, code = dict(_tables(package)), (language or "").partition("-")[0].lower()
    languages: list[str] = tables.pop("languages")
    column = languages.index(code) if code in languages else 0
    return {name: {key: entry[column] for key, entry in table.items()} for name, table in tables.items()}


class Words:
    """`words["answer"]["APPROVED"]` is an entry of words.toml: in `language` if it is there, or else in English."""

    def __init__(self, language: str | None) -> None:
        self._tables = tables_in(language)
        self._separators = str.maketrans(",.", self["say"]["separators"])

    def __getitem__(self, table: str) -> dict[str, str]:
        return self._tables[table]

    def name(self, participant: str) -> str:
        """Names that are only a role, such as `arbitrator 2`, are translated. A user's own are kept."""
        found = re.fullmatch(r"([a-z]+)( \d+)?", participant)
        return self["role"][found[1]] + (found[2] or "") if found and found[1] in self["role"] else participant

    def number(self, value: float, places: int = 0) -> str:
        return f"{value:,.{places}f}".translate(self._separators)

    def amount(self, value: Decimal) -> str:
        """A sum in a currency of the user's own."""
        return self.number(float(value), 0 if value == int(value) else 2)

    def money(self, dollars: float | None) -> str:
        return self["say"]["unknown"] if dollars is None else money(dollars).translate(self._separators)

    def duration(self, seconds: float) -> str:
        return duration(seconds).translate(self._separators)

    def calculation(self, figure: Figure) -> str:
        """The expression and what it comes to, as a percentage if the claim is one."""
        expression = figure.expression.partition("=")[0].strip().replace(" * ", " × ").replace(" / ", " ÷ ")
        if figure.value is None:
            return expression
        unit = "%" if (figure.claimed or "").endswith("%") else ""
        value = figure.value * 100 if unit else figure.value
        shown = f"{value:,.2f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e18 else f"{value:.4g}"
        return f"{expression} = {shown.translate(self._separators)}{unit}"
