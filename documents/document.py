"""One document as text."""

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES
from ..debate.notices import DocumentText
from .encoding import decode
from .files import Kind, damage_reported
from .lines import is_only_pictures, join_within_limit, tidy


def document_text(
    data: bytes, name: str, kind: Kind, encoding: str | None, limit: int = MAX_INPUT_BYTES
) -> DocumentText:
    """Each format's library is imported only when it is needed, so that reading Markdown stays quick."""
    with damage_reported(name):
        if kind == "pdf":
            from .pdf import pdf_pages

            text = join_within_limit(pdf_pages(data, name), name, "\f", limit)
        elif kind == "docx":
            from .word import word_lines

            text = join_within_limit(word_lines(data), name, limit=limit)
        elif kind == "html":
            from .html import html_lines

            text = join_within_limit(html_lines(data, name, encoding), name, limit=limit)
        else:
            text = join_within_limit([decode(data, name, encoding)], name, limit=limit)
    text = tidy(text)
    if not text.strip():
        raise InputError(f"{name} is empty. Check that it was saved with its text.")
    if is_only_pictures(text):
        raise InputError(f"{name} is scanned, or has only pictures and no text. Run OCR on it, or use the original.")
    return DocumentText(text)
