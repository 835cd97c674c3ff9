"""What every peer is told."""

ROUNDS = 3
BRIEFS = {
    "advocate": "Make the strongest honest case for the proposal, and answer the critic. Use at most 200 words.",
    "critic": "Find what could make the proposal fail, and answer the advocate. Use at most 200 words.",
    "judge": "Weigh the debate. Approve the proposal, set conditions, send it back or reject it, and say why.",
}
SPEAKERS = ["advocate", "critic"] * ROUNDS + ["judge"]
