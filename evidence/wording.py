"""What counts as saying the same thing again, as far as the wording alone can tell."""

import re
import unicodedata

from ..debate.figures.numbers import Number, read_numbers


def _whole(words: str) -> str:
    """A pattern for whole words, except in Thai, which does not mark them."""
    return words if "ก" <= words[0] <= "๛" else rf"\b(?:{words})\b"


_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Burmese, Khmer, CJK
_LETTERS = re.compile(rf"(?:[^\W\d_]|[{_UNSPACED}\u0900-\u0dff])+")  # \w leaves out vowel signs.
_SPACED_WORD = re.compile(rf"[^\W{_UNSPACED}]+")
_CLAUSE_END = re.compile(r"(?<=[.!?:;,])\s+|(?<=[。！？：；，])|\s[-–—]\s|—|(?<=[\u0e00-\u0e7f])\s+(?=[\u0e00-\u0e7f])")
_SHARED_RUN = 8  # Characters. Shorter runs are shared by chance.
_TERSE = 40  # In a text this short, even one shared word ("too", "no") carries the similarity.

_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nobody|neither|cannot|without|unable|lack(?:s|ed|ing)?|missing|absent"
    r"|omit(?:s|ted)?|ignor(?:es?|ed)|exclud(?:es?|ed)|overlooks?|fail(?:s|ed)? to|le(?:aves?|ft) out"
    r"|(?<!hay )(?<!hàng )không(?! gian| khí)|chưa|chẳng|thiếu|bỏ (?:sót|qua|quên))\b|n't\b"
    r"|(?<!หรือ)ไม่(?:ได้|มี)?|มิได้|ไร้|ขาด(?!ทุน)|ปราศจาก"
)
_NEGATIVE_PREFIX = re.compile(r"\b(?:un|in|im|il|ir|non-?|dis)([a-z]{4,})")
# Embeddings put opposites as close as synonyms.
_OPPOSITES = [
    [re.compile(_whole(side)) for side in pair.split("/")]
    for pairs in (
        r"high(?:er)?/low(?:er)? more|many|much/less|fewer|few|little long(?:er)?/short(?:er)? fast(?:er)?/slow(?:er)?",
        r"larger?|big|bigger/small(?:er)? early|earlier|before/later?|after above|over\w*/below|under\w*",
        r"increas\w+|rais\w+|rises?/decreas\w+|reduc\w+|falls? optimistic/pessimistic",
        "cao/thấp nhiều/ít dài/ngắn lớn/nhỏ nhanh/chậm sớm|trước/muộn|sau tăng/giảm",
        "สูง/ต่ำ มาก/น้อย ยาว|นาน/สั้น ใหญ่/เล็ก เร็ว/ช้า เพิ่ม/ลด",
    )
    for pair in pairs.split()
]

_REFERENCE = re.compile(r"\[[\d, ]+\]|(?:\b(?:passage|point|objection|round|đoạn|vòng)s?|ย่อหน้า(?:ที่)?|[#§]) ?\d+")
_SPELLED = {
    word: value
    for words, values in (
        ("one two three four five six seven eight nine ten eleven twelve thirteen fourteen", range(1, 15)),
        ("fifteen sixteen seventeen eighteen nineteen", range(15, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        ("một hai ba bốn năm sáu bảy tám chín mười mốt lăm mươi", [*range(1, 11), 1, 5, 10]),
        ("หนึ่ง สอง สาม สี่ ห้า หก เจ็ด แปด เก้า สิบ เอ็ด ยี่", [*range(1, 11), 1, 2]),
    )
    for word, value in zip(words.split(), values, strict=True)
}
_NUMBER_WORD = "|".join(_whole(word) for word in _SPELLED)
# Vietnamese "năm" is also "year", and these Thai words only begin like a number.
_NUMBER_WORDS = re.compile(rf"(?!สามารถ|ห้า[มง]|ยี่ห้อ|เก้าอี้)(?:{_NUMBER_WORD})(?:[ -]?(?!năm\b)(?:{_NUMBER_WORD})){{0,2}}")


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
    text, earlier = (_REFERENCE.sub(" ", side.lower()) for side in (text, earlier))
    spelled_text, spelled_earlier = _spell_in_digits(text), _spell_in_digits(earlier)
    now, before = read_numbers(spelled_text), read_numbers(spelled_earlier)
    in_digits = {number.values for number in read_numbers(text)}
    # A number in words is often no figure ("no one"), so it counts only in place of another of the same unit.
    units = {spelled_earlier[number.end :].lstrip(" -")[:3] for number in _unmatched(before, now)}
    return any(
        number.values in in_digits or spelled_text[number.end :].lstrip(" -")[:3] in units
        for number in _unmatched(now, before)
    )


def reverses(text: str, earlier: str) -> bool:
    """Whether one text denies what the other says, or has an opposite word in the same place."""
    text, earlier = text.lower(), earlier.lower()
    return _denies(text, earlier) or _denies(earlier, text) or _opposes(text, earlier) or _opposes(earlier, text)


def _denies(text: str, other: str) -> bool:
    words, other_words = set(_SPACED_WORD.findall(text)), set(_SPACED_WORD.findall(other))
    prefixed = [word for word in _NEGATIVE_PREFIX.finditer(text) if word[1] in other_words - words]
    negations = [*_NEGATION.finditer(text), *prefixed]
    excused = [word for word in _NEGATIVE_PREFIX.finditer(other) if word[1] in words - other_words]
    if len(negations) <= len(_NEGATION.findall(other)) + len(excused):
        return False
    # Rewording adds and drops negations freely ("cannot cope", "is overloaded"), but not before the same word.
    return bool(prefixed) or any(_same_place(text, negation, other) for negation in negations)


def _same_place(text: str, negation: re.Match[str], other: str) -> bool:
    following = re.sub(r"^\W*(?:(?:an?|the|any|be|been|yet|have|có|được)\s)*", "", text[negation.end() :])[:5]
    if len(following) < 4:  # The negation ends the sentence.
        return text[max(negation.start() - 12, 0) : negation.start()] in other
    negated_there = any(following in other[found.end() : found.end() + 20] for found in _NEGATION.finditer(other))
    return following in other and not negated_there


def _opposes(text: str, other: str) -> bool:
    for one, opposite in _OPPOSITES:
        if opposite.search(text) or one.search(other):
            continue
        for here in one.finditer(text):
            if any(_surroundings(here) & _surroundings(there) for there in opposite.finditer(other)):
                return True
    return False


def _surroundings(word: re.Match[str]) -> set[str]:
    before, after = word.string[: word.start()][-5:], word.string[word.end() :][:5]
    return {f"{before}<", f">{after}"} - {"<", ">", ">."}


def _spell_in_digits(text: str) -> str:
    def digits(words: re.Match[str]) -> str:
        total = 0
        for word in re.findall(_NUMBER_WORD, words[0]):
            total = total * 10 if word in {"mươi", "สิบ"} and total else total + _SPELLED[word]
        return str(total)

    return _NUMBER_WORDS.sub(digits, text)


def _unmatched(numbers: list[Number], others: list[Number]) -> list[Number]:
    values = {value for other in others for value in other.values}
    return [number for number in numbers if values.isdisjoint(number.values)]


def _without_figures(text: str) -> str:
    text = text.lower()
    for number in read_numbers(text):
        text = text.replace(number.text, " ", 1)
    return text
