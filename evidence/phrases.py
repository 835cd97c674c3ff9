"""Taking two texts apart, to see what one says that the other does not."""

import re
import unicodedata

from ..debate.figures.numbers import read_numbers

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Burmese, Khmer, CJK
_LETTERS = re.compile(rf"(?:[^\W\d_]|[{_UNSPACED}\u0900-\u0dff])+")  # \w leaves out vowel signs.
_SPACED_WORD = re.compile(rf"[^\W{_UNSPACED}]+")
_CLAUSE_END = re.compile(r"(?<=[.!?:;,])\s+|(?<=[。！？：；，])|\s[-–—]\s|—|(?<=[\u0e00-\u0e7f])\s+(?=[\u0e00-\u0e7f])")
_SHARED_RUN = 8  # Characters. Shorter runs are shared by chance.
_TERSE = 40  # In a text this short, even one shared word ("too", "no") carries the similarity.
_REFERENCE = re.compile(r"\[[\d, ]+\]|(?:\b(?:passage|point|objection|round|đoạn|vòng)s?|ย่อหน้า(?:ที่)?|[#§]) ?\d+")


def tidy(text: str) -> str:
    """One spelling for text that reads the same."""
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").replace("\u200b", "").split())


def clauses(text: str) -> list[str]:
    """Split at punctuation, and in Thai at spaces."""
    return [clause for clause in _CLAUSE_END.split(text) if clause]


def own_words(text: str, other: str) -> str:
    """What is left of a text without its figures and the phrases that it shares with another."""
    text, other = (f" {' '.join(_LETTERS.findall(_without_figures(side)))} " for side in (text, other))
    runs = {other[start : start + _SHARED_RUN] for start in range(len(other))}
    shared = [False] * len(text)
    for start in range(len(text) - _SHARED_RUN + 1):
        if text[start : start + _SHARED_RUN] in runs:
            shared[start : start + _SHARED_RUN] = [True] * _SHARED_RUN
    for word in _SPACED_WORD.finditer(text):  # A word stays or goes whole.
        start, end = word.span()
        gone = sum(shared[start:end]) > 0.6 * (end - start) or (len(text) <= _TERSE and f" {word[0]} " in other)
        shared[start:end] = [gone] * (end - start)
    return " ".join("".join(" " if gone else letter for letter, gone in zip(text, shared, strict=True)).split())


def changes_figure(text: str, earlier: str) -> bool:
    """Whether a text gives a figure that the earlier one did not. Dropping or respelling one is no change."""
    now, before = (read_numbers(_REFERENCE.sub(" ", side.lower())) for side in (text, earlier))
    known = {value for number in before for value in number.values}
    return any(known.isdisjoint(number.values) for number in now)


def _without_figures(text: str) -> str:
    text = text.lower()
    for number in read_numbers(text):
        text = text.replace(number.text, " ", 1)
    return text
