"""Users' files as proposals, and as evidence."""

from .evidence import read_documents, read_text, read_text_bytes
from .proposals import Proposal, Proposals, read_document, read_document_bytes, read_proposals

__all__ = [
    "Proposal",
    "Proposals",
    "read_document",
    "read_document_bytes",
    "read_documents",
    "read_proposals",
    "read_text",
    "read_text_bytes",
]
