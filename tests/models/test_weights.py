import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from tiny_llama import SMOLLM3, write_tiny_llama

from counterpoint.debate.errors import InputError, ModelError
from counterpoint.models.local.weights import DEFAULT_MODEL, identity, prepare

COMMIT = "a" * 40
READY = "ggml-org/SmolLM3-3B-GGUF"
SPLIT = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"]
NAMES = ["m-BF16.gguf", "m-F16.gguf", "m-Q4_0.gguf", "m-Q4_0_4_4.gguf", "m-Q4_K_M.gguf", "mmproj-F16.gguf", *SPLIT]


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
    state = SimpleNamespace(repo="a/b", files=files, requests=[], refuse=False, otherwise=404)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, self.headers["User-Agent"]))
            status, body = state.otherwise, b""
            if self.path.partition("?")[0] == f"/api/models/{state.repo}":
                listing = {"id": state.repo, "sha": COMMIT, "siblings": [{"rfilename": name} for name in state.files]}
                status, body = 200, json.dumps(listing).encode()
            elif self.path.startswith(f"/{state.repo}/resolve/"):
                status, body = 403 if state.refuse else 200, state.files[self.path.partition(f"{COMMIT}/")[2]]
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


@pytest.mark.parametrize(
    ("source", "chosen"),
    [
        ("a/b", ["m-Q4_K_M.gguf"]),
        ("a/b:q4_0", ["m-Q4_0.gguf"]),
        ("a/b:F16", ["m-F16.gguf"]),
        ("a/b:m-BF16.gguf", ["m-BF16.gguf"]),
        ("a/b/m-BF16.gguf", ["m-BF16.gguf"]),
        ("a/b:Q8_0", SPLIT),
    ],
)
def test_only_the_chosen_model_is_downloaded_and_only_once(hub, capfd, source, chosen):
    lines = []
    file = prepare(source, lines.append)
    assert file.read_bytes() == hub.files[chosen[0]]
    assert {path.partition(f"{COMMIT}/")[2] for path, _ in hub.requests[1:]} == set(chosen)
    assert lines[-1].startswith(f"Downloading {chosen[-1]}: ")
    assert not any("torch" in agent or "agent/" in agent for _, agent in hub.requests)
    assert capfd.readouterr() == ("", "")
    hub.requests.clear()
    assert prepare(source, quiet) == file
    assert hub.requests == []
    file.unlink()
    assert prepare(source, quiet).exists()


def test_safetensors_are_downloaded_only_if_they_can_be_converted(hub, tmp_path):
    write_tiny_llama(tmp_path / "m", model_type="gemma")
    hub.files = {file.name: file.read_bytes() for file in (tmp_path / "m").iterdir()}
    with pytest.raises(InputError, match=r"Cannot convert a/b.*gemma"):
        prepare("a/b", quiet)
    assert not any("safetensors" in path for path, _ in hub.requests)


def test_the_default_model_is_its_ready_gguf_file(hub):
    hub.repo, lines = READY, []
    assert prepare(DEFAULT_MODEL, lines.append).name == "m-Q4_K_M.gguf"
    assert f"Using the ready GGUF file m-Q4_K_M.gguf of {READY}" in lines
    assert all(READY in path for path, _ in hub.requests)


@pytest.mark.parametrize("status", [401, 403, 404])
def test_the_default_model_is_converted_where_the_hub_refuses_its_gguf_file(hub, tmp_path, cache, status):
    write_tiny_llama(tmp_path / "m", **SMOLLM3)
    hub.files = {file.name: file.read_bytes() for file in (tmp_path / "m").iterdir()}
    hub.repo, hub.otherwise, lines = DEFAULT_MODEL, status, []
    file = prepare(DEFAULT_MODEL, lines.append)
    assert file.is_relative_to(cache)
    assert lines[1].startswith(f"The hub refused the ready GGUF file of {READY}.")
    assert lines[-1].startswith("Converting")
    hub.requests.clear()
    assert (prepare(DEFAULT_MODEL, quiet), hub.requests) == (file, [])


def test_an_outage_does_not_start_the_larger_download(hub):
    hub.repo, hub.otherwise = DEFAULT_MODEL, 500
    with pytest.raises(ModelError, match=f"Could not download {READY}"):
        prepare(DEFAULT_MODEL, quiet)
    assert not any(DEFAULT_MODEL in path for path, _ in hub.requests)


def test_a_failed_download_can_be_tried_again(hub):
    hub.refuse = True
    with pytest.raises(ModelError, match="Could not download a/b"):
        prepare("a/b", quiet)
    hub.refuse = False
    assert prepare("a/b", quiet).exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a/b:Q2_K", "Name one of: .*m-Q4_0.gguf"),
        ("a/typo", "Check the name"),
        ("", "no model at"),
        ("./missing", "no model at"),
        ("models/missing.gguf", "no model at"),
        ("~nobody-at-all/m.gguf", "no model at"),
        ("nul\0", "no model at"),
    ],
)
def test_a_wrong_name_is_an_input_error(hub, source, message):
    with pytest.raises(InputError, match=message):
        prepare(source, quiet)


def test_wrong_local_files_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        prepare(str(tmp_path), quiet)
    (tmp_path / "m-00001-of-00002.gguf").write_bytes(b"<html>")
    with pytest.raises(InputError, match="not a GGUF"):
        prepare(str(tmp_path), quiet)
    (tmp_path / "m-00001-of-00002.gguf").write_bytes(b"GGUF")
    with pytest.raises(InputError, match="00002-of-00002"):
        prepare(str(tmp_path), quiet)


def test_an_interrupted_conversion_leaves_nothing_and_concurrent_ones_run_once(tmp_path, cache):
    def interrupt(line):
        raise KeyboardInterrupt

    write_tiny_llama(tmp_path / "m")
    with pytest.raises(KeyboardInterrupt):
        prepare(str(tmp_path / "m"), interrupt)
    assert [file for file in cache.rglob("*.gguf*") if file.suffix != ".lock"] == []
    lines = [[], [], []]
    with ThreadPoolExecutor() as pool:
        files = set(pool.map(lambda own: prepare(str(tmp_path / "m"), own.append), lines))
    assert len(files) == 1
    assert sum(any("Converting" in line for line in own) for own in lines) == 1


def test_an_unwritable_cache_names_its_setting(tmp_path, cache):
    write_tiny_llama(tmp_path / "m")
    cache.write_text("a file in the way")
    with pytest.raises(ModelError, match="COUNTERPOINT_CACHE"):
        prepare(str(tmp_path / "m"), quiet)


def test_identity_follows_the_files(tmp_path):
    (tmp_path / "m-00001-of-00002.gguf").write_bytes(b"GGUF")
    sources = [str(tmp_path), str(tmp_path / "m-00001-of-00002.gguf")]
    before = set(map(identity, sources))
    assert before == set(map(identity, sources))
    (tmp_path / "m-00002-of-00002.gguf").write_bytes(b"GGUF, replaced")
    assert before.isdisjoint(map(identity, sources))
    assert identity("a/b:Q4_0") == "a/b:Q4_0"
