"""Orders of pallets for a warehouse with five free places, and a model server that reads them."""

import json
import re

from loopback import completion
from scripts import point, turn

from counterpoint.graph import ScriptedModel

FAST = {"model": "gpt-4.1", "preset": "fast", "retries": 0}
FREE = 5


def order(name, pallets, more=""):
    return f"Order {name}\nIt takes {pallets} pallets. {more}"


class Warehouse:
    """Its judge refuses a `doubtful` order. Its checker calls any orders a clash, so only code's sum tells."""

    def __init__(self, server):
        self._server, self.checks, self.before_check = server, [], lambda _: None

    def __call__(self, received):
        if received.task.startswith("You are the clash checker"):
            self.checks.append(received.prompt)
            return self.before_check(received) or completion(received, json.dumps(_clashes(received.prompt)))
        if received.task.startswith("You are the budget analyst"):
            gains = re.findall(r"(?m)^(A\d+) .*It gains (\d+)", received.prompt)
            said = [{"proposal": label, "reason": f"It gains {n}.", "gain": int(n), "sure": 80} for label, n in gains]
            return completion(received, json.dumps({"estimates": said}))
        if not (pallets := re.search(r"It takes (\d+) pallets", received.prompt)):
            return None
        end = "".join(re.findall(r"They leave on ([\d-]+)", received.prompt)[:1])
        uses = {"kind": "uses", "text": "Places in the warehouse.", "amount": f"{pallets[1]} pallets", "end": end}
        doubts = {"critic": [turn(point("It is doubtful.", "rework"))]} if "doubtful" in received.prompt else {}
        script = ScriptedModel(turns=doubts, rulings={"O1": "rework"}, judgements=[{"commitments": [uses]}])
        return completion(received, script.reply_to(received.prompt))


def _clashes(prompt):
    found = re.findall(r'(?m)^(A\d+) .*\n  uses: .* "([1-9]\d*) pallets"', prompt)
    members = [{"proposal": label, "amount": int(count)} for label, count in found]
    clash = {"reason": "Only five places are free.", "kind": "limit", "members": members, "limit": FREE}
    return {"clashes": [clash] if len(members) > 1 else []}
