"""Users' files as proposals."""

from .proposals import Proposal, read_document, read_document_bytes, read_proposals

__all__ = ["Proposal", "read_document", "read_document_bytes", "read_proposals"]
