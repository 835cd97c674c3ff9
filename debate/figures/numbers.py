"""Numbers as people write them: 50K, 2,5%, $1.2m, 1.250.000, 500 triệu, ๓ ล้าน, 5万."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise


@dataclass(frozen=True)
class Number:
    """One number found in a text."""

    text: str
    """As written, with its currency sign and its multiplier."""
    values: tuple[Decimal, ...]
    """What it may mean: several when it is ambiguous. 2% is 0.02."""
    scale: Decimal
    """What its last digits were multiplied by: 1000 for 50K, 0.01 for 2%."""
    step: Decimal
    """The worth of its last digit in its first reading: 100000 for 1.2m."""
    start: int
    """Where it starts in the text, counted in NFC."""
    end: int
    """Where it ends."""

    @property
    def is_percent(self) -> bool:
        return self.scale == Decimal("0.01")


_POWERS = {
    word: power
    for power, words in {
        2: "hundred trăm ร้อย 百",
        3: "k thousand nghìn ngàn พัน 千",
        4: "หมื่น 万 萬 만",
        5: "lakh แสน",
        6: "m mm mn mln million triệu tr ล้าน",
        7: "crore",
        8: "亿 億 억",
        9: "b bn billion tỷ tỉ",
        12: "tn trillion 兆",
    }.items()
    for word in words.split()
}
_LATIN = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
# The exceptions are words that only begin like a multiplier: "tỷ lệ" is a rate, "พันธมิตร" a partner.
_WORD = (
    rf"(?:hundred|thousand|lakh|crore|[mb]illion|trillion|mln|[mbt]n|trăm|nghìn|ngàn|triệu(?!\schứng)|tr"
    rf"|t[ỷỉ](?!\s(?:lệ|giá|suất|trọng)))(?![{_LATIN}])|ร้อย(?!ละ)|พัน(?!ธ)|หมื่น|แสน|ล้าน|[百千万萬만亿億억兆]"
)
_WORDS = re.compile(_WORD, re.IGNORECASE)
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![\w%)])[-−])?
    (?P<before>ร้อยละ\s?|(?:(?:US|[ACS])?\$|[€£¥฿₫₹]|USD|EUR|GBP|THB|VND)\s?|(?<![{_LATIN}\d_])(?<!\d[.,]))
    (?P<digits>\d{{1,3}}(?:(?:[\u00a0\u202f\u2009'’]\d{{3}}){{1,6}}|(?:\ \d{{3}}){{2,6}}|\ 000)(?!\d)(?:[.,]\d+)?
        |\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)
    (?:e(?P<exponent>[-+]?\d{{1,2}})(?!\w))?
    (?:(?P<percent>\s?(?:[%％]|per\ ?cent\b|phần\ trăm|เปอร์เซ็นต์))
        |(?P<letter>(?:(?-i:MM)|[kmb]|\ k)(?![{_LATIN}\d]))
        |(?P<words>(?:\s?(?:{_WORD})){{1,3}})(?P<tail>\ rưỡi|ครึ่ง|(?<=[rỷỉ])\d{{1,3}}(?!\d))?
        |[x×](?![{_LATIN}]))?
    (?P<dong>\s?(?:₫|(?:đồng|vn[dđ]|đ)(?![{_LATIN}])))?""",
    re.IGNORECASE | re.VERBOSE,
)
_DECIMAL_MARKS = {"en": ".", "th": ".", "vi": ","}
_MAX_DIGITS = 40


def read_numbers(text: str, language: str | None = None) -> list[Number]:
    """Find the numbers in a text. `language` ("en", "vi" or "th") helps to tell 1.250 from 1,250."""
    text = unicodedata.normalize("NFC", text)
    numbers = scan_numbers(text, language)
    for index, (low, high) in enumerate(pairwise(numbers.copy())):
        is_range = text[low.end : high.start].strip() in {"-", "–", "to", "đến", "ถึง"}
        if is_range and low.scale == 1 and low.values[0] * high.scale < high.values[0]:  # 2-3% starts at 2%
            values = tuple(value * high.scale for value in low.values)
            numbers[index] = replace(low, values=values, scale=high.scale, step=low.step * high.scale)
    return numbers


def scan_numbers(text: str, language: str | None = None) -> list[Number]:
    """Find the numbers in NFC text where a dash is a minus, not a range."""
    if not re.search(r"\d", text):  # Far quicker than the full pattern, and true of most sentences.
        return []
    matches = [match for match in _NUMBER.finditer(text) if len(match["digits"]) <= _MAX_DIGITS]
    marks = set(_DECIMAL_MARKS.get(language or "") or decimal_marks(match["digits"] for match in matches))
    mark = marks.pop() if len(marks) == 1 else None
    numbers: list[Number] = []
    for match in matches:
        if number := _read(match, mark):
            if numbers and _continues(numbers[-1], number, text):
                first = numbers.pop()
                values = tuple(first.values[0] + value.copy_sign(first.values[0]) for value in number.values)
                number = replace(number, text=text[first.start : number.end], values=values, start=first.start)
            numbers.append(number)
    return numbers


def _read(match: re.Match[str], mark: str | None) -> Number | None:
    readings = _readings(match["digits"])
    if not readings:
        return None
    if len(readings) > 1:
        readings = _narrow(readings, match, mark)
    if tail := match["tail"]:  # "2 triệu rưỡi" and "2tr5" are both 2.5 million
        readings = [reading + Decimal(f"0.{tail if tail.isdecimal() else 5}") for reading in readings]
    words = _WORDS.findall(match["words"] or "") or (match["letter"] or "").split()
    power = sum(_POWERS.get(word.lower(), 0) for word in words) + int(match["exponent"] or 0)
    if match["percent"] or match["before"].startswith("ร้อยละ"):
        power -= 2
    scale = Decimal(10) ** power
    values = tuple(reading * (-scale if match["minus"] else scale) for reading in readings)
    step = scale * Decimal(10) ** int(readings[0].as_tuple().exponent)
    return Number(match[0], values, scale, step, match.start(), match.end())


def _readings(digits: str) -> list[Decimal]:
    """Every valid reading, with separators as thousands first. A date or a version has none."""
    if digits.isdecimal():
        return [Decimal(digits)]
    digits = "".join(str(int(c)) if c.isdecimal() else c for c in digits if c.isdecimal() or c in ".,")
    readings: set[Decimal] = set()
    for group, point in (",.", ".,"):
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
        if parts := re.fullmatch(rf"(\d*|{grouped})(?:[{point}](\d+))?", digits):
            readings.add(Decimal(f"{re.sub('[.,]', '', parts[1]) or 0}.{parts[2] or ''}"))
    return sorted(readings, reverse=True)


def _narrow(readings: list[Decimal], match: re.Match[str], mark: str | None) -> list[Decimal]:
    """Choose between the two readings of a number like 1,250, where its surroundings settle it."""
    thousands, fraction = readings
    separator = match["digits"][-4]
    if match["dong"] and not match["words"]:  # the dong has no fractions
        return [thousands]
    if separator == mark == ".":
        return readings if thousands % 1000 == 0 else [fraction]
    if thousands % 1000 == 0 or (mark and separator != mark):
        return [thousands]
    if separator == "," and re.search("[$£฿]", match["before"]):
        return [thousands]
    return readings  # also 1,250 in Vietnamese, where spreadsheets have made both styles common


def decimal_marks(figures: Iterable[str]) -> Iterator[str]:
    """The decimal mark that each figure implies, of those that have a separator and only one reading."""
    for digits in figures:
        separators = re.findall("[.,]", digits)
        if separators and len(_readings(digits)) == 1:
            last = separators[-1]
            yield last if separators.count(last) == 1 else ".,".replace(last, "")


def _continues(first: Number, second: Number, text: str) -> bool:
    """Whether two numbers are one, as in "2 tỷ 500 triệu" or "1万5000"."""
    gap = text[first.end : second.start]
    if gap not in {"", " "} or first.scale < 100 or first.text.isascii() or not second.text[0].isdecimal():
        return False
    is_lower_part = second.scale >= 100 or (not gap and second.scale == 1)
    return is_lower_part and len(first.values) == 1 and second.values[0] < first.scale
