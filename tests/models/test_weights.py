import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from tiny_llama import SMOLLM3, write_tiny_llama

from counterpoint.debate.errors import InputError, ModelError
from counterpoint.models.local.weights import DEFAULT_MODEL, identity, prepare

COMMIT = "a" * 40
READY = "ggml-org/SmolLM3-3B-GGUF"
NAMES = ["SmolLM3-Q4_K_M.gguf", "m-F16.gguf"]


def quiet(line):
    pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on loopback that holds one repository, a/b at first, and answers `otherwise` about any other."""
    files = {name: b"GGUF" + name.encode() for name in NAMES}
    state = SimpleNamespace(repo="a/b", files=files, requests=[], otherwise=404)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, self.headers["User-Agent"]))
            status, body = state.otherwise, b""
            if self.path.startswith(f"/api/models/{state.repo}/tree/"):
                tree = [{"type": "file", "path": n, "size": len(b), "oid": COMMIT} for n, b in state.files.items()]
                status, body = 200, json.dumps(tree).encode()
            elif self.path.startswith(f"/api/models/{state.repo}"):
                listing = {"id": state.repo, "sha": COMMIT, "siblings": [{"rfilename": name} for name in state.files]}
                status, body = 200, json.dumps(listing).encode()
            elif self.path.startswith(f"/{state.repo}/resolve/"):
                status, body = 200, state.files[self.path.rpartition("/")[2]]
            self.send_response(status)
            if status == 404:
                self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
        yield state
        server.shutdown()


@pytest.fixture
def mirror(hub, tmp_path):
    """Has the default model's original weights, and no ready file."""
    write_tiny_llama(tmp_path / "m", **SMOLLM3)
    hub.repo, hub.files = DEFAULT_MODEL, {file.name: file.read_bytes() for file in (tmp_path / "m").iterdir()}
    return hub


@pytest.mark.parametrize(
    ("source", "repo", "name"), [("a/b:m-F16.gguf", "a/b", "m-F16.gguf"), (DEFAULT_MODEL, READY, NAMES[0])]
)
def test_only_the_named_file_is_downloaded_and_only_once(hub, source, repo, name):
    hub.repo = repo
    file = prepare(source, quiet)
    assert file.read_bytes() == hub.files[name]
    assert all(path.endswith(name) and "torch" not in agent for path, agent in hub.requests)
    hub.requests.clear()
    assert (prepare(source, quiet), hub.requests) == (file, [])


@pytest.mark.parametrize("status", [401, 403, 404])
def test_the_default_model_is_converted_where_the_hub_refuses_its_gguf_file(mirror, cache, status):
    mirror.otherwise, lines = status, []
    file = prepare(DEFAULT_MODEL, lines.append)
    assert file.is_relative_to(cache) and file.read_bytes().startswith(b"GGUF")
    assert lines[1].startswith("The hub refused the ready file.")
    mirror.requests.clear()
    assert (prepare(DEFAULT_MODEL, quiet), mirror.requests) == (file, [])


def test_an_outage_does_not_start_the_larger_download(mirror, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the hub's own retries
    mirror.otherwise = 500
    with pytest.raises(ModelError, match=f"Could not download {READY}"):
        prepare(DEFAULT_MODEL, quiet)
    assert not any(DEFAULT_MODEL in path for path, _ in mirror.requests)


@pytest.mark.parametrize("source", ["a/b", "a/b:Q4_0", "", ".", "missing.gguf", "~nobody-at-all/m.gguf", "nul\0"])
def test_anything_but_a_file_is_refused_with_the_forms_to_use(hub, source):
    with pytest.raises(InputError, match=r"no model at.*OWNER/NAME:FILE.gguf"):
        prepare(source, quiet)
    assert not hub.requests


@pytest.mark.parametrize("source", ["a/typo:m-F16.gguf", "not a name:m.gguf"])
def test_a_wrong_repository_is_an_input_error(hub, source):
    with pytest.raises(InputError, match="Check the name"):
        prepare(source, quiet)


def test_a_conversion_that_fails_leaves_no_model(mirror, cache):
    mirror.files["model.safetensors"] = mirror.files["model.safetensors"][:-10]
    with pytest.raises(ModelError, match="damaged"):
        prepare(DEFAULT_MODEL, quiet)
    assert not list(cache.rglob("*.gguf"))


def test_an_unwritable_cache_names_its_setting(mirror, cache):
    cache.write_text("a file in the way")
    with pytest.raises(ModelError, match="COUNTERPOINT_CACHE"):
        prepare(DEFAULT_MODEL, quiet)


def test_identity_follows_the_file(tmp_path):
    (file := tmp_path / "m.gguf").write_bytes(b"GGUF")
    before = identity(str(file))
    assert before == identity(str(file))
    file.write_bytes(b"GGUF, replaced")
    assert before != identity(str(file))
    assert identity("a/b:m.gguf") == "a/b:m.gguf"
