"""Which language a debate is held in."""

import re
from functools import lru_cache

_NAMES = {"en": "English", "vi": "Vietnamese", "th": "Thai", "zh": "Chinese", "ja": "Japanese", "ko": "Korean"}
_CODES = {name.lower(): code for code, name in _NAMES.items()} | {"tiếng việt": "vi", "ไทย": "th", "ภาษาไทย": "th"}

# The share of letters that marks a language. Japanese comes before Chinese, whose characters it also uses.
_SCRIPTS = (
    ("th", re.compile("[\u0e01-\u0e4e]"), 0.3),
    ("ja", re.compile("[\u3041-\u30ff]"), 0.1),
    ("ko", re.compile("[\uac00-\ud7a3]"), 0.2),
    ("zh", re.compile("[\u4e00-\u9fff]"), 0.2),
    ("vi", re.compile("[\u1ea0-\u1ef9ơưđ]"), 0.07),
)
_ENGLISH_WORDS = frozenset(
    {"the", "and", "of", "to", "for", "with", "should", "that", "our", "are", "be", "this", "by"}
)
# Too short or too common elsewhere to mark English alone, but English sentences have them and borrowed jargon does not.
_ENGLISH_GRAMMAR = _ENGLISH_WORDS | {"a", "an", "in", "on", "at", "as", "is", "it", "we", "will", "from", "new"}
_VIETNAMESE_WORD = re.compile(
    r"\w*[\u1ea0-\u1ef9ơưđ]\w*|cho|và|các|là|có|không|tháng|năm|tăng|ngân|sách|phí|khách|hàng|cáo|trên|mãi"
)
_THAI_WORD = re.compile("[\u0e01-\u0e4e]{2,5}")
# A word in capitals may be a name, unless it is alone at the start of a line or sentence.
_NAME = re.compile(r"(?<=[^\s.!?:#*-] )[^\W\d]+|\b[^\W\d]+(?= [A-ZĐ][a-z]*[à-ỹ])")
_LEAST_OWN_WORDS = 0.1
"""Their share of a text that is otherwise jargon."""


@lru_cache(maxsize=64)
def detect_language(text: str) -> str | None:
    """A language code, or None when it is better left to the model to recognise."""
    sample = text[:20_000].lower()
    letters = sum(map(str.isalpha, sample)) or 1
    for code, script, share in _SCRIPTS:
        if len(script.findall(sample)) / letters >= share:
            return code
    words = re.findall(r"[^\W\d]+", sample)
    if mixed := _language_around_jargon(text[:20_000], words):
        return mixed
    common = [word for word in words if word in _ENGLISH_WORDS]
    return "en" if len(common) >= 0.04 * len(words) and set(common) - {"to", "of", "for", "by"} else None


def _language_around_jargon(text: str, words: list[str]) -> str | None:
    """Vietnamese or Thai, if it supplies the grammar of a text like "Chạy campaign retargeting, budget 200tr"."""
    without_names = _NAME.sub(lambda word: "" if word[0].istitle() else word[0], text).lower()
    own_words = {
        "vi": sum(bool(_VIETNAMESE_WORD.fullmatch(word)) for word in re.findall(r"[^\W\d]{2,}", without_names)),
        "th": len(_THAI_WORD.findall(text)),
    }
    english = sum(word in _ENGLISH_GRAMMAR for word in words)
    code = max(own_words, key=own_words.__getitem__)
    return code if own_words[code] > 2 * english and own_words[code] >= _LEAST_OWN_WORDS * len(words) else None


def language_code(language: str) -> str:
    """Both "Thai" and "th-TH" become "th". An unlisted language stays as it was written."""
    lowered = language.strip().lower()
    code = _CODES.get(lowered, re.split("[-_]", lowered)[0])
    return code if code in _NAMES else language.strip()


def language_name(code: str) -> str:
    return _NAMES.get(code, code)


def tokens_per_word(code: str | None) -> int:
    """Generous, for sizing replies."""
    return 2 if code in ("en", None) else 4
