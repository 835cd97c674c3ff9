"""Writes a release's fixture. Run it once, with that release's own Python: `python freeze.py COMMIT`.

A folder is never written again; the next release adds its own. This was last run with 9313cac, whose imports it has.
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

from counterpoint.desk.inbox import Content, Inbox
from counterpoint.documents import read_documents
from counterpoint.evals import Case, calibrate
from counterpoint.graph import ModelError, ScriptedModel, build_graph
from counterpoint.runs import Store, batch, run
from counterpoint.runs.origins import Origin, read_keeping_back

PROPOSAL = "Buy a second van.\n\nIt costs $30,000, and saves $500 a month."
CONTEXT = {"max_rounds": 2, "embedder": "off"}
REWORK = {
    "turns": {
        "critic": [{"points": [{"claim": "The payback takes five years.", "remedy": "rework", "passages": [2]}]}],
        "advocate": [
            {"points": [{"claim": "The saving is stated.", "passages": [2]}]},
            {"moves": [{"point": "O1", "move": "concede", "reason": "The figures say so.", "passages": [2]}]},
        ],
    },
    "rulings": {"O1": "rework"},
}
TABLE = """id,proposal,Amount,Email
a,"Buy a bicycle.\nIt saves fares.",300,lan@example.com
b,"Buy a bicycle.\nIt saves fares.",300,minh@example.com
c,,5,hoa@example.com
"""


def text(thing):
    return PROPOSAL.replace("van", thing)


def debate(given, script=REWORK, **settings):
    return run(given, context=CONTEXT | settings, models=ScriptedModel(**script))


def leave_unfinished():
    """A debate whose judge failed, and one whose process ended while the judge was asked."""
    reply_to = ScriptedModel.reply_to

    def judge_who(acts):
        return patch.object(ScriptedModel, "reply_to", lambda s, p: acts() if "You are judge" in p else reply_to(s, p))

    if not (child := os.fork()):
        with judge_who(lambda: os._exit(0)):
            debate({"proposal": text("crane")})
    os.waitpid(child, 0)
    with judge_who(lambda: "No reply."), suppress(ModelError):
        debate({"proposal": PROPOSAL})


def application(name):
    """A folder with a request and a picture, which is not read."""
    Path(name).mkdir()
    Path(name, "request.md").write_text(text(name))
    Path(name, "quote.png").write_bytes(b"\x89PNG\r\n\x1a\n" + name.encode())
    return read_documents([name])


def store_debates(store):
    """Returns the debates' ids, by what is special about each."""
    found = {
        "overruled": debate({"proposal": text("lorry")}),
        "paused": debate({"proposal": text("bus")}, human_review="always"),
        "motion": debate({"motion": "Vans beat lorries."}, {}),
        "signed": debate({"proposal": text("forklift")}, {}),
        "approved with a picture": debate({"proposal": application("printer")}, {}),
        "rejected with a picture": debate({"proposal": application("scanner")}, {}),
    }
    found["version"] = debate({"proposal": text("used lorry"), "revises": found["overruled"]}, {})
    ids = {name: record["id"] for name, record in found.items()}
    store.decide(ids["overruled"], "REJECTED", note="Lease one.", by="fleet")
    store.decide(ids["overruled"], "APPROVED", note="Giá đã giảm.", by="finance")
    store.decide(ids["approved with a picture"], "APPROVED", by="cfo")
    store.decide(ids["rejected with a picture"], "REJECTED", note="Too dear.", by="cfo")
    store.decide(ids["signed"], "APPROVED", by="cfo")
    ids["contradicting"] = debate({"proposal": text("forklift"), "background": "The lease forbids it."})["id"]
    Path("plans.csv").write_text(TABLE)
    batch(read_keeping_back("plans.csv", ["Email"]), out="batch", context=CONTEXT, models=ScriptedModel(**REWORK))
    with tempfile.TemporaryDirectory() as elsewhere, patch.dict(os.environ, COUNTERPOINT_HOME=elsewhere):
        cases = [Case(str(n), f"{PROPOSAL} Depot {n}.", "NEEDS_REVISION") for n in range(30)]
        calibrate(cases, context=CONTEXT, models=ScriptedModel(**REWORK))
        shutil.copytree(Path(elsewhere, "calibrations"), "home/calibrations")
    return ids | {"calibrated": debate({"proposal": text("boat")})["id"]}


def fill_inbox(finished):
    """A finished submission, a row and an application that wait, and an unreadable row."""
    inbox = Inbox(Path("home/desk.sqlite"))
    row, _, empty = read_keeping_back("plans.csv", ["Email"])
    files = read_documents(["printer"])
    contents = [
        Content(title="Finished", text=text("boat")),
        Content(title=row.title, text=row.text, origin=Origin.of(row)),
        Content(title="Printer", text=files, notices=list(files.notices)),
        Content(title=empty.title, error=empty.error),
    ]
    upload = inbox.add("plans.csv", contents, ["A remark."])
    inbox.finish(inbox.of_upload(upload)[0].id, finished)
    inbox.spend(1.5)
    return upload


def pause_thread():
    with SqliteSaver.from_conn_string("checkpoints.sqlite") as saver:
        graph = build_graph(models=ScriptedModel(**REWORK), checkpointer=saver)
        thread = {"configurable": {"thread_id": "van"}}
        record = graph.invoke({"proposal": PROPOSAL}, thread, context=CONTEXT | {"human_review": "always"})
    return {key: value for key, value in record.items() if key != "__interrupt__"}


def main(commit):
    out = Path(commit).absolute()
    out.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # Every path is relative, so that none of this machine's is stored.
        os.environ["COUNTERPOINT_HOME"] = "home"
        leave_unfinished()
        thread = pause_thread()
        with Store() as store:
            ids = store_debates(store)
            entries = store.list()
            expected = {
                "ids": ids,
                "entries": [entry.model_dump() for entry in entries],
                "records": [store.get(entry.id) for entry in entries if entry.verdict],
                "rows": [row.model_dump() for row in store.queue(sort="date").rows],
                "failed": {"script": REWORK, "input": {"proposal": PROPOSAL}, "context": CONTEXT},
                "interrupted": {"script": REWORK, "input": {"proposal": text("crane")}, "context": CONTEXT},
                "upload": fill_inbox(ids["calibrated"]),
                "thread": thread,
            }
        Path("expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", "utf-8")
        shutil.rmtree("home/locks")
        Path("home/debates.lock").unlink(missing_ok=True)
        for database in Path().rglob("*.sqlite"):
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("VACUUM")
        shutil.make_archive(str(out / "stored"), "zip", folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
