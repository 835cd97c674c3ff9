"""A text's search terms, for English, Vietnamese, Thai and other scripts alike."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

_STEM_LETTERS = 6  # "exclusive" and "exclusivity" are one term, with no dictionary for any language.
_CACHED_WORDS = 50_000
_THAI_LETTERS, _CJK_LETTERS = 3, 2  # These scripts have no spaces, so overlapping runs of letters stand for words.
_THAI, _CJK = "\u0e01-\u0e4e", "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([{_THAI}]+)|([{_CJK}]+)|([^\W_{_THAI}{_CJK}]+)")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
# Vietnamese is often typed without its marks, and Thai has digits of its own.
_PLAIN = dict.fromkeys([*range(0x300, 0x370), 0xAD, 0x200B]) | str.maketrans("đ๐๑๒๓๔๕๖๗๘๙", "d0123456789")


def terms_of(text: str) -> list[str]:
    """Stems, and pairs of neighbouring stems, since most Vietnamese words are two syllables."""
    text = _THOUSANDS_MARK.sub("", unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN))
    stems: list[str] = []
    runs: list[str] = []
    for thai, cjk, word in _WORD.findall(text):
        if word:
            stems.append(_stem(word))
        else:
            run, size = (thai, _THAI_LETTERS) if thai else (cjk, _CJK_LETTERS)
            runs += [run[start : start + size] for start in range(max(len(run) - size + 1, 1))]
    return stems + runs + [f"{first}_{second}" for first, second in pairwise(stems)]


@lru_cache(maxsize=_CACHED_WORDS)
def _stem(word: str) -> str:
    if not word.isalpha():  # A number or a code counts whole.
        return word
    return (word.removesuffix("s") if len(word) > 3 else word)[:_STEM_LETTERS]
