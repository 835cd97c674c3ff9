from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from counterpoint.debate.errors import ModelError
from counterpoint.debate.settings import DEFAULT_EMBEDDER
from counterpoint.evidence import embedder as module
from counterpoint.evidence import sentence_embeddings
from counterpoint.evidence.embedder import embedder, from_embeddings


class Model:
    """Stands in for a model with a window of four words, which notices the word "end"."""

    max_seq_length = 4

    def __init__(self):
        self.encoded = []

    def tokenizer(self, text, verbose):
        return {"input_ids": text.split()}

    def encode(self, texts, **options):
        self.encoded += texts
        return np.array([[1, "end" in text.split()[:4]] for text in texts], float)


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """The stand-ins that were loaded, which needs the file `weights`."""
    models = []

    def load(name, offline):
        (tmp_path / "weights").read_text()
        models.append(Model())
        return models[-1]

    (tmp_path / "weights").touch()
    monkeypatch.setattr(sentence_embeddings, "_open", load)
    return models


def test_rows_are_unit_vectors_in_order_from_any_thread():
    model = embedder(DEFAULT_EMBEDDER)
    texts = ["The cat sleeps.", "Con mèo đang ngủ.", "ภาษีเพิ่มขึ้น", "", "broken \ud800", "The cat sleeps."]
    with ThreadPoolExecutor(6) as pool:
        singly = np.concatenate(list(pool.map(lambda text: model.embed([text]), texts)))
    rows = model.embed(texts)
    assert model is embedder(DEFAULT_EMBEDDER)
    assert rows.dtype == np.float32 and np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert np.allclose(rows, singly, atol=1e-5)
    assert rows[0] @ rows[1] > rows[0] @ rows[2]
    assert len(model.embed([])) == 0


def test_the_model_is_loaded_once_and_only_when_used(tmp_path, loaded):
    model = embedder(str(tmp_path))
    assert len(model.embed([])) == 0 and not loaded
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: model.embed([text]), "abcd"))
    assert len(loaded) == 1


def test_text_past_the_window_counts(tmp_path, loaded):
    plain, ending = embedder(str(tmp_path)).embed(["word " * 20, "word " * 20 + "end"])
    assert plain[1] == 0 < ending[1]


def test_a_failure_names_the_cause_and_is_tried_again(tmp_path, loaded):
    (tmp_path / "weights").unlink()
    with pytest.raises(ModelError, match=r"FileNotFoundError.*Set `embedder`"):
        embedder(str(tmp_path)).embed(["text"])
    (tmp_path / "weights").touch()
    assert embedder(str(tmp_path)).embed(["text"]).shape == (1, 2)


def test_an_uncached_model_fails_offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"'nobody/nothing' is not available \(Offline"):
        embedder("nobody/nothing").embed(["text"])


def test_the_cache_is_bounded_and_points_do_not_push_out_passages(tmp_path, loaded, monkeypatch):
    monkeypatch.setattr(module, "_CACHED_TEXTS", 2)
    model = embedder(str(tmp_path))
    model.embed(["passage"], passages=True)
    for text in ("first", "second", "first", "third", "first", "second"):
        model.embed([text])
    model.embed(["passage"], passages=True)
    assert loaded[0].encoded == ["passage", "first", "second", "third", "second"]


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
