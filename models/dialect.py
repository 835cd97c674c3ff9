"""How a server wants to be asked, learned from its complaints."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from .config.providers import CacheMarks, ReplyMode

_SIMPLER_MODE: dict[str, ReplyMode] = {"json_schema": "json_object", "json_object": "prompted"}
_OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_SMALLEST_LIMIT = 500
_ABOUT_LIMIT = re.compile(r"max_?(completion_?|output_?|new_)?tokens", re.IGNORECASE)
_TOO_LARGE = re.compile(r"too large|range|at most|less than|exceed|maximum| > |<=", re.IGNORECASE)
_UNKNOWN_FIELD = re.compile(
    r"unsupported|unknown|unrecogni|unexpected|not (supported|permitted|allowed)", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<![\w:./-])\d{3,7}\b")  # not a port, nor part of a name
_ABOUT_CACHE_MARKS = re.compile(r"prompt_cache|cache_control|content\b.*\bstring", re.IGNORECASE)
_ABOUT_FORMAT = re.compile(
    r"response[_ ]?(format|schema|mime)|(text|output_config)\.format|json|schema|tool|grammar|structured", re.IGNORECASE
)


@dataclass(frozen=True)
class Dialect:
    mode: ReplyMode | Literal["grammar"]
    """`grammar` is the embedded model's."""
    limit_field: str | None
    optional: frozenset[str] = frozenset()
    """The parameters that are sent until the server objects."""
    may_rename_limit: bool = False
    limit_refused: bool = False
    longest_reply: int | None = None
    cache_marks: CacheMarks = "none"
    shares_schema: bool = True
    """It takes the larger schema that lets judges read the debaters' cached prefix."""
    ignores_schema: bool = False
    """It accepted a schema, and then answered in another shape."""

    @property
    def shows_schema(self) -> bool:
        """Whether the prompt must hold the schema, because the server does not enforce it."""
        return self.mode in ("json_object", "prompted") or (self.mode == "json_schema" and self.ignores_schema)

    def after(self, complaint: str, limit: int) -> Self | None:
        """The dialect to try after a 400, if the complaint is about how we asked. Each step is taken once."""
        if unwanted := {name for name in self.optional if name in complaint.lower()}:
            return replace(self, optional=self.optional - unwanted)
        if self.limit_field and _ABOUT_LIMIT.search(complaint):
            return self._after_limit(complaint, limit)
        if self.cache_marks != "none" and _ABOUT_CACHE_MARKS.search(complaint):
            return replace(self, cache_marks="none")
        if self.mode in _SIMPLER_MODE and _ABOUT_FORMAT.search(complaint):
            if self.cache_marks != "none" and self.shares_schema:
                return replace(self, shares_schema=False)
            return replace(self, mode=_SIMPLER_MODE[self.mode])
        return None

    def _after_limit(self, complaint: str, limit: int) -> Self | None:
        # Under another name the limit might be ignored, and without one a reply could cost anything.
        if _TOO_LARGE.search(complaint):
            allowed = [n for n in map(int, _NUMBER.findall(complaint)) if _SMALLEST_LIMIT <= n < self.capped(limit)]
            return replace(self, longest_reply=max(allowed)) if allowed else None
        if not _UNKNOWN_FIELD.search(complaint):
            return None
        if self.may_rename_limit:
            return self.with_other_limit_field()
        return replace(self, limit_field=None, limit_refused=True)

    def with_other_limit_field(self) -> Self:
        if not (self.may_rename_limit and self.limit_field):
            return self
        return replace(self, limit_field=_OTHER_LIMIT_FIELD[self.limit_field], may_rename_limit=False)

    def capped(self, limit: int) -> int:
        return min(limit, self.longest_reply or limit)
