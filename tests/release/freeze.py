"""Writes a release's fixtures. Run it once, with that release installed: `python freeze.py FOLDER [STORE]`.

A folder is never written again; the next release adds its own. STORE is a debates.sqlite to add the debates to.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

from langgraph.checkpoint.sqlite import SqliteSaver
from surface import describe

from counterpoint.evals import Case, calibrate
from counterpoint.graph import ModelError, ScriptedModel, build_graph
from counterpoint.runs import Store, batch, run

PROPOSAL = "Buy a second van.\n\nIt costs $30,000, and saves $500 a month."
CONTEXT = {"max_rounds": 2, "embedder": "off"}
SCORES = {"logic": 9, "evidence": 9, "rebuttal": 9, "persuasiveness": 9}


def objection(remedy, answer=None, **more):
    critic = [{"points": [{"claim": "The payback takes five years.", "remedy": remedy, "passages": [2]}]}]
    advocate = [{"points": [{"claim": "The saving is stated.", "passages": [2]}]}]
    if answer:
        advocate.append({"moves": [{"point": "O1", "move": answer, "reason": "The figures say so.", "passages": [2]}]})
    return {"turns": {"advocate": advocate, "critic": critic}, **more}


REWORK = objection("rework", "concede", rulings={"O1": "rework"})
FINDING = {"claim": "Nobody is free to drive it.", "remedy": "fatal", "passages": [1]}
UNMET = {"criterion": 1, "status": "not_met", "reason": "It takes five years.", "passages": [2]}
# Each is ScriptedModel's arguments, and settings to add.
SCRIPTS = {
    "nobody speaks": ({}, {}),
    "no ruling is scripted": (objection("rework"), {}),
    "a note": (objection("note", rulings={"O1": "note"}), {}),
    "a condition": (objection("condition", rulings={"O1": "condition"}), {}),
    "a concession": (REWORK, {}),
    "a fatal objection": (objection("fatal", "rebut", rulings={"O1": "fatal"}), {}),
    "one round": (objection("rework", rulings={"O1": "rework"}), {"max_rounds": 1}),
    "three judges": (objection("fatal", rulings={"O1": ["fatal", "rework", "dismissed"]}), {"judges": 3}),
    "a judge's own finding": ({"judgements": [{"findings": [FINDING]}]}, {"judges": 1}),
    "an unmet criterion": ({"judgements": [{"criteria": [UNMET]}]}, {"judges": 1, "criteria": ["payback in a year"]}),
    "a judge's scores": ({"judgements": [{"advocate": SCORES}]}, {}),
    "raw text": ({"turns": {"critic": [json.dumps({"points": [FINDING]})]}, "rulings": {"O1": "fatal"}}, {}),
    "a named critic": (
        {"turns": {"finance": [{"points": [FINDING]}]}, "rulings": {"O1": "condition"}},
        {"participants": [{"name": "finance", "lens": "payback"}]},
    ),
}


def played(script, settings):
    given, context = {"proposal": PROPOSAL}, CONTEXT | settings
    verdict = build_graph(models=ScriptedModel(**script)).invoke(given, context=context)["decision"]["verdict"]
    return {"script": script, "input": given, "context": context, "verdict": verdict}


def store_debates(folder):
    """Returns the records as the release showed them, and what is needed to run the unfinished debate again."""
    model, reply_to = ScriptedModel(**REWORK), ScriptedModel.reply_to

    def debate(title, **settings):
        return run({"proposal": PROPOSAL.replace("van", title)}, context=CONTEXT | settings, models=model)["id"]

    def failing_judge(self, prompt):
        return "No reply." if "You are judge" in prompt else reply_to(self, prompt)

    ids = {"overruled": debate("lorry"), "paused": debate("bus", human_review="always")}
    ids["motion"] = run({"motion": "Vans beat lorries."}, context=CONTEXT, models=ScriptedModel())["id"]
    with patch.object(ScriptedModel, "reply_to", failing_judge), suppress(ModelError):
        debate("van")
    batch([PROPOSAL.replace("van", "bicycle"), ""], out=folder / "batch", context=CONTEXT, models=model)
    with tempfile.TemporaryDirectory() as elsewhere, patch.dict(os.environ, COUNTERPOINT_HOME=elsewhere):
        cases = [Case(str(n), f"{PROPOSAL} Depot {n}.", "NEEDS_REVISION") for n in range(30)]
        calibrate(cases, context=CONTEXT, models=model)
        shutil.copytree(Path(elsewhere, "calibrations"), folder / "home" / "calibrations")
    ids["calibrated"] = debate("boat")
    with Store() as store:
        store.decide(ids["overruled"], "REJECTED", note="Lease one.", by="fleet")
        store.decide(ids["overruled"], "APPROVED", note="Giá đã giảm.", by="finance")
        entries = store.list()
        return {
            "ids": ids,
            "entries": [entry.model_dump() for entry in entries],
            "records": [store.get(entry.id) for entry in entries if entry.verdict],
            "failed": {"script": REWORK, "input": {"proposal": PROPOSAL}, "context": CONTEXT},
        }


def pause_thread(file):
    with SqliteSaver.from_conn_string(str(file)) as saver:
        graph = build_graph(models=ScriptedModel(**REWORK), checkpointer=saver)
        thread = {"configurable": {"thread_id": "van"}}
        record = graph.invoke({"proposal": PROPOSAL}, thread, context=CONTEXT | {"human_review": "always"})
    return {key: value for key, value in record.items() if key != "__interrupt__"}


def write_json(file, value):
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def write_by_line(file, entries):
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def main(out, earlier_store=None):
    out = Path(out)
    out.mkdir()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (home := folder / "home").mkdir()
        os.environ["COUNTERPOINT_HOME"] = str(home)
        if earlier_store:
            shutil.copy(earlier_store, home / "debates.sqlite")
        write_by_line(out / "surface.json", describe())
        write_by_line(out / "scripts.json", {name: played(*script) for name, script in SCRIPTS.items()})
        thread = pause_thread(folder / "checkpoints.sqlite")
        write_json(folder / "expected.json", store_debates(folder) | {"thread": thread})
        shutil.rmtree(home / "locks")
        (home / "debates.lock").unlink(missing_ok=True)
        for database in folder.rglob("*.sqlite"):
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("VACUUM")
        shutil.make_archive(str(out / "stored"), "zip", folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
