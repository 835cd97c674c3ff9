"""How a server wants to be asked, learned from its complaints."""

import re
from dataclasses import dataclass, replace
from typing import Self, get_args

from ..config.providers import ReplyMode

_MODES: tuple[ReplyMode, ...] = get_args(ReplyMode)
_ABOUT_LIMIT = re.compile(r"max_?(completion_?|output_?|new_)?tokens", re.IGNORECASE)
_TOO_LARGE = re.compile(r"too large|range|at most|less than|exceed|maximum| > |<=", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w:./-])\d{3,7}\b")  # not a port, nor part of a name
_ABOUT_FORMAT = re.compile(
    r"response[_ ]?(format|schema|mime)|json|schema|tool_choice|grammar|structured", re.IGNORECASE
)


@dataclass(frozen=True)
class Dialect:
    mode: ReplyMode
    limit_field: str | None
    optional: frozenset[str] = frozenset()
    """The parameters that are sent until the server objects."""
    renamed: bool = False
    longest_reply: int | None = None

    def after(self, complaint: str, limit: int) -> Self | None:
        """The dialect to try after a 400, if the complaint is about how we asked. Each step is taken once."""
        if unwanted := {name for name in self.optional if name in complaint.lower()}:
            return replace(self, optional=self.optional - unwanted)
        if self.limit_field and _ABOUT_LIMIT.search(complaint):
            if _TOO_LARGE.search(complaint):
                # Under another name the limit might be ignored, and without one a reply could cost anything.
                allowed = [n for n in map(int, _NUMBER.findall(complaint)) if 500 <= n < self.capped(limit)]
                return replace(self, longest_reply=max(allowed)) if allowed else None
            return replace(self, limit_field=None) if self.renamed else self.with_other_limit_field()
        if self.mode != "prompted" and _ABOUT_FORMAT.search(complaint):
            return replace(self, mode=_MODES[_MODES.index(self.mode) + 1])
        return None

    def with_other_limit_field(self) -> Self:
        other = "max_completion_tokens" if self.limit_field == "max_tokens" else "max_tokens"
        return self if self.renamed else replace(self, limit_field=other, renamed=True)

    def capped(self, limit: int) -> int:
        return min(limit, self.longest_reply or limit)
