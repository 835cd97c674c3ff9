"""Which of a table's columns hold the proposal, its id and its title."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from ..debate.errors import InputError
from .rows import Table, normalise_header


def _names(*tiers: str) -> list[list[str]]:
    return [[normalise_header(name) for name in tier.split(",")] for tier in tiers]


# Each list is in tiers, the surest first.
_PROPOSAL_NAMES = _names(
    "proposal, proposal text, đề xuất, nội dung đề xuất, ข้อเสนอ, รายละเอียดข้อเสนอ",
    "proposals, text, description, body, content, details, pitch, nội dung, mô tả, รายละเอียด, เนื้อหา",
)
_ID_NAMES = _names(
    "id, proposal id, source id, mã đề xuất, รหัสข้อเสนอ", "ref, reference, mã, mã số, รหัส, เลขที่", "no, no., #, stt, ลำดับ"
)
_TITLE_NAMES = _names(
    "title, proposal title, proposal name, tiêu đề, tên đề xuất, ชื่อเรื่อง, ชื่อข้อเสนอ",
    "subject, campaign, campaign name, project, project name, chiến dịch, tên chiến dịch, หัวข้อ, ชื่อโครงการ, ชื่อแคมเปญ",
    "name, tên, ชื่อ",
)
PROPOSAL_HEADERS, ID_HEADERS, TITLE_HEADERS = (
    set(chain(*tiers)) for tiers in (_PROPOSAL_NAMES, _ID_NAMES, _TITLE_NAMES)
)
KNOWN_HEADERS = (PROPOSAL_HEADERS | ID_HEADERS | TITLE_HEADERS) - {"proposals"}  # as often a title above the header
FORM_LABELS = set(
    _names(
        "budget, cost, amount, amount requested, revenue, expected revenue, owner, applicant, department, date, risks,"
        "ngân sách, chi phí, doanh thu, người đề xuất, งบประมาณ, ค่าใช้จ่าย, รายได้, ผู้เสนอ, ผู้รับผิดชอบ"
    )[0]
)
"""With the headers above, these show which way a table runs."""
ANSWERS = set(_names("yes, no, n/a, true, false, có, không, ใช่, ไม่, ไม่ใช่, มี, ไม่มี")[0])
TOTAL = r"(sub-? ?|grand )?totals?|tổng( cộng| số)?|cộng|(ยอด)?รวม(ทั้งหมด|ทั้งสิ้น|ย่อย)?"
_HEADER_LIKE = re.compile(r"\D.{0,39}(?<![.!])")
_PROSE_CHARS = 80


@dataclass(frozen=True)
class Columns:
    proposal: str
    id: str | None
    title: str | None
    others: list[str]

    @property
    def shown(self) -> list[str]:
        """All the columns that a proposal is made from."""
        return [key for key in (self.id, self.title, self.proposal, *self.others) if key]


def find_columns(table: Table, name: str, column: str | None, id_column: str | None, exclude: Sequence[str]) -> Columns:
    excluded = columns_named(table, [normalise_header(header) for header in exclude])
    free = [key for key in table.labels if key not in excluded]
    proposal = _named(table, name, column, "--column") if column else _proposal_column(table, name, free)
    free = [key for key in free if key != proposal]
    if id_column:
        id_key = _named(table, name, id_column, "--id-column")
    else:
        ids = _best(table, _ID_NAMES, [key for key in table.labels if key != proposal])
        if len(ids) > 1:
            raise _ambiguous(table, name, ids, "id", "--id-column")
        id_key = next(iter(ids), None)
    title = next(iter(_best(table, _TITLE_NAMES, free)), None)
    # A column named as the id, such as the owner, may still matter to the debate.
    is_plain_id = id_key in KNOWN_HEADERS
    return Columns(
        proposal, id_key, title, [key for key in free if key != title and (key != id_key or not is_plain_id)]
    )


def columns_named(table: Table, names: Collection[str]) -> list[str]:
    """The columns with any of these normalised names, repeats included."""
    return [key for key, label in table.labels.items() if key in names or normalise_header(label) in names]


def listed(table: Table) -> str:
    return ", ".join(f'"{label[:40]}"' for label in list(table.labels.values())[:30])


def _named(table: Table, name: str, header: str, flag: str) -> str:
    found = columns_named(table, [normalise_header(header)])
    if not found:
        raise InputError(f'{name} has no column "{header}". Give {flag} one of: {listed(table)}.')
    if len(found) > 1:
        raise InputError(f'{name} has {len(found)} columns named "{header}", so {flag} is unclear. Rename all but one.')
    return found[0]


def _proposal_column(table: Table, name: str, free: list[str]) -> str:
    found = _best(table, _PROPOSAL_NAMES, free)
    # Sentences in the first row are a proposal, not a header, and taking them for one would lose it.
    if not found and all(_HEADER_LIKE.fullmatch(label) for label in table.labels.values() if label):
        found = [key for key in free if sum(len(row.cells[key]) for row in table.rows) > _PROSE_CHARS * len(table.rows)]
    if not found:
        raise InputError(
            f"{name} has no column that is clearly the proposal. Its headers are {listed(table)}. "
            'Name one with --column, or add a header row that has "proposal".'
        )
    if len(found) > 1:
        raise _ambiguous(table, name, found, "proposal", "--column")
    return found[0]


def _best(table: Table, tiers: list[list[str]], among: list[str]) -> list[str]:
    for tier in tiers:
        if found := [key for key in columns_named(table, tier) if key in among]:
            return found
    return []


def _ambiguous(table: Table, name: str, keys: list[str], role: str, flag: str) -> InputError:
    labels = " or ".join(f'"{table.labels[key]}"' for key in keys)
    return InputError(f"In {name}, the {role} could be in column {labels}. Choose with {flag}, or rename one.")
