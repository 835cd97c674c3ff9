"""The proposals in a submitted form: pasted text, one file, a proposal's several files or a spreadsheet of many."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from werkzeug.datastructures import FileStorage

from ...debate.errors import InputError
from ...debate.provenance import DocumentText
from ...debate.subject import DebateInput
from ...documents import Proposal, read_documents, read_proposals
from ...documents.evidence import read_passages
from ...documents.files import TABLE_KINDS, kind_of
from ...documents.proposals import Proposals
from ...documents.rows import normalise_header
from ...reports.text import one_line
from ...runs.protocols import Origin
from .inbox import Content

MOST_BYTES = 50_000_000
MOST_FILES = 100
MOST_PROPOSALS = 500
_LONGEST_STEM_BYTES, _LONGEST_SUFFIX = 150, 10
_TITLE_CHARS = 120
_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f<>:"|?*]')


@dataclass(frozen=True)
class Upload:
    text: str
    files: Sequence[FileStorage]
    separately: bool | None = None
    """Each file is a proposal of its own, or a spreadsheet of them. None if the sender has not said."""
    is_revision: bool = False
    is_option: bool = False
    """It is one bid of several, so even a spreadsheet is read whole."""
    column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    exclude: Sequence[str] = ()

    @property
    def name(self) -> str:
        return ", ".join(map(file_name, self.files))


class SeveralOrOne(Exception):
    """A sheet of proposals came with something else, and only the sender knows whether they belong together."""


def read_upload(upload: Upload) -> tuple[list[Content], list[str]]:
    """Its proposals, and remarks on it as a whole. Raises `InputError` if none of it can be debated."""
    with TemporaryDirectory() as folder:

        def without_path(message: object) -> str:
            return re.sub(rf"{re.escape(folder + os.sep)}\d+{re.escape(os.sep)}", "", str(message))

        try:
            paths = [_save(file, Path(folder, str(number))) for number, file in enumerate(upload.files)]
            contents, remarks = _read(upload, paths)
        except InputError as error:
            raise InputError(without_path(error)) from None
    for content in contents:
        content.error = content.error and without_path(content.error)
        content.notices = [one.model_copy(update={"text": without_path(one.text)}) for one in content.notices]
    if len(contents) > MOST_PROPOSALS:
        raise InputError(f"That is {len(contents):,} proposals, and one upload may have {MOST_PROPOSALS}. Split it.")
    if all(content.error for content in contents):
        raise InputError("\n".join(content.error or "" for content in contents[:5]))
    return contents, list(map(without_path, remarks))


def _read(upload: Upload, paths: list[Path]) -> tuple[list[Content], list[str]]:
    is_lone_file = len(paths) == 1 and not (upload.text or upload.is_option)
    if not (is_lone_file or upload.separately):
        if upload.separately is None and not upload.is_revision and any(_has_rows(upload, path) for path in paths):
            raise SeveralOrOne
        return [_one_proposal(upload, paths)], []
    contents = [_one_proposal(upload, [])] if upload.text else []
    remarks: list[str] = []
    for path in paths:
        try:
            proposals = _proposals_in(upload, path)
            contents += map(_content_of, proposals)
            remarks += [notice.text for notice in proposals.notices]
        except InputError as error:
            contents.append(Content(title=path.name, error=str(error)))
    if upload.is_revision and len(contents) > 1:
        raise InputError(f"That is {len(contents):,} proposals. Choose the new version of this one alone.")
    return contents, remarks


def _proposals_in(upload: Upload, path: Path) -> Proposals:
    return read_proposals(
        path,
        exclude=upload.exclude,
        column=upload.column,
        id_column=upload.id_column,
        sheet=upload.sheet,
        encoding=upload.encoding,
    )


def _has_rows(upload: Upload, path: Path) -> bool:
    with suppress(InputError):
        return kind_of(path.read_bytes(), path.name) in TABLE_KINDS and len(_proposals_in(upload, path)) > 1
    return False


def _one_proposal(upload: Upload, paths: list[Path]) -> Content:
    for path in paths if upload.exclude else ():
        _refuse_excluded_columns(path, upload)
    files = read_documents(paths, encoding=upload.encoding) if paths else DocumentText("")
    text = "\n".join(filter(None, [upload.text, files]))
    pasted_lines = upload.text.count("\n") + 1 if upload.text else 0
    starts = [(pasted_lines + line, name) for line, name in files.provenance.file_starts]
    provenance = files.provenance.model_copy(update={"file_starts": starts})
    title = DebateInput(proposal=text, provenance=provenance).subject(None).title
    return Content(title=title, text=text, notices=list(files.notices), provenance=provenance)


def _refuse_excluded_columns(path: Path, upload: Upload) -> None:
    """A table that is a part of one proposal is read whole, so a column cannot be left out of it."""
    excerpts, _ = read_passages(path, encoding=upload.encoding)
    headers = {
        normalise_header(cell.partition(": ")[0]) for one in excerpts if one.row for cell in one.text.split("; ")
    }
    if found := next((name for name in upload.exclude if normalise_header(name) in headers), None):
        raise InputError(f'{path.name} has the column "{found}", which no model may see. Remove that column.')


def _content_of(proposal: Proposal) -> Content:
    text = proposal.text if isinstance(proposal.text, DocumentText) else DocumentText(proposal.text)
    return Content(
        title=one_line(proposal.title, _TITLE_CHARS),
        text=text,
        notices=list(text.notices),
        provenance=text.provenance,
        origin=Origin(proposal.source_id, proposal.columns),
        is_row=bool(proposal.fields),
        error=proposal.error,
    )


def _save(file: FileStorage, folder: Path) -> Path:
    """The readers name a file by its path, so each is saved under its own name, alone in a folder of ours."""
    folder.mkdir()
    file.save(path := folder / file_name(file))
    return path


def file_name(file: FileStorage) -> str:
    """The last part of what the browser sent, made into a name that any file system takes."""
    name = Path(_UNSAFE_IN_NAME.sub("_", re.split(r"[/\\]", file.filename or "")[-1]).strip(". ") or "file")
    stem = name.stem.encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    return stem + name.suffix[:_LONGEST_SUFFIX]
