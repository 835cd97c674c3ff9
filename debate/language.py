"""Which language a debate is held in."""

import re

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


def detect_language(text: str) -> str | None:
    """A language code, or None when it is better left to the model to recognise."""
    sample = text[:20_000].lower()
    letters = sum(map(str.isalpha, sample)) or 1
    for code, script, share in _SCRIPTS:
        if len(script.findall(sample)) / letters >= share:
            return code
    words = re.findall(r"[^\W\d]+", sample)
    common = [word for word in words if word in _ENGLISH_WORDS]
    return "en" if len(common) >= 0.04 * len(words) and set(common) - {"to", "of", "for", "by"} else None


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
