"""Proposals from a document, a table or a folder."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from ..debate.errors import InputError
from ..debate.notices import Notice
from ..debate.pictures import is_only_pictures, without_keys
from ..debate.provenance import DocumentText, text_id
from .columns import KNOWN_HEADERS, PROPOSAL_HEADERS, TOTAL, Columns, columns_named, find_columns
from .document import document_text
from .encoding import decode
from .evidence import join_files, sheet_lines
from .files import PICTURE_SUFFIXES, TABLE_KINDS, AnyPath, kind_of, read_bytes, shown_name
from .folders import Entry, walk
from .headers import is_prose
from .lines import is_amount, join_within_limit, one_line
from .omissions import Omission, Omissions, digest, listing, quoted
from .rows import Row, Table, normalise_header
from .tables import choose_sheet, load_tables
from .visibility import without_hidden

_NAMED_TOTAL = re.compile(rf"({TOTAL})( [^ .]+){{1,3}}|([^ .]+ ){{1,3}}({TOTAL})")
_MAX_TITLE_CHARS = 100


@dataclass(frozen=True)
class Proposal:
    """One proposal, or the reason why it could not be read."""

    source_id: str
    """Unique in its list, and the same in every run. It is the user's text: not safe as a file name."""
    title: str
    """The title column, or else the start of the first line."""
    text: str
    """What the debate reads: a `DocumentText`, with its notices. Empty when there is an error."""
    error: str | None = None
    """Why it could not be read, and the fix."""
    fields: dict[str, str] = field(default_factory=dict[str, str])
    """Every cell of its row, by normalised header, including those kept out of `text`."""
    columns: dict[str, str] = field(default_factory=dict[str, str])
    """Its row's filled cells by header as typed, kept back or not, without the id, the title and the proposal."""
    kept_back: tuple[str, ...] = ()
    """The normalised headers that `exclude` named."""


class Proposals(list[Proposal]):
    """A batch's proposals. `notices` are about the batch as a whole; each proposal's own are on its `text`."""

    def __init__(
        self, proposals: Iterable[Proposal] = (), notices: Iterable[Notice] = (), path: Path | None = None
    ) -> None:
        super().__init__(proposals)
        self.notices = list(notices)
        self.path = path
        """The file or folder that they were read from, in full."""


@dataclass(frozen=True)
class _Options:
    column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    exclude: Sequence[str] = ()
    other_columns: bool | Collection[str] = True


@dataclass(frozen=True)
class _Source:
    """What the rows of one table share."""

    name: str
    digest: str
    table: Table
    columns: Columns
    whole: Columns
    """The columns as they would be with none kept back."""
    kept_back: tuple[str, ...]
    lines: list[str]
    """What the file says of all its rows."""
    omitted: list[Omission]


def read_document(path: AnyPath, *, encoding: str | None = None) -> DocumentText:
    """One proposal's text: a line for each paragraph, bullet, heading or table row, and "\\f" between PDF pages."""
    return _document(read_bytes(path), str(path), encoding, Path(path).parent)


def read_document_bytes(data: bytes, name: str = "The input", *, encoding: str | None = None) -> DocumentText:
    """`read_document` for bytes, such as standard input. PDF, DOCX, XLSX and HTML are known by their content."""
    return _document(data, name, encoding, None)


def _document(data: bytes, name: str, encoding: str | None, folder: Path | None) -> DocumentText:
    kind = kind_of(data, name)
    if kind not in TABLE_KINDS:
        return document_text(data, name, kind, encoding, folder)
    try:
        proposals = _from_table(data, name, _Options(encoding=encoding))
    except InputError as error:
        raise InputError(f"{error} (It was read as a table, whose flags belong to `counterpoint batch`.)") from None
    if len(proposals) > 1:
        raise InputError(f"{name} is a table of {len(proposals)} proposals. Use `counterpoint batch` to review them.")
    if proposals[0].error:
        raise InputError(proposals[0].error)
    return _text(proposals[0])


def read_proposals(
    path: AnyPath,
    *,
    column: str | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exclude: Sequence[str] = (),
    other_columns: bool | Collection[str] = True,
    skip: Collection[AnyPath] = (),
    subfolders: bool = False,
) -> Proposals:
    """Every proposal in a folder, a table or one document. A bad row, or a bad file in a folder, has `error` set.

    A row's `text` is its title, its proposal, and its other columns as "Budget: ..." lines. `exclude` keeps the named
    columns out of it, and `other_columns` all the others (False) or all but those with these normalised headers. `skip`
    lists paths to pass over, such as a batch's own output. With `subfolders`, each subfolder's files are one proposal.
    """
    exclude = [exclude] if isinstance(exclude, str) else exclude
    options = _Options(column, id_column, sheet, encoding, exclude, other_columns)
    root = Path(path)
    if root.is_dir():
        proposals = _from_folder(root, options, skip, subfolders)
    else:
        proposals = _from_file(root, shown_name(root.name), options, prefix="")
    proposals.path = root.resolve()
    if not proposals:
        raise InputError(f"{path} has no files to review. Check the path; hidden files are passed over.")
    return _with_unique_ids(proposals)


def _from_folder(root: Path, options: _Options, skip: Collection[AnyPath], subfolders: bool) -> Proposals:
    groups: dict[str, list[Entry]] = {}
    for entry in walk(root, skip):
        groups.setdefault(entry.name.partition("/")[0] if subfolders else entry.name, []).append(entry)
    proposals, strays = Proposals(), list[Entry]()
    for name, entries in groups.items():
        first = entries[0]
        try:
            if name != first.name:
                inside = [entry._replace(name=entry.name.partition("/")[2]) for entry in entries]
                proposals.append(Proposal(name, name, join_files(inside, name, options.encoding)))
            elif first.is_stray:
                strays.append(first)
            elif first.problem:
                raise InputError(first.problem)
            else:
                found = _from_file(first.path, name, options, prefix=f"{name}#")
                proposals += found
                proposals.notices += found.notices
        except InputError as error:
            proposals.append(Proposal(name, Path(name).name, DocumentText(""), shown_name(error)))
    # A logo is no proposal, and nor is a picture that another file shows.
    shown = {one for each in proposals if not _is_picture(each) for one in _text(each).provenance.unread_digests}
    for each in list(filter(_is_picture, proposals)):
        if shown.issuperset(_text(each).provenance.file_digests) or not any(
            one.pictures for one in _text(each).notices
        ):
            proposals.remove(each)
            strays += groups[each.source_id]
    if names := listing([entry.name for entry in strays]):
        proposals.notices.append(Notice(text=f"Files that are not documents were passed over: {names}."))
    return proposals


def _text(proposal: Proposal) -> DocumentText:
    return cast(DocumentText, proposal.text)


def _is_picture(proposal: Proposal) -> bool:
    return (
        not proposal.error
        and is_only_pictures([proposal.text])
        and proposal.source_id.lower().endswith(PICTURE_SUFFIXES)
    )


def _from_file(path: Path, source_id: str, options: _Options, prefix: str) -> Proposals:
    data, name = read_bytes(path), shown_name(path)
    kind = kind_of(data, name)
    is_named_table = bool(options.column) and not prefix
    if kind in TABLE_KINDS or (kind == "text" and (is_named_table or _has_tabbed_header(data, name, options))):
        found = _from_table(data, name, options)
        return Proposals((replace(each, source_id=prefix + each.source_id) for each in found), found.notices)
    text = document_text(data, name, kind, options.encoding, path.parent)
    title = shown_name(path.name) if is_only_pictures(text.splitlines()) else _title_of(without_keys(text))
    return Proposals([Proposal(source_id, title, text)])


def _has_tabbed_header(data: bytes, name: str, options: _Options) -> bool:
    """Excel's "Unicode Text" is a table in a .txt file."""
    first_line = decode(data, name, options.encoding).partition("\n")[0] if b"\t" in data[:2000] else ""
    return len(set(map(normalise_header, first_line.split("\t"))) & KNOWN_HEADERS) > 1


def _from_table(data: bytes, name: str, options: _Options) -> Proposals:
    given = [normalise_header(header) for header in (options.column, options.id_column) if header]
    omissions = Omissions(name)
    tables = load_tables(data, omissions, name, {*KNOWN_HEADERS, *given}, options.sheet, options.encoding)
    table = tables.pop(choose_sheet(tables, name, given[:1] if options.column else PROPOSAL_HEADERS, options.sheet))
    try:
        rows, columns = _rows_and_columns(table, name, options)
    except InputError as error:
        raise InputError(f"{error} Hidden rows and columns are not read." if table.hidden else str(error)) from None
    lines: list[str] = []
    for row in table.outside:
        if row.text in table.units or (len(row.filled) == 1 and is_prose(row.text)):  # "All spending is frozen."
            lines.append(row.text)
        else:
            omissions.add("has lines outside its table, which were passed over", quoted(row.text))
    kept = {row.place for row in rows}
    for row in table.rows:
        if row.place not in kept:
            omissions.add("has rows of totals, which were passed over", row.place)
            table.notes += [
                text
                for key, text in row.comments.items()
                if key in columns.shown and text not in rows[0].comments.get(key, "")
            ]
    omissions.hide_parts(table.hidden, needs_human=len(rows) == 1)
    lines += table.notes
    omitted = table.omitted
    if len(rows) == 1 and not options.sheet and options.other_columns:  # the whole workbook is this proposal's
        lines += table.drawn + sheet_lines(tables, omissions)
    else:
        for other in tables.values():
            omissions.hide_parts(other.hidden, needs_human=False)
        omitted += _unread(table, tables, name, is_chosen=bool(options.sheet))
    omitted += omissions.found if len(rows) == 1 else []
    kept_back = tuple(map(normalise_header, options.exclude))
    source = _Source(
        name, digest(data), table, columns, _whole(table, columns, name, options), kept_back, lines, omitted
    )
    proposals = (_from_row(row, number, source) for number, row in enumerate(rows, 1))
    return Proposals(proposals, omissions.notices() if len(rows) > 1 else [])


def _whole(table: Table, columns: Columns, name: str, options: _Options) -> Columns:
    """The columns as they would be with none kept back."""
    try:
        return find_columns(table, name, options.column, options.id_column, ()) if options.other_columns else columns
    except InputError:  # only the exclusion tells which column is the proposal
        excluded = columns_named(table, list(map(normalise_header, options.exclude)))
        return replace(columns, others=[key for key in table.labels if key in columns.others or key in excluded])


def _rows_and_columns(table: Table, name: str, options: _Options) -> tuple[list[Row], Columns]:
    if not table.rows:
        raise InputError(f"{name} has no proposals. Put a header row first, and one proposal in each row below it.")
    if not table.labels:
        raise InputError(f"{name}, {table.rows[0].place}: {table.rows[0].problem or 'it is empty. Add a proposal.'}")
    columns = find_columns(table, name, options.column, options.id_column, options.exclude)
    rows = [row for row in table.rows if not _is_total(row, columns)] or table.rows
    wanted = columns.others if options.other_columns is True else options.other_columns or ()
    return rows, replace(columns, others=[key for key in columns.others if key in wanted])


def _unread(table: Table, others: dict[str, Table], name: str, is_chosen: bool) -> list[Omission]:
    """What belongs to no one row. A sheet with figures may hold the costs, unless a person chose without it."""
    omissions = Omissions(name)
    for title, other in others.items():
        cells = [cell for row in other.rows for cell in row.cells.values()]
        cells += [cell for row in other.outside for cell in row.cells]
        has_figures = any(map(is_amount, cells)) or any(each.needs_human for each in other.omitted)
        if has_figures and not is_chosen:
            omissions.add(
                "has other sheets, which were not read (--sheet says they do not matter)",
                title,
                needs_human=True,
                content=other.typed,
            )
            omissions.found += [each._replace(what="") for each in other.omitted]
        elif cells or other.drawn or other.omitted:
            omissions.add("has other sheets, which were not read", title, content=None if is_chosen else other.typed)
    if table.drawn:
        omissions.add("has charts, which were not read", quoted(without_keys(" ".join(table.drawn))))
    return omissions.found


def _is_total(row: Row, columns: Columns) -> bool:
    """A row such as "Marketing total" must also have figures, and no id, since a proposal could be called that."""
    first = next(filter(None, row.cells.values()), "")
    label = normalise_header(first).replace("_", " ")
    is_sum = columns.id and row.cells[columns.id] in ("", first) and any(map(is_amount, row.cells.values()))
    is_total = re.fullmatch(TOTAL, label) or (is_sum and _NAMED_TOTAL.fullmatch(label))
    return bool(is_total) and row.cells[columns.proposal] in ("", first) and not row.problem


def _from_row(row: Row, number: int, source: _Source) -> Proposal:
    columns, labels, place = source.columns, source.table.labels, f"{source.name}, {row.place}"
    body = row.cells[columns.proposal]
    given_id, title = (one_line(row.cells[key]) if key else "" for key in (columns.id, columns.title))
    source_id = (given_id or title[:_MAX_TITLE_CHARS]).replace("~~", "") or f"proposal-{number}"
    own = {labels[key]: row.cells[key] for key in source.whole.others if labels[key] and row.cells.get(key)}
    title = title or _title_of(body) or source_id
    proposal = Proposal(source_id, title, DocumentText(""), None, row.cells, own, source.kept_back)
    lines, omissions = _row_lines(row, columns, source), Omissions(source.name, [*row.omitted, *source.omitted])
    try:
        if problem := row.error(columns.shown):
            raise InputError(f"{place}: {problem}")
        if any("\0" in line for line in lines):
            raise InputError(f"{place}: it has a NUL character. Remove it.")
        if not body.strip():
            raise InputError(f'{place}: "{labels[columns.proposal]}" is empty. Fill it in, or remove the row.')
        text = without_hidden(join_within_limit(lines, place), omissions)
    except InputError as error:
        return replace(proposal, error=str(error))
    whole_id = None
    if source.kept_back:
        unshown = Omissions(source.name)
        whole_id = text_id(without_hidden("\n".join(_row_lines(row, source.whole, source)), unshown))
        omissions.found += [each._replace(what="") for each in unshown.found]
    return replace(proposal, text=omissions.attached_to(text, source.digest, whole_id))


def _row_lines(row: Row, columns: Columns, source: _Source) -> list[str]:
    """A row's title, its proposal and its other columns, each with its comments, and then what all rows share."""

    def cell(key: str) -> str:
        return " ".join(filter(None, (row.cells[key], row.comments.get(key))))

    title = one_line(row.cells[columns.title]) if columns.title else ""
    lines = [f"# {title}"] if title and title != _title_of(row.cells[columns.proposal]) else []
    lines.append(row.cells[columns.proposal])
    lines += [row.comments[key] for key in columns.shown if key in row.comments and key not in columns.others]
    lines += [f"{source.table.labels[key]}: {cell(key)}".removeprefix(": ") for key in columns.others if cell(key)]
    return lines + source.lines


def _with_unique_ids(proposals: Proposals) -> Proposals:
    """The second "a" becomes "a (2)", unless some proposal is already called that."""
    taken = {proposal.source_id for proposal in proposals}
    counts = Counter[str]()
    for index, proposal in enumerate(proposals):
        original = proposal.source_id
        counts[original] += 1
        if counts[original] > 1:
            while (source_id := f"{original} ({counts[original]})") in taken:
                counts[original] += 1
            proposals[index] = replace(proposal, source_id=source_id)
    return proposals


def _title_of(text: str) -> str:
    title = one_line(text.lstrip().partition("\n")[0].lstrip("# "))
    return title if len(title) <= _MAX_TITLE_CHARS else f"{title[: _MAX_TITLE_CHARS - 1]}…"
