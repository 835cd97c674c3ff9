import operator
import sys

import pytest
from made_files import at, pdf

from counterpoint.debate.errors import InputError
from counterpoint.documents import read_document_bytes, worker


def test_a_file_that_takes_too_long_fails_alone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(worker, "MAX_SECONDS", 0.2)
        with pytest.raises(InputError, match=r"^a\.md could not be read within the limits"):
            read_document_bytes(b"<s>a" * 400_000, "a.md")
    assert read_document_bytes(pdf(at(72, 700, "Next"))) == "Next"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps a process's memory.")
def test_a_reader_cannot_take_more_memory_than_the_cap():
    assert worker.read_capped(operator.mul, b"x", 3) == b"xxx"
    with pytest.raises(InputError, match="GB of memory"):
        worker.read_capped(operator.mul, b"x", worker.MAX_MEMORY_BYTES)
