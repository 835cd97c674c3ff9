"""One document as text."""

from ..debate.errors import InputError
from ..debate.limits import MAX_INPUT_BYTES
from ..debate.notices import DocumentText
from .encoding import decode
from .files import Kind, damage_reported
from .lines import is_only_pictures, join_within_limit, tidy
from .markdown import visible_markdown
from .omissions import Omissions
from .visibility import without_hidden


def document_text(
    data: bytes, name: str, kind: Kind, encoding: str | None, limit: int = MAX_INPUT_BYTES
) -> DocumentText:
    """Each format's library is imported only when it is needed, so that reading Markdown stays quick."""
    omissions = Omissions(name)
    with damage_reported(name):
        if kind == "pdf":
            from .pdf import pdf_pages

            parts = pdf_pages(data, name, omissions)
        elif kind == "pptx":
            from .slides import slide_texts

            parts = slide_texts(data, omissions)
        elif kind == "docx":
            from .word import word_lines

            parts = word_lines(data, omissions)
        elif kind == "html":
            from .html import html_lines

            parts = html_lines(data, name, encoding, omissions)
        else:
            text = decode(data, name, encoding, omissions)
            parts = [text if name.lower().endswith((".txt", ".text", ".rst")) else visible_markdown(text, omissions)]
        text = join_within_limit(parts, name, "\f" if kind in ("pdf", "pptx") else "\n", limit)
    text = tidy(without_hidden(text, omissions))
    if not text.strip():
        reasons = [notice.text for notice in omissions.notices() if notice.needs_human]
        raise InputError(" ".join([f"{name} is empty. Check that it was saved with its text.", *reasons]))
    if is_only_pictures(text):
        raise InputError(f"{name} is scanned, or has only pictures and no text. Run OCR on it, or use the original.")
    return DocumentText(text, omissions.notices())
