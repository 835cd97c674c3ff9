"""What browsers and word processors draw when they print to PDF."""

import pytest
from made_files import at, checkered, image, page, pdf

from counterpoint.documents import read_document_bytes

PLAN = at(72, 750, "Plan")
LETTERS = {"a": "ก", "b": "ป", "c": "\u0e49", "d": "ง", "e": "ề", "f": "ấ", "g": "๔"}


def with_letters(content):
    """A page whose font gives Thai and Vietnamese letters for a to g, which are 5.56 points wide."""
    names = "".join(f"/uni{ord(letter):04X}" for letter in LETTERS.values())
    widths = "/FirstChar 97/LastChar 103/Widths[556 556 0 556 556 556 556]"
    return pdf(content, font=f"/Encoding<</Differences[97{names}]>>{widths}")


def span(text, *glyphs):
    return f"/Span <</ActualText <FEFF{text.encode('utf-16-be').hex()}>>> BDC {''.join(glyphs)} EMC "


def test_letters_from_a_second_font_take_their_places():
    line = "BT /F 10 Tf 72 700 Td [(a) -834 (ab) -556 (d)] TJ ET BT /F 10 Tf 77.56 700 Td [(e) -1390 (f)] TJ ET"
    assert read_document_bytes(with_letters(line)) == "กề กปấง"


def test_spaces_that_are_drawn_apart_do_not_split_a_figure():
    words = "BT /F 10 Tf 72 700 Td [(aa) -300 (gg)] TJ ET"
    assert read_document_bytes(with_letters(f"{words} {at(83.12, 700, '  ')} {at(97.24, 700, 'gg')}")) == "กก ๔๔๔๔"


def test_an_accent_that_steps_back_leaves_no_space():
    assert read_document_bytes(with_letters("BT /F 10 Tf 72 700 Td [(b) 250 (c) -250 (d)] TJ ET")) == "ป้ง"


def test_an_accent_drawn_past_the_next_letter_does_not_repeat_its_own():
    accent = "BT /F 10 Tf -0.5 0 0 1 77.6 700 Tm (.) Tj ET"
    letters = span("ทั้", at(70, 700, "a"), accent) + at(75.56, 700, "d")
    assert read_document_bytes(pdf(letters)) == "ทั้d"


@pytest.mark.parametrize(("x", "text"), [(83.2, "จำน"), (86, "จำ น")])
def test_a_thai_vowel_of_two_glyphs_has_only_the_space_that_is_seen(x, text):
    letters = span("จำ", at(72, 700, "a"), at(77.56, 700, "b")) + span("น", at(x, 700, "d"))
    assert read_document_bytes(pdf(letters)) == text


def ring(x, y, radius, paint):
    corners = [(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7)]
    steps = (f"{x + radius * a} {y + radius * b} {'l' if n else 'm'}" for n, (a, b) in enumerate(corners))
    return f"{' '.join(steps)} h {paint} "


def test_printed_ticks_and_radio_buttons_stay_with_their_labels():
    radios = at(72, 700, "Legal") + at(113, 700, "Yes") + at(148, 700, "No")
    radios += ring(105, 703, 5, "S") + ring(140, 703, 5, "S") + ring(140, 703, 3, "f")
    ticks = at(72, 680, "Insured") + at(125, 680, "Audited")
    ticks += "110 678 10 10 re S 112 683 m 114 680 l 119 687 l S 164 678 10 10 re S"
    assert read_document_bytes(pdf(radios + ticks)) == "Legal ☐ Yes ☒ No\nInsured ☒ Audited ☐"


@pytest.mark.parametrize("inside", ["103 750 m 107 753 l 103 756 l S", ring(105, 753, 2, "f")])
def test_an_icon_is_not_a_tick(inside):
    assert read_document_bytes(pdf(PLAN + ring(105, 753, 6, "S") + inside)) == "Plan"


@pytest.mark.parametrize(("picture", "needs_human"), [(image, [False]), (checkered, [True])])
def test_a_shadow_is_no_picture_but_a_picture_behind_a_caption_is(picture, needs_human):
    text = read_document_bytes(pdf(f"{picture(70, 400, 300, 100)} 1 g 80 440 90 30 re f 0 g {at(85, 450, 'Plan')}"))
    assert text.startswith("Plan")
    assert [notice.needs_human for notice in text.notices] == needs_human


def test_a_rounded_box_above_a_table_is_not_its_row():
    box = "70 730 m 70 750 l S 270 730 m 270 750 l S 70 755 m 270 755 l S " + at(150, 735, "Plan")
    cells = {(70, 680): "Item", (170, 680): "Cost", (70, 660): "Van", (170, 660): "$9"}
    table = "".join(f"{x} {y} 100 20 re S {at(x + 5, y + 5, text)}" for (x, y), text in cells.items())
    assert read_document_bytes(pdf(box + table)) == "Plan\n| Item | Cost |\n| Van | $9 |"


@pytest.mark.parametrize(("drawn", "is_read"), [("HI", True), ("H", False)])
def test_transparent_text_is_read_only_over_a_drawing_of_its_letters(drawn, is_read):
    bars = ["79.8 600 9.7 71.8", "126.7 600 9.7 71.8", "80 633 56 8.6", *(["154 600 9.7 71.8"] * ("I" in drawn))]
    shapes = f"1 0 0 rg {' re '.join(bars)} re f"
    text = read_document_bytes(pdf(f"{PLAN} {shapes} /Clear gs {at(72, 600, 'HI', 100)}"))
    assert ("HI" in text, bool(text.notices)) == (is_read, not is_read)


def test_a_heading_is_not_lost_with_the_transparent_copy_for_its_shadow():
    text = read_document_bytes(pdf(f"q /Clear gs {at(74, 698, 'Big saving', 40)} Q {at(72, 700, 'Big saving', 40)}"))
    assert (text, text.notices) == ("Big saving", ())


def slanted(words, grey):
    return f"q {grey} g 0.87 0.5 -0.5 0.87 60 640 cm {at(0, 0, words, 30)} Q 70 690 300 0.5 re f"


def test_a_watermark_is_a_line_of_its_own():
    assert read_document_bytes(pdf(at(72, 660, "Plan") + slanted("DO NOT COPY", 0.8))) == "Plan\nDO NOT COPY"


@pytest.mark.parametrize(("words", "needs_human"), [("DRAFT", False), ("APPROVE", True)])
def test_a_faint_watermark_asks_for_nobody(words, needs_human):
    for data in (pdf(PLAN + slanted(words, 0.97)), page(f"<p>Plan<p style='opacity: .08'>{words}")):
        text = read_document_bytes(data)
        assert text == "Plan"
        assert [(words in notice.text, notice.needs_human) for notice in text.notices] == [(True, needs_human)]
