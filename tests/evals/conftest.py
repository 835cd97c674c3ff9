"""A model whose answers the proposal dictates, and a LangSmith service on loopback."""

import json
import re
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest
from langsmith import utils
from scripts import point, turn

from counterpoint.graph import ScriptedModel

NOW = "2026-01-01T00:00:00"


class Dictated(ScriptedModel):
    """Reads `debate=rework`, `second=fatal` (a close call) and `single=note` in the proposal. `junk` fails."""

    def reply_to(self, prompt):
        orders = dict(re.findall(r"(debate|second|single)=(\w+)", prompt))
        is_alone = "you are the only reviewer" in prompt
        remedy = orders.get("single" if is_alone else "debate")
        if remedy == "junk":
            return "No."
        if is_alone:
            return ScriptedModel(turns={"critic": [turn(point("It is flawed.", remedy, [2]))] * bool(remedy)}).reply_to(
                prompt
            )
        advocate = [turn(point("It is cheap.", passages=[1]))]
        advocate += [{"moves": [{"move": "concede", "point": "O1", "reason": "True."}]}] if remedy else []
        turns = {"advocate": advocate, "critic": [turn(point("It is flawed.", remedy, [2]))] if remedy else []}
        rulings = {"O1": [remedy, orders.get("second", remedy)]} if remedy else {}
        # A second judge is asked only on a close call.
        odds = [{"odds": {"APPROVED": 50, "REJECTED": 50}}] * 2 if "second" in orders else []
        return ScriptedModel(turns=turns, rulings=rulings, judgements=odds).reply_to(prompt)


@pytest.fixture
def dictated():
    return Dictated()


@pytest.fixture
def model(server, dictated, monkeypatch):
    """The same model behind the loopback server, as the default. Two rounds need no embedder."""
    server.script = dictated
    monkeypatch.setenv("COUNTERPOINT_MODEL", "m")
    monkeypatch.setenv("COUNTERPOINT_MAX_ROUNDS", "2")
    return server


@pytest.fixture
def table(tmp_path):
    """Writes cases, each a label, the orders to the model and any other columns, as JSON Lines."""

    def write(*cases):
        rows = [
            {"id": f"c{n}", "proposal": f"Plan {n}.\n- The van costs too much.\n- Signed {orders}.", "verdict": label}
            | dict(*more)
            for n, (label, orders, *more) in enumerate(cases, 1)
        ]
        (file := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
        return file

    return write


class LangSmith(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.datasets, self.examples, self.projects = [], [], {}, {}
        self.runs, self.feedback, self.status = [], [], 200

    def answer(self, method, path, query, body):
        match method, path.strip("/").split("/"):
            case "GET", ["info"]:
                return {"version": "0.12.0", "instance_flags": {"dataset_examples_multipart_enabled": True}}
            case "GET", ["datasets"]:
                return [one for one in self.datasets if one["name"] == query["name"][0]]
            case "POST", ["datasets"]:
                self.datasets.append({"id": str(uuid4()), "name": body["name"], "created_at": NOW})
                return self.datasets[-1]
            case "GET", ["examples"]:
                found = [one for one in self.examples.values() if one["dataset_id"] == query["dataset"][0]]
                return found[int(query["offset"][0]) :][:100]
            case (("POST" | "PATCH"), [*_, "datasets", dataset, "examples"]):
                for name, value in body.items():
                    key, _, field = name.partition(".")
                    example = self.examples.setdefault(key, {"id": key, "dataset_id": dataset, "created_at": NOW})
                    example.update({field: value} if field else {k: v for k, v in value.items() if k == "metadata"})
                return {"count": 0, "example_ids": []}
            case "GET", ["sessions"]:
                return []
            case "POST", ["sessions"]:
                project = body | {"id": body.get("id") or str(uuid4()), "tenant_id": str(uuid4()), "start_time": NOW}
                return self.projects.setdefault(project["id"], project)
            case _, ["sessions", project]:
                return self.projects[project]
            case "POST", ["runs", "multipart"]:
                self.runs += [value for name, value in body.items() if re.fullmatch(r"post\.[^.]+", name)]
                self.feedback += [value for name, value in body.items() if re.fullmatch(r"feedback\.[^.]+", name)]
                return {}
            case _, ["runs", *_]:
                return {}
            case "POST", ["feedback"]:
                self.feedback.append(body)
                return body
        raise AssertionError(f"Unexpected request: {method} {path}")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, kind = urlsplit(self.path), self.headers.get("Content-Type", "")
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, url.path))
        if kind.startswith("multipart"):
            parts = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + data).get_payload()
            body = {
                part.get_param("name", header="Content-Disposition"): json.loads(part.get_payload(decode=True))
                for part in parts
            }
        else:
            body = json.loads(data or "null")
        works = self.server.status == 200
        reply = json.dumps(self.server.answer(self.command, url.path, parse_qs(url.query), body) if works else {})
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def langsmith(monkeypatch):
    """With a key, and with tracing left off."""
    with LangSmith() as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("LANGSMITH_ENDPOINT", f"http://127.0.0.1:{service.server_port}")
        monkeypatch.setenv("LANGSMITH_API_KEY", "lsv2_planted_0123456789")
        utils.get_env_var.cache_clear()
        yield service
        service.shutdown()
    utils.get_env_var.cache_clear()
