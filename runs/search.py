"""How the queue finds and orders words, as people type them in English, Vietnamese and Thai."""

import re
import unicodedata

from ..debate.verdict_words import without_accents

_THAI = "ก-๎"
_UNSEEN = re.compile(r"\u200b|(?<=\d)[.,](?=\d{3})")
_WORD = re.compile(rf"[{_THAI}]+|[^\W_{_THAI}]+")
_SHORTEST_START = 3
# Tones do not count. The marks that make ă, â and ơ do, as each of those letters follows its plain one.
_ALPHABET = {
    **dict.fromkeys([0x300, 0x301, 0x303, 0x309, 0x323, *range(0xE47, 0xE4D)]),
    **{0x306: "\ufff0", 0x302: "\ufff1", 0x31B: "\ufff2", ord("đ"): "d\ufff0"},
}


def searchable(text: str) -> str:
    """Its words, each once and between spaces, without accents, punctuation or the separators in 45,000."""
    words = _WORD.findall(_UNSEEN.sub("", without_accents(text)))
    return f" {' '.join(dict.fromkeys(words))} "


def patterns(query: str) -> list[str]:
    """What a `searchable` text must hold. A word is found by its start, but one as short as "IT" only whole."""
    return [
        word if re.match(f"[{_THAI}]", word) else f" {word}" if len(word) >= _SHORTEST_START else f" {word} "
        for word in searchable(query).split()
    ]


def alphabetical(title: str) -> str:
    """A key to sort by. A Thai vowel that is written before its consonant counts after it."""
    letters = unicodedata.normalize("NFD", title.casefold()).translate(_ALPHABET)
    return re.sub("([เ-ไ])(.)", r"\2\1", letters)
