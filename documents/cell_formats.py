"""A spreadsheet cell's value as people see it. openpyxl gives the value and the format, but does not apply it."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

from .visibility import BLACK, WHITE, Colour

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_CONDITION = re.compile(r"\[[<>=]")
_COLOURS = {"[white]": WHITE, "[color2]": WHITE, "[black]": BLACK, "[color1]": BLACK, "[red]": (255, 0, 0)}


def shown(value: object, number_format: str) -> str:
    """Dates are ISO, since 01/02 depends on the reader's country. Numbers follow their format."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), number_format)
        case datetime() if value.time() == time() or "h" not in re.sub(r"\[.*?\]", "", number_format.lower()):
            return value.date().isoformat()
        case datetime() | time():
            return str(value.replace(microsecond=0)).removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case date():
            return value.isoformat()
        case _:
            return str(value)


def format_colour(value: object, number_format: str) -> Colour | None:
    """The colour that a format gives a value, over its font's."""
    tokens = [] if _CONDITION.search(number_format) else _section(value, _sections(number_format))
    return next(filter(None, (_COLOURS.get(token.lower().replace(" ", "")) for token in tokens)), None)


def is_blanked(value: object, number_format: str) -> bool:
    """Whether a format shows nothing for a value. To blank only zeros hides nothing."""
    tokens = _section(1 if value == 0 else value, _sections(number_format))
    return not any(token.strip('" ') for token in tokens)


def _sections(number_format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section(value: object, sections: list[list[str]]) -> list[str]:
    """A format has parts for positive numbers, negative ones, zero and text."""
    if isinstance(value, str):
        return sections[-1] if len(sections) > 3 or "@" in sections[-1] else ["@"]
    index = (1 if value < 0 else 2 if value == 0 else 0) if isinstance(value, int | float | Decimal) else 0
    return sections[index if index < len(sections) else 0]


def _number(value: Decimal, number_format: str) -> str:
    sections = _sections(number_format)
    tokens = _section(value, sections)
    if value == 0 and "0" not in tokens:  # a dash or a blank would read as a missing figure
        tokens = sections[0]
    # Where only a colour tells a negative number from a positive one, it keeps its minus.
    has_own_sign = _signs(tokens) not in (_signs(sections[0]), "")
    places = [index for index, token in enumerate(tokens) if token in _DIGITS or token.lower() == "general"]
    pattern = "".join(tokens[places[0] : places[-1] + 1]) if places else ""
    # Fractions, exponents and conditions are rare here, and the exact value is never wrong.
    is_plain = re.fullmatch(r"(?i)general|[0#?,]+(\.[0#?]*)?", pattern) and not number_format.endswith(".")
    if not is_plain or _CONDITION.search(number_format):
        return f"{value:f}"
    before, after = tokens[: places[0]], tokens[places[-1] + 1 :]
    if before[-1:] == ["."]:
        before, pattern = before[:-1], f"0.{pattern}"
    amount = abs(value) * 100 ** tokens.count("%")
    while after[:1] == [","]:  # a trailing comma shows thousands
        after, amount = after[1:], amount / 1000
    sign = "-" if value < 0 and not has_own_sign else ""
    return sign + f"{_literal(before)}{_digits(amount, pattern)}{_literal(after)}".strip()


def _signs(tokens: list[str]) -> str:
    """What a format's part shows besides the number."""
    return re.sub(r"(?i)general|[0#?,.\s]", "", _literal(tokens))


def _digits(amount: Decimal, pattern: str) -> str:
    if pattern.lower() == "general":
        return f"{amount:f}"
    whole, _, fraction = pattern.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        digits, _, decimals = f"{amount:{',' if ',' in whole else ''}.{len(fraction)}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    return digits.zfill(whole.count("0")) + (f".{decimals}" if decimals else "")


def _literal(tokens: list[str]) -> str:
    text = ""
    for token in tokens:
        if token.startswith("[$"):  # a currency and its locale: [$₫-42A]
            text += token[2:-1].partition("-")[0]
        elif token[0] in '"\\':
            text += token[1:].removesuffix('"')
        elif token[0] not in "[_*":  # colours and padding
            text += token
    return text
