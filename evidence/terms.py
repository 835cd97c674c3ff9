"""A text's search terms, for English, Vietnamese, Thai and other scripts alike."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import Any, cast

import Stemmer  # pyright: ignore[reportMissingTypeStubs]

_STEM_LETTERS = 6  # Stems are cut short too, which joins the forms of words in other languages.
_CACHED_WORDS = 50_000
_THAI_LETTERS, _CJK_LETTERS = (2, 3), (2,)  # These scripts have no spaces, so runs of letters stand for words.
_THAI, _CJK = "\u0e01-\u0e4e", "\u3040-\u30ff\u3400-\u9fff"
_ACCENTS = "\u0300-\u036f"
_WORD = re.compile(rf"([{_THAI}]+)|([{_CJK}]+)|((?:[^\W_{_THAI}{_CJK}][{_ACCENTS}]*|(?<=\w)[-‐‑–](?=\w))+)")
_PART = re.compile(rf"\d+|(?:[^\W\d][{_ACCENTS}]*)+")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_PLAIN = dict.fromkeys([0xAD, 0x200B]) | str.maketrans("๐๑๒๓๔๕๖๗๘๙", "0123456789")
_UNACCENTED = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("đ", "d")
_stemmer = cast(Any, Stemmer).Stemmer("english")
_stemming = threading.Lock()


def terms_of(text: str) -> list[str]:
    """Stems, and pairs of neighbouring stems, since most Vietnamese words are two syllables."""
    text = _THOUSANDS_MARK.sub("", unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN))
    stems: list[str] = []
    others: list[str] = []
    for thai, cjk, word in _WORD.findall(text):
        if word:
            own, spellings = _terms_of_word(word)
            stems += own
            others += spellings
        else:
            run, sizes = (thai, _THAI_LETTERS) if thai else (cjk, _CJK_LETTERS)
            others += [run[start : start + size] for size in sizes for start in range(max(len(run) - size + 1, 1))]
    return stems + others + [f"{first}_{second}" for first, second in pairwise(stems)]


@lru_cache(maxsize=_CACHED_WORDS)
def _terms_of_word(word: str) -> tuple[list[str], list[str]]:
    """The stems of its parts, without accents, and its other spellings. So HX-4317 and HX4317 have the same terms."""
    parts: list[str] = _PART.findall(word)
    plain = [part.translate(_UNACCENTED) for part in parts]
    # Accents count where they are typed. Vietnamese has two habits of placing them, as in "hòa" and "hoà".
    spellings = [bare + "".join(sorted(set(part))) for part, bare in zip(parts, plain, strict=True) if part != bare]
    return [*map(_stem, plain)], spellings + ([_stem("".join(plain))] if len(parts) > 1 else [])


def _stem(word: str) -> str:
    with _stemming:
        return _stemmer.stemWord(word)[:_STEM_LETTERS] if word.isalpha() else word
