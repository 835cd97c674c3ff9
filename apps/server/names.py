"""The names that a server and its clients agree on."""

GRAPH = "counterpoint"
ESTIMATE_GRAPH = "estimate"
TOGETHER_GRAPH = "together"
SETUP_KEY = "counterpoint_digest"
"""In the settings' schema: a digest of all on the operator's side that could change a decision."""
ID_KEY, SHARE_KEY = "chosen_id", "share_of_cap"
"""In the `metadata` of a run's config: its debate's id, and the dollars that its batch has set aside for it."""
