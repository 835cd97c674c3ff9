"""The names that a server and its clients agree on."""

import hashlib

GRAPH = "counterpoint"
ESTIMATE_GRAPH = "estimate"
SETUP_KEY = "counterpoint_setup"
"""In the settings' schema: a digest of all on the operator's side that could change a decision."""


def first_debate_id(thread_id: str) -> str:
    """The id of a thread's first debate. It is derived, so that a client can find the thread by it."""
    return "d" + hashlib.sha256(thread_id.encode()).hexdigest()[:11]
