"""The queue's search, filters, dates and order, as the address holds them."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Self, get_args

from ...debate.record import Outcome, Verdict

ANSWERS: tuple[str, ...] = (*get_args(Verdict), *get_args(Outcome))
ORDERS = {
    "attention": ("attention", False),
    "newest": ("date", True),
    "oldest": ("date", False),
    "gravest": ("verdict", True),
    "least_sure": ("confidence", False),
    "title": ("title", False),
}
"""Each is the store's sort key, and whether it descends."""
_YEARS = range(1971, 3000)
"""Outside them, some systems cannot convert a local time."""


@dataclass(frozen=True)
class Filters:
    q: str = ""
    show: str = ""
    """`waiting`, `unanswered` or a verdict."""
    since: str = ""
    until: str = ""
    """The last day, which is included. Days are in the time zone of the desk's machine."""
    sort: str = ""
    page: str = ""

    @classmethod
    def of(cls, address: Mapping[str, str]) -> Self:
        """A value that makes no sense is left out, so that a mistyped address still shows a queue."""
        show, sort = address.get("show", ""), address.get("sort", "")
        return cls(
            q=address.get("q", "").strip(),
            show=show if show in ("waiting", "unanswered", *ANSWERS) else "",
            since=_day(address.get("since", "")),
            until=_day(address.get("until", "")),
            sort=sort if sort in ORDERS and sort != "attention" else "",
            page=address.get("page", "") if address.get("page", "1") != "1" else "",
        )

    def address(self, **changes: str) -> dict[str, Any]:
        return {name: value for name, value in (asdict(self) | changes).items() if value}

    def query(self, authors: Collection[str]) -> dict[str, Any]:
        """The arguments for `Store.queue`. Only `authors` wait for a note."""
        sort, descending = ORDERS[self.sort or "attention"]
        return {
            "text": self.q,
            "verdict": self.show if self.show in ANSWERS else None,
            "pending": True if self.show == "waiting" else None,
            "since": self.since and _midnight(date.fromisoformat(self.since)),
            "until": self.until and _midnight(date.fromisoformat(self.until) + timedelta(days=1)),
            "sort": sort,
            "descending": descending,
        } | (unanswered(authors) if self.show == "unanswered" else {})


def unanswered(authors: Collection[str]) -> dict[str, Any]:
    """The arguments for `Store.queue` that find the settled proposals whose authors have not been told."""
    return {"authors": [*authors] or [""], "unanswered": True, "pending": False}


def _day(text: str) -> str:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return ""
    return str(day) if day.year in _YEARS else ""


def _midnight(day: date) -> str:
    return datetime.combine(day, time.min).astimezone(UTC).isoformat()
