"""Who may use a server or a desk."""

import os
import re

DECIDERS, AUTHORS = "COUNTERPOINT_TOKENS", "COUNTERPOINT_AUTHOR_TOKENS"
"""Authors have a variable of their own, which only the desk reads, so their tokens open nothing else."""
TOKENS_HELP = (
    "Set COUNTERPOINT_TOKENS to NAME:TOKEN pairs, separated by commas. A name is letters, digits, - and _, other than "
    "'system'. Tokens differ and have 16 characters or more: `openssl rand -hex 24` makes one."
)


def users_by_token(variable: str = DECIDERS) -> dict[str, str]:
    """The names in that environment variable. Empty unless every entry is sound."""
    entries = os.environ.get(variable, "").replace(",", " ").split()
    # Aegra shares whatever "system" owns with everybody.
    found = [re.fullmatch(r"(?!system:)([\w-]+):([!-~]{16,})", entry, re.ASCII) for entry in entries]
    users = {match[2]: match[1] for match in found if match}
    return users if len(users) == len(entries) else {}
