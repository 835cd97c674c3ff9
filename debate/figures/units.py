"""Units of time and money. Code converts none of them: it only notices when a calculation mixes two."""

import re

_PERIODS = {
    "hours": r"hours?|hourly|giờ|ชั่วโมง",
    "days": r"days?|daily|ngày|วัน",
    "weeks": r"weeks?|weekly|tuần|สัปดาห์",
    "months": r"months?|monthly|tháng|เดือน",
    "quarters": r"quarters|quarterly|(?:(?<=per )|(?<=a )|(?<=/))quarter|quý|ไตรมาส",
    "years": r"years?|yearly|annual(?:ly)?|năm|ปี",
}
_CURRENCIES = {
    "dollars": r"\$|usd|dollars?",
    "euros": r"€|eur|euros?",
    "pounds": r"£|gbp",
    "baht": r"฿|thb|baht|บาท",
    "dong": r"₫|vn[dđ]|đồng|đ",
    "yen": r"¥",
    "rupees": r"₹",
}
_COUNTED = r"people|(?:click|order|unit|user|customer|lead)s?|người|lần|đơn|คน|เท่า"


def _whole_word(words: str) -> str:
    """Thai words and currency signs may touch their neighbours. Latin words may not."""
    return rf"(?:(?<![a-zà-ỹ])|(?![a-zđ]))(?:{words})(?:(?![a-zà-ỹ])|(?<![a-zà-ỹ]))".replace("à-ỹ", "à-öø-ɏḀ-ỿ")


UNIT = re.compile(
    r"(?:/ ?|\bper |\bmỗi |ต่อ ?)?" + _whole_word("|".join([*_PERIODS.values(), *_CURRENCIES.values(), _COUNTED])),
    re.IGNORECASE,
)
"""A word that an expression may hold beside its numbers. Any other might change the value, as "dozen" does."""


def periods_in(text: str) -> set[str]:
    return _named_in(text, _PERIODS)


def currencies_in(text: str) -> set[str]:
    return _named_in(text, _CURRENCIES)


def _named_in(text: str, units: dict[str, str]) -> set[str]:
    return {name for name, words in units.items() if re.search(_whole_word(words), text, re.IGNORECASE)}
