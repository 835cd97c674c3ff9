import unicodedata

import numpy as np
import pytest

from counterpoint.evidence.ranking import Meaning, fuse, nearest, nearest_passages

TEXTS = [
    "The agency has exclusivity over paid video.",
    "Đơn vị vận chuyển được độc quyền giao hàng.",
    "ห้ามลดราคาสินค้าเกินร้อยละ๒๐ในทุกช่องทาง",
    "Campaign C1004 cost 18,000 in March.",
    "Campaign C1005 cost 9,500 in March.",
    "退货期限为三十天",
    "",
]


class Topics:
    """Takes "lorry" and "vận chuyển" for one meaning, and everything else for another."""

    name = "topics"

    def __init__(self):
        self.seen = set()

    def embed(self, texts, passages=False):
        self.seen.update(texts)
        return np.array([[1, 0] if "lorry" in text or "vận" in text else [0, 1] for text in texts], np.float32)


@pytest.mark.parametrize(
    ("query", "index"),
    [
        ("EXCLUSIVE videos", 0),
        ("don vi doc quyen", 1),
        (unicodedata.normalize("NFD", "độc quyền"), 1),
        ("ลดราคา", 2),
        ("20", 2),
        ("18000", 3),
        ("18.000", 3),
        ("campaign c1005", 4),
        ("退货", 5),
    ],
)
def test_wording_finds_a_text_however_it_is_typed(query, index):
    assert nearest(TEXTS, query, None, 1) == [index]


def test_meaning_finds_what_wording_cannot():
    assert nearest(TEXTS, "lorry", None, 3) == []
    assert nearest(TEXTS, "lorry", Topics(), 1) == [1]
    assert nearest_passages(TEXTS, ["lorry", "lorry"], Topics())["lorry"][0] == 2


@pytest.mark.parametrize(("texts", "query"), [([], "plan"), ([""], "plan"), (TEXTS, ""), (TEXTS, "?! \ud800")])
def test_nothing_to_compare_finds_nothing(texts, query):
    assert nearest(texts, query, None, 3) == []


def test_of_many_texts_only_the_best_by_wording_are_embedded():
    texts, embedder = [f"Plan number {number}" for number in range(2000)], Topics()
    assert nearest(texts, "plan 1234", embedder, 1) == [1234]
    assert len(embedder.seen) < 100


def test_the_best_by_one_method_beats_the_middling_by_both():
    middle = list(range(10, 20))
    assert fuse([[1, *range(30, 42), *middle], [2, *range(50, 62), *middle]], 2) == [1, 2]
    assert fuse([[1, 3], [2, 3]], 1) == [3]


def test_a_text_that_stands_out_in_another_language_beats_the_querys_own():
    scores = np.array([[0.75]] * 100 + [[0.6]] * 99 + [[0.72]], np.float32)
    assert Meaning(scores, ["en"] * 100 + ["vi"] * 100).rank(np.ones(1, np.float32), 1) == [199]
