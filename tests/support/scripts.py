"""Short ways to write a scripted debate."""

from counterpoint.graph import ScriptedModel, build_graph

PROPOSAL = """Run a spring campaign for the online shop.
- The budget is $20,000, for 50K clicks.
- 2% of the clicks will order, at $12 an order.
- The campaign returns 3.5x its budget."""


def point(claim, remedy=None, passages=(2,), **more):
    return {"claim": claim, "remedy": remedy, "passages": list(passages), **more}


def move(name, point_id, reason="Because of the figures."):
    return {"move": name, "point": point_id, "reason": reason}


def turn(*items):
    return {"moves": [item for item in items if "move" in item], "points": [item for item in items if "claim" in item]}


def settled(**more):
    """An objection that is conceded in round 2: two rounds, and NEEDS_REVISION."""
    turns = {
        "advocate": [turn(point("The budget is fixed.")), turn(move("concede", "O1"))],
        "critic": [turn(point("The return contradicts the figures.", "rework", [3, 4]))],
    }
    return ScriptedModel(**{"turns": turns, "rulings": {"O1": "rework"}} | more)


def hold(model, given=None, /, **context):
    return build_graph(models=model).invoke(given or {"proposal": PROPOSAL}, context=context)
