"""Users' files as proposals."""
