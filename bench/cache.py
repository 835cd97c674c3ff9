"""A prompt cache under OpenAI's rules from GPT-5.6: only a marked prefix is kept, and writing it costs extra."""

from dataclasses import dataclass, field

SHORTEST_PREFIX = 1024


@dataclass(frozen=True)
class Prefix:
    """A prompt up to the end of one of its blocks."""

    key: int
    tokens: int
    is_marked: bool


@dataclass
class Cache:
    _kept: set[int] = field(default_factory=set[int])

    def look_up(self, prefixes: list[Prefix]) -> tuple[int, int]:
        """The tokens that a request reads, and those that it writes. It can read only as far as its last mark."""
        marked = max((prefix.tokens for prefix in _writable(prefixes)), default=0)
        read = max((p.tokens for p in prefixes if p.key in self._kept and p.tokens <= marked), default=0)
        return read, marked - read

    def keep(self, prefixes: list[Prefix]) -> None:
        self._kept.update(prefix.key for prefix in _writable(prefixes))


def _writable(prefixes: list[Prefix]) -> list[Prefix]:
    return [prefix for prefix in prefixes if prefix.is_marked and prefix.tokens >= SHORTEST_PREFIX]
