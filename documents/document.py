"""One document as text."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES
from ..debate.pictures import UNREAD, is_only_pictures
from ..debate.provenance import DocumentText
from .encoding import decode
from .files import MAX_FILE_BYTES, PLAIN_SUFFIXES, Kind, damage_reported
from .lines import join_within_limit, tidy
from .markdown import visible_markdown
from .omissions import Omissions, digest
from .pictures import opened
from .visibility import without_hidden
from .worker import read_capped

_MANY_TAGS = 1000  # Markdown with so much HTML can be as slow as a web page
_LOGO = re.compile(r"(?i)(.*[^a-z])?(logo|(fav)?icon)s?([\W\d_]|dark|light|white|black|small|large|x)*")


def document_text(
    data: bytes, name: str, kind: Kind, encoding: str | None, folder: Path | None, in_library: bool = False
) -> DocumentText:
    """A document's visible text, with notices of what was left out. `folder` holds its linked pictures."""
    if kind == "text" and data.count(b"<") < _MANY_TAGS:
        return _read(data, name, kind, encoding, folder, in_library)
    if kind == "mail":  # each of its parts is read under a cap of its own
        with damage_reported(name):
            return _read(data, name, kind, encoding, folder, in_library)
    return read_capped(_read, data, name, kind, encoding, folder, in_library)


def _read(
    data: bytes, name: str, kind: Kind, encoding: str | None, folder: Path | None, in_library: bool
) -> DocumentText:
    limit = MAX_FILE_BYTES if in_library else MAX_INPUT_BYTES
    omissions = Omissions(name, folder=folder)
    parts = _parts(data, name, kind, encoding, omissions)
    text = join_within_limit(parts, name, "\f" if kind in ("pdf", "pptx") else "\n", limit)
    text = tidy(without_hidden(text, omissions))
    if kind != "text" and not in_library:  # A proposal's identity goes by its text, so its headings keep one mark.
        text = re.sub(r"(?<![^\n\f])#+ ", "# ", text)
    if is_only_pictures(text.splitlines()) and kind != "picture" and not any(each.pictures for each in omissions.found):
        reasons = [notice.text for notice in omissions.notices() if notice.needs_human]
        if "[Picture" in text:
            raise InputError(
                f"{name} has only pictures, too small or in a format that cannot be read. Use the original."
            )
        raise InputError(" ".join([f"{name} is empty. Check that it was saved with its text.", *reasons]))
    return omissions.attached_to(text, digest(data))


def _parts(data: bytes, name: str, kind: Kind, encoding: str | None, omissions: Omissions) -> Iterable[str]:
    """Each format's library is imported only when it is needed, so that reading Markdown stays quick."""
    if kind == "picture":
        return [_picture(data, name, omissions)]
    if kind == "pdf":
        from .pdf import pdf_pages

        return pdf_pages(data, name, omissions)
    if kind == "pptx":
        from .slides import slide_texts

        return slide_texts(data, omissions)
    if kind == "docx":
        from .word import word_lines

        return word_lines(data, omissions)
    if kind == "mail":
        from .mail import mail_lines

        return mail_lines(data, encoding, omissions)
    if kind == "converted":
        from .converted import converted_lines

        return converted_lines(data, omissions)
    if kind == "html":
        from .html import html_lines

        return html_lines(data, name, encoding, omissions)
    text = decode(data, name, encoding, omissions)
    if "\0" in text:  # in a table, it spoils only its own row
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name} holds binary data: line {line} has a NUL character. Remove it, or save it as text.")
    return [text if name.lower().endswith(PLAIN_SUFFIXES) else visible_markdown(text, omissions)]


def _picture(data: bytes, name: str, omissions: Omissions) -> str:
    if not opened(data):
        omissions.add("is damaged, animated or no picture, and was not read. Save it as PNG or JPEG", needs_human=True)
        return f"[{UNREAD}]"
    if _LOGO.fullmatch(Path(name).stem):
        return omissions.picture("", (0, 0), data, lambda: None)
    return omissions.bitmap("", data)  # not by its name, so that renaming the file makes no new proposal
