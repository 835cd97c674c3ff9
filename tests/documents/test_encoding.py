import unicodedata

import pytest

from counterpoint.debate.errors import InputError
from counterpoint.documents import read_document_bytes
from counterpoint.documents.encoding import decode, read_text

ENGLISH = "Café launch – “spring” offer\nBudget: €20,000 for José’s team"
VIETNAMESE = "Đề xuất: chiến dịch quảng cáo mùa hè\nNgân sách 500 triệu đồng, được duyệt"
THAI = "ข้อเสนอแคมเปญโฆษณาฤดูร้อน\nงบประมาณ 3 ล้านบาท สำหรับ Facebook"


def as_cp1258(text):
    """Windows keeps â, ê, ô, ă, ơ and ư whole, and writes a tone as a second byte where it must."""
    data = b""
    for letter in text:
        try:
            data += letter.encode("cp1258")
        except UnicodeEncodeError:
            parts = unicodedata.normalize("NFD", letter)
            tone = next(mark for mark in parts if mark in "\u0300\u0301\u0303\u0309\u0323")
            data += (unicodedata.normalize("NFC", parts.replace(tone, "")) + tone).encode("cp1258")
    return data


@pytest.mark.parametrize("text", [ENGLISH, VIETNAMESE, THAI], ids=["en", "vi", "th"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_with_decomposed_accents_and_crlf(text, codec):
    assert decode(unicodedata.normalize("NFD", text).replace("\n", "\r\n").encode(codec), "a") == text


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        (ENGLISH, "cp1252"),
        ("£5", "cp1252"),
        ("Promoção de verão: não são caros", "cp1252"),
        ("Größe für Müller, Søren, l’été à Noël, ¿qué año?", "cp1252"),
        (THAI, "cp874"),
        ("Owner: สมชาย", "cp874"),
        ("1,ลดราคา 10%", "cp874"),
        (VIETNAMESE, "cp1258"),
        ("Owner: Nguyễn", "cp1258"),
        ("50.000 VNĐ", "cp1258"),
    ],
)
def test_windows_code_pages_are_told_apart(text, codec):
    assert decode(as_cp1258(text) if codec == "cp1258" else text.encode(codec), "a") == text


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Предложение о рекламе", "cp1251"),
        ("Budżet wynosi 500 złotych", "cp1250"),
        ("Příští měsíc nový rozpočet", "cp1250"),
        ("Satış artışı için öneri", "cp1254"),
        ("Πρόταση για διαφήμιση", "cp1253"),
        ("夏季广告活动的预算提案", "gbk"),
        ("夏の広告キャンペーンの提案", "shift_jis"),
        ("여름 광고 캠페인 제안", "euc_kr"),
        ("The café doesn’t open", "mac_roman"),
        ("The café opens", "cp850"),
        ("Però lunedì può, ciò è così", "cp1252"),
        ("Budget ฿500", "cp874"),
    ],
)
def test_a_wrong_guess_is_never_silent_and_the_flag_mends_it(text, codec):
    try:
        (notice,) = read_document_bytes(text.encode(codec)).notices
        message = notice.text
    except InputError as error:
        message = str(error)
    assert "--encoding" in message
    mended = read_document_bytes(text.encode(codec), encoding=codec)
    assert (mended, mended.notices) == (text, ())


@pytest.mark.parametrize("text", [ENGLISH, VIETNAMESE, THAI], ids=["en", "vi", "th"])
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark(text, codec):
    assert decode(text.encode(codec), "a") == text


def test_a_guessed_code_page_gets_one_notice_that_changes_no_decision():
    (notice,) = read_document_bytes(THAI.encode("cp874"), "a.txt").notices
    assert "cp874" in notice.text
    assert not notice.needs_human


@pytest.mark.parametrize("text", ["BMW fleet for the café", "MZ plan", "ID3,Thuê xe"])
def test_text_that_starts_like_a_binary_format_is_text(text):
    assert decode(text.encode(), "a") == text


def test_the_flag_takes_the_place_of_the_guess():
    assert decode("Ã©".encode("cp1252"), "a") == "é"
    assert decode("Ã©".encode("cp1252"), "a", "cp1252") == "Ã©"


@pytest.mark.parametrize("codec", ["cp1251", "utf-8"])
def test_a_page_may_have_the_encoding_that_it_declares(codec):
    assert read_document_bytes('<meta charset="windows-1251">Цена товара'.encode(codec), "a.html") == "Цена товара"


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (VIETNAMESE.encode() + b"\ncaf\xe9", None, "not valid utf-8 in line 3"),
        (b"GIF89a\x01\0\x01\0\x80\0\0\xff\xff", None, "binary"),
        (bytes(64), None, "binary"),
        (b"text", "klingon", "--encoding klingon is unknown"),
        (b"text", "base64", "--encoding base64 is unknown"),
    ],
)
def test_refusals_name_the_cause(data, encoding, message):
    with pytest.raises(InputError, match=message):
        read_document_bytes(data, "a", encoding=encoding)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_text(tmp_path / "none.md")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_a_guessed_byte_order_is_never_silent_and_the_flag_mends_it(codec):
    data = unicodedata.normalize("NFD", VIETNAMESE).encode(codec)
    (notice,) = read_document_bytes(data).notices
    assert "--encoding" in notice.text
    assert read_document_bytes(data, encoding=codec) == VIETNAMESE
