"""Text and quantities, made safe and short enough to show."""

import re
from datetime import datetime

_BREAKS = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]")
_ACTIVE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LAST_NUMBER = re.compile(r"[-−(~$£€฿₫]*\d[\d.,\s/–-]*$")


def plain(text: str) -> str:
    """`text` with its control, escape and bidi characters spelled out, as in `\\x1b`. Line breaks and tabs stay.

    Rich markup is left alone: print the result as a `rich.text.Text`, or with `markup=False`.
    """
    text = _DIRECTION_MARKS.sub("", _BREAKS.sub("\n", text))
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, limit: int | None = None) -> str:
    """Text on one line. Past `limit` characters it is cut between words, and never in or just after a number."""
    line = " ".join(plain(text).split())
    if limit is None or len(line) <= limit:
        return line
    space = line.rfind(" ", limit // 2, limit)
    start = line[: space if space > 0 else limit - 1]
    # "$1.6" may have lost its "million", so a number at the cut goes too.
    return (_LAST_NUMBER.sub("", start) or start).rstrip(" ,;:") + "…"


def money(dollars: float | None, unknown: str = "unknown") -> str:
    if dollars is None:
        return unknown
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def local_day(moment: str) -> str:
    """The date of a stored time, in this machine's time zone."""
    return str(datetime.fromisoformat(moment).astimezone().date())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
