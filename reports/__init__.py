"""A record as text or HTML."""
