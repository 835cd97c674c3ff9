"""Verdicts as people type them, in English, Vietnamese and Thai."""

import re
import unicodedata

from .errors import InputError
from .jobs import JOBS
from .record import REFUSALS, JobName, Outcome, Verdict

# The first of each is the report's own wording, and the one that an error offers.
_WORDS: dict[str, dict[Verdict | Outcome, tuple[str, ...]]] = {
    "en": {
        "APPROVED": ("approved", "approve", "accepted", "accept", "yes"),
        "APPROVED_WITH_CONDITIONS": ("approved with conditions", "approve with conditions", "conditions"),
        "NEEDS_REVISION": ("needs revision", "revise", "send back", "sent back"),
        "REJECTED": ("rejected", "reject", "declined", "decline", "denied", "not approved", "no"),
        "PROPONENT_WINS": ("proponent wins", "the case for wins"),
        "OPPONENT_WINS": ("opponent wins", "the case against wins"),
        "DRAW": ("draw",),
        "CONSENSUS": ("consensus",),
    },
    "vi": {
        "APPROVED": ("phê duyệt", "duyệt", "đã duyệt", "được duyệt", "đồng ý", "chấp thuận", "chấp nhận", "thông qua"),
        "APPROVED_WITH_CONDITIONS": (
            *("phê duyệt có điều kiện", "duyệt có điều kiện", "duyệt kèm điều kiện"),
            *("đồng ý có điều kiện", "chấp thuận có điều kiện"),
        ),
        "NEEDS_REVISION": ("cần chỉnh sửa", "cần sửa", "cần sửa lại", "chỉnh sửa", "sửa lại", "làm lại", "trả lại"),
        "REJECTED": (
            *("từ chối", "không duyệt", "không phê duyệt", "không được duyệt", "không đồng ý"),
            *("không chấp thuận", "không chấp nhận", "không thông qua", "bác bỏ"),
        ),
        "PROPONENT_WINS": ("bên ủng hộ thắng",),
        "OPPONENT_WINS": ("bên phản biện thắng",),
        "DRAW": ("hòa",),
        "CONSENSUS": ("đồng thuận",),
    },
    "th": {
        "APPROVED": ("อนุมัติ", "อนุมัติแล้ว", "เห็นชอบ", "เห็นด้วย", "ตกลง", "ผ่าน"),
        "APPROVED_WITH_CONDITIONS": ("อนุมัติแบบมีเงื่อนไข", "อนุมัติโดยมีเงื่อนไข", "อนุมัติมีเงื่อนไข"),
        "NEEDS_REVISION": ("ต้องแก้ไข", "แก้ไข", "ให้แก้ไข", "ส่งกลับ", "ส่งกลับแก้ไข", "ตีกลับ"),
        "REJECTED": ("ไม่อนุมัติ", "ปฏิเสธ", "ไม่เห็นชอบ", "ไม่เห็นด้วย", "ไม่ผ่าน"),
        "PROPONENT_WINS": ("ฝ่ายสนับสนุนชนะ",),
        "OPPONENT_WINS": ("ฝ่ายค้านชนะ",),
        "DRAW": ("เสมอ",),
        "CONSENSUS": ("เห็นพ้องกัน",),
    },
}
_YES_OR_NO = ("yes", "no", "đồng ý", "không đồng ý", "เห็นด้วย", "ไม่เห็นด้วย", "ตกลง")
"""These may answer the debate, and not the proposal: "yes" to a rejection can mean "I agree with it"."""
_LATIN_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | {ord("đ"): ord("d")}


def without_accents(text: str) -> str:
    """The text without case or Latin accents. Thai vowel and tone marks are kept."""
    return unicodedata.normalize("NFKD", text).casefold().translate(_LATIN_ACCENTS)


def _letters(text: str) -> str:
    return re.sub(r"[\s\u200b_.!*:-]", "", without_accents(text))


_VERDICTS: dict[str, Verdict | Outcome] = {
    _letters(word): verdict for table in _WORDS.values() for verdict, words in table.items() for word in words
}


def read_verdict(
    text: str, job: JobName = "review", language: str | None = None, shown: Verdict | Outcome | None = None
) -> Verdict | Outcome:
    """The verdict that a code, or a word of any of the three languages, stands for.

    `shown` is the debate's answer, if the person had one before them. An error lists the words of `language`.
    """
    choices = JOBS[job].answers
    if shown in REFUSALS and _letters(text) in map(_letters, _YES_OR_NO):
        raise InputError(f"{text!r} may answer the proposal or the debate's {shown}. Say approve, revise or reject.")
    if (verdict := _VERDICTS.get(_letters(text))) and verdict in choices:
        return verdict
    offered = [f"{_WORDS[language][code][0]} ({code})" if language in ("vi", "th") else code for code in choices]
    raise InputError(f"{text!r} is not a verdict on a {JOBS[job].subject}. Use one of: {', '.join(offered)}.")
