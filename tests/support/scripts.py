"""Short ways to write a scripted debate."""

from counterpoint.graph import ScriptedModel, build_graph

PROPOSAL = """Run a spring campaign for the online shop.
- The budget is $20,000, for 50K clicks.
- 2% of the clicks will order, at $12 an order.
- The campaign returns 3.5x its budget."""


def point(claim, remedy=None, passages=(2,), **more):
    return {"claim": claim, "remedy": remedy, "passages": list(passages), **more}


def move(name, point_id, reason="Because of the figures.", **more):
    return {"move": name, "point": point_id, "reason": reason, **more}


def turn(*items, **more):
    moves, points = ([item for item in items if key in item] for key in ("move", "claim"))
    return {"moves": moves, "points": points, **more}


def odds(approved=0, conditions=0, revision=0, rejected=0):
    """A judge's scripted odds."""
    verdicts = ("APPROVED", "APPROVED_WITH_CONDITIONS", "NEEDS_REVISION", "REJECTED")
    return {"odds": dict(zip(verdicts, (approved, conditions, revision, rejected), strict=True))}


def roles(record):
    return [call["role"] for call in record["calls"]]


def reasons(record):
    return [reason["code"] for reason in record["decision"]["needs_human_reasons"]]


def settled(**more):
    """An objection that is conceded in round 2: two rounds, and NEEDS_REVISION."""
    turns = {
        "advocate": [turn(point("The budget is fixed.")), turn(move("concede", "O1"))],
        "critic": [turn(point("The return contradicts the figures.", "rework", [3, 4]))],
    }
    return ScriptedModel(**{"turns": turns, "rulings": {"O1": "rework"}} | more)


def hold(model, given=None, /, **context):
    return build_graph(models=model).invoke(given or {"proposal": PROPOSAL}, context=context)
