import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from counterpoint.debate.errors import ModelError
from counterpoint.debate.settings import DEFAULT_EMBEDDER
from counterpoint.evidence import embedder as module
from counterpoint.evidence import embedder_process
from counterpoint.evidence.embedder import embedder, from_embeddings

# Stands in for the library, to load at once, or never: it says on a pipe that it has started, and holds it open.
STAND_IN = """
import os, pathlib, time
import numpy as np

class Tokenizer:
    all_special_tokens = []
    def __len__(self): return 100
    def __call__(self, text, verbose): return {"input_ids": text.split()}

class SentenceTransformer:
    tokenizer, max_seq_length = Tokenizer(), 4
    def __init__(self, name, **options):
        print("noise")
        if (pipe := pathlib.Path(name, "pipe")).exists():
            os.write(os.open(pipe, os.O_WRONLY), b"loading")
            time.sleep(60)
        pathlib.Path(name, "weights").read_text()
    def modules(self): return []
    def encode(self, texts, **options):
        if "crash" in texts:
            os._exit(9)
        if "hang" in texts:
            time.sleep(60)
        return np.array([[1, "end" in text.split()[:4]] for text in texts], float)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "sentence_transformers.py").write_text(STAND_IN)
    (tmp_path / "torch.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "weights").touch()
    return tmp_path / "model"


def test_rows_are_unit_vectors_in_order_from_any_thread():
    model = embedder(DEFAULT_EMBEDDER)
    texts = ["The cat sleeps.", "Con mèo đang ngủ.", "ภาษีเพิ่มขึ้น", "", "broken \ud800", "The cat sleeps."]
    with ThreadPoolExecutor(6) as pool:
        singly = np.concatenate(list(pool.map(lambda text: model.embed([text]), texts)))
    rows = model.embed(texts)
    assert model.ready and model is embedder(DEFAULT_EMBEDDER)
    assert rows.dtype == np.float32 and np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert np.allclose(rows, singly, atol=1e-5)
    assert rows[0] @ rows[1] > rows[0] @ rows[2]
    assert len(model.embed([])) == 0


def test_text_past_the_window_counts(folder):
    plain, ending = embedder(str(folder)).embed(["word " * 20, "word " * 20 + "end"])
    assert plain[1] == 0 < ending[1]


def test_a_failure_names_the_cause_and_is_tried_again(folder):
    (folder / "weights").unlink()
    model = embedder(str(folder))
    with pytest.raises(ModelError, match=r"weights.*Set `embedder`"):
        model.embed(["text"])
    assert not model.ready
    (folder / "weights").touch()
    assert embedder(str(folder)).embed(["text"]).shape == (1, 2)


def test_an_uncached_model_fails_offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="'nobody/nothing' is not available"):
        embedder("nobody/nothing").embed(["text"])


def test_the_cache_is_bounded_and_outlives_a_crash(folder, monkeypatch):
    monkeypatch.setattr(module, "_CACHED_TEXTS", 2)
    model = embedder(str(folder))
    for text in ("first", "second", "first", "third"):
        model.embed([text])
    with pytest.raises(ModelError, match="process ended"):
        model.embed(["crash"])
    assert len(model.embed(["first", "third"])) == 2
    with pytest.raises(ModelError):
        model.embed(["second"])
    assert len(embedder(str(folder)).embed(["second"])) == 1


def test_other_debates_points_do_not_push_out_a_documents_passages(folder, monkeypatch):
    monkeypatch.setattr(module, "_CACHED_TEXTS", 2)
    model, passages = embedder(str(folder)), ["one", "two", "three"]
    rows = model.embed(passages, passages=True)
    model.embed(["first", "second", "third"])
    with pytest.raises(ModelError, match="process ended"):
        model.embed(["crash"])
    assert np.array_equal(model.embed(passages, passages=True), rows)


def test_a_users_own_modules_are_not_imported(folder, monkeypatch):
    for name in ("graph", "json", "queue", "numpy"):
        (folder / f"{name}.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(folder)
    assert embedder(str(folder)).embed(["text"]).shape == (1, 2)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("killed", [False, True])
def test_a_loading_worker_ends_with_its_parent_in_silence(folder, killed):
    os.mkfifo(folder / "pipe")
    script = (
        "import sys; from counterpoint.evidence.embedder import embedder; "
        "model = embedder(sys.argv[1]); model.warm(); input(); assert not model.ready and 'torch' not in sys.modules"
    )
    command = [sys.executable, "-X", "dev", "-c", script, str(folder)]
    with (
        os.fdopen(os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as parent,
    ):
        assert select.select([pipe], [], [], 40)[0] and pipe.read(7) == b"loading"
        if killed:
            parent.kill()
        assert parent.communicate(b"\n", timeout=40)[0] == b""
        assert parent.returncode == (-9 if killed else 0)
        assert select.select([pipe], [], [], 40)[0] and pipe.read(1) == b""


def test_nothing_starts_until_it_is_used(folder, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **options: started.append(1) or start(*args, **options))
    model = embedder(str(folder))
    assert len(model.embed([])) == 0 and not started
    model.warm()
    model.embed(["text"])
    assert started == [1]


def test_a_worker_that_hangs_is_ended(folder, monkeypatch):
    model = embedder(str(folder))
    model.embed(["text"])
    monkeypatch.setattr(embedder_process, "_REPLY_SECONDS", 0.05)
    with pytest.raises(ModelError, match="no answer in"):
        model.embed(["hang"])
    assert len(embedder(str(folder)).embed(["again"])) == 1


def test_langchain_embeddings_give_unit_rows_under_a_name_of_their_own():
    small, same, large = (from_embeddings(DeterministicFakeEmbedding(size=size)) for size in (8, 8, 16))
    rows = small.embed(["b", "a", "b"], passages=True)
    assert rows.dtype == np.float32 and np.allclose(np.linalg.norm(rows, axis=1), 1)
    assert np.allclose(rows[1], small.embed(["a"])[0]) and np.array_equal(rows[0], rows[2])
    assert small.name == same.name != large.name


def test_failing_embeddings_are_a_model_error_without_their_message():
    class Refused(DeterministicFakeEmbedding):
        def embed_query(self, text):
            raise PermissionError("Incorrect key sk-secret")

    with pytest.raises(ModelError, match=r"Refused failed \(PermissionError\)\. Check"):
        from_embeddings(Refused(size=2)).embed(["text"])
