"""Who may use a server or a desk."""

import os
import re

TOKENS_HELP = (
    "Set COUNTERPOINT_TOKENS to NAME:TOKEN pairs, separated by commas. A name is letters, digits, - and _, other than "
    "'system'. Tokens differ and have 16 characters or more: `openssl rand -hex 24` makes one."
)


def users_by_token() -> dict[str, str]:
    """The names in COUNTERPOINT_TOKENS. Empty unless every entry is sound."""
    entries = os.environ.get("COUNTERPOINT_TOKENS", "").replace(",", " ").split()
    # Aegra shares whatever "system" owns with everybody.
    found = [re.fullmatch(r"(?!system:)([\w-]+):([!-~]{16,})", entry, re.ASCII) for entry in entries]
    users = {match[2]: match[1] for match in found if match}
    return users if len(users) == len(entries) else {}
