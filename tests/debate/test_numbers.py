import unicodedata
from decimal import Decimal

import pytest

from counterpoint.debate.figures.numbers import read_numbers


def read(text, language=None):
    return [number.values for number in read_numbers(text, language)]


def expect(values):
    return [tuple(Decimal(reading) for reading in value.split("|")) for value in values.split()]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("50K clicks at 2% and 3.5x", "50000 0.02 3.5"),
        ("$1.2m, €3bn and 4 million.", "1200000 3e9 4e6"),
        ("1.5% is not 15%", "0.015 0.15"),
        ("1.250.000 and 2,5%", "1250000 0.025"),
        ("1,250,000.50 or 1.250.000,50 or 1 250 000 or 12,50,000", "1250000.5 1250000.5 1250000 1250000"),
        ("500 triệu, 2 tỷ, 3 nghìn tỷ", "5e8 2e9 3e12"),
        (unicodedata.normalize("NFD", "500 triệu"), "5e8"),
        ("2 tỷ 500 triệu; 1tr5; 2 triệu rưỡi; 12.500đ", "2.5e9 1.5e6 2.5e6 12500"),
        ("năm 2025 tỷ lệ là 3 phần trăm", "2025 0.03"),
        ("งบ3 ล้านบาท ๕๐,๐๐๐ คน ร้อยละ ๒.๕ และ 2 แสนล้าน", "3e6 50000 0.025 2e11"),
        ("มี 3 พันธมิตร", "3"),
        ("5万、1万5000、1億2000万、５０％", "50000 15000 1.2e8 0.5"),
        ("5 months, 10km, 20MB, 3 trucks, 5mm", "5 10 20 3 5"),
        ("Q3 B2B v1.2 on 25.12.2026", ""),
        ("2-3% and 50 to 80K, but 900 to 2K", "0.02 0.03 50000 80000 900 2000"),
        ("- 5 items, down -3% or -$40", "5 -0.03 -40"),
        ("0.125 and .5 and 1e6", "0.125 0.5 1e6"),
        ("20,000 and $1,250", "20000 1250"),
        ("1.250", "1250|1.25"),
        ("1,250", "1250|1.25"),
        ("1,250 at 2.5%", "1250 0.025"),
        ("1.250 at 2,5%", "1250 0.025"),
        ("9" * 5000, ""),
    ],
    ids=lambda value: value[:30],
)
def test_numbers_are_read_as_written(text, values):
    assert read(text) == expect(values)


@pytest.mark.parametrize(("language", "values"), [("en", "1.25 1250"), ("th", "1.25 1250"), ("vi", "1250 1250|1.25")])
def test_language_settles_separators(language, values):
    assert read("1.250 / 1,250", language) == expect(values)


def test_text_keeps_currency_and_multiplier():
    assert [number.text for number in read_numbers("Spend $1.2m for 3.5x.")] == ["$1.2m", "3.5x"]
