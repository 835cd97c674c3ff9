"""Bytes as text, in whatever encoding they were saved. A doubtful guess is refused, never garbled."""

import codecs
import re
import unicodedata
from contextlib import suppress

from ..debate.errors import InputError
from .files import SAVE_AS, AnyPath, read_bytes

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SAMPLE = 200_000

_THAI_FAULT = re.compile("(?<![ก-ฮัิ-ู])[ัิ-ู็-์]|[เ-ไ](?![ก-ฮเ])|(?<![ก-์])[ะาำ]|[ฃฅฦฺ๎๏๚๛]")
_VIETNAMESE_TONES = dict.fromkeys([0x300, 0x301, 0x303, 0x309, 0x323])
_VIETNAMESE_SYLLABLE = re.compile(
    "(?:[bdđghklmnrstvx]|c(?![eêi])|[cgknpt]h|ngh?|gi|qu|tr)?(?!ă[aeiouy]|ă$)[aăâeêioôơuưy]{1,3}(?:[cmnpt]|ch|ng|nh)?"
    "|₫|[a-z]*đ|đ[a-z]{1,3}"  # abbreviations: VNĐ, ĐVT
)
# What other code pages look like when read as Western: runs of accents, symbols or capitals inside words,
# and the Icelandic letters whose places Turkish and Czech use.
_NOT_WESTERN = re.compile(
    r"[À-ÖØ-öø-ÿ]{4}|[a-zà-ÿ][À-ÖØ-ÞŠŽŒŸ‚ƒ]|[A-Za-z][¡-¬¯-³¶¸-¿ˆ‡‰‹›][a-z]|[ýþðÝÞÐ]|[¡-¿×÷][À-ÿ][¡-ÿ]|ø.{0,200}ì|[ƒ‚][^\w\s]"
)


def read_text(path: AnyPath, encoding: str | None = None) -> str:
    """A text file's content, as `decode` gives it."""
    return decode(read_bytes(path), str(path), encoding)


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Decode to NFC text with "\\n" line ends. `name` is for error messages.

    Unicode is recognised first, so that one `encoding` can serve a folder in which only some files need it.
    Without one, Windows code pages 1252, 1258 and 874 are told apart by their languages' spelling.
    """
    text = decode_rows(data, name, encoding)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name} holds binary data: line {line} has a NUL character. Remove it, or save it as text.")
    return text


def decode_rows(data: bytes, name: str, encoding: str | None = None) -> str:
    """`decode` for a table, where a stray NUL is left to spoil only its own row."""
    text = _decode(data, name, encoding)
    if len(_CONTROLS.findall(text[:_SAMPLE])) > 2 + len(text[:_SAMPLE]) // 100:
        raise _binary(name)
    text = text.replace("\ufeff", "").rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    if encoding:
        encoding = re.sub(r"(?i)^(windows-?)?(?=\d+$)", "cp", encoding)  # Python does not know "windows-874"
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise InputError(f"--encoding {encoding} is unknown. Try utf-8, cp1252, cp1258 or cp874.") from None
    if marked := next((codec for mark, codec in _MARKS.items() if data.startswith(mark)), None):
        return _strictly(data, name, marked)
    if encoding and (data.isascii() or b"\0" in data):
        return _strictly(data, name, encoding)
    if wide := _unmarked_utf16(data):
        return wide
    if data.count(0) > 2 + len(data) // 100:
        raise _binary(name)
    with suppress(UnicodeDecodeError):
        return data.decode()
    return _strictly(data, name, encoding or _code_page(data, name))


def _strictly(data: bytes, name: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}, is not valid {encoding}. Save it as UTF-8, or name its encoding with --encoding."
        ) from None


def _unmarked_utf16(data: bytes) -> str | None:
    """In UTF-16, Latin and Thai letters all have 0x00 or 0x0E on the same side."""
    for codec, high in (("utf-16-le", data[1:_SAMPLE:2]), ("utf-16-be", data[:_SAMPLE:2])):
        if high.count(0) + high.count(0x0E) > len(high) * 0.6:
            with suppress(UnicodeDecodeError):
                return data.decode(codec)
    return None


def _code_page(data: bytes, name: str) -> str:
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE]
    as_utf8 = sample.decode(errors="replace")
    faults = as_utf8.count("\ufffd")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - faults >= faults:
        return "utf-8"  # with a few stray bytes, which the caller reports by line
    for codec, fits in (("cp874", _is_thai), ("cp1258", _is_vietnamese), ("cp1252", _is_western)):
        with suppress(UnicodeDecodeError):
            if fits(sample.decode(codec)):
                return codec
    if len(_CONTROLS.findall(as_utf8)) > len(as_utf8) // 100:
        raise _binary(name)
    raise InputError(
        f"{name} is not UTF-8, and its code page is unclear. Save it as UTF-8, or name the code page, "
        "as in --encoding cp1252 (Western), cp1258 (Vietnamese), cp874 (Thai) or cp1251 (Cyrillic)."
    )


def _is_thai(text: str) -> bool:
    runs = re.findall("[ก-๛]+", re.sub(r"(?<![A-Za-z])฿(?= ?\d)|(?<=\d)฿", "", text))
    if not runs:
        return "฿" in text
    letters = sum(map(len, runs))
    has_vowels = len(re.findall("[ะ-ูเ-์]", text)) >= letters * 0.2
    return has_vowels and letters >= 2.5 * len(runs) and len(_THAI_FAULT.findall(text)) <= letters * 0.02


def _is_vietnamese(text: str) -> bool:
    """Whether the words that Western would read differently are Vietnamese syllables."""
    words = re.findall(r"(?:[^\W\d_]|[\u0300-\u0323])+|₫", text.lower())
    telling = [word for word in words if re.search("[ăđơư₫\u0300-\u0323]", word)]
    bare = [unicodedata.normalize("NFD", word).translate(_VIETNAMESE_TONES) for word in telling]
    valid = sum(
        word == "₫" or bool(_VIETNAMESE_SYLLABLE.fullmatch(unicodedata.normalize("NFC", word))) for word in bare
    )
    return valid > len(telling) * 0.8


def _is_western(text: str) -> bool:
    return not _NOT_WESTERN.search(text)


def _binary(name: str) -> InputError:
    return InputError(f"{name} holds binary data, not text. {SAVE_AS}")
