import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from counterpoint.debate.errors import InputError, ModelError
from counterpoint.debate.settings import DEFAULT_EMBEDDER
from counterpoint.evidence import Found, contents, index, library_digest, open_library
from counterpoint.evidence.embedder import embedder
from counterpoint.evidence.library import _shelves as shelves


class Topics:
    """Takes "lorry" and "giao hàng" for one meaning, and everything else for another."""

    def __init__(self, name="topics", fails_after=None):
        self.name, self.embedded, self._fails_after = name, [], fails_after

    def embed(self, texts, passages=False):
        if len(self.embedded) == self._fails_after:
            raise ModelError("It stopped.")
        self.embedded += texts
        return np.array([[1, 0] if "lorry" in t or "giao hàng" in t else [0, 1] for t in texts], np.float32)


def forget():
    """As a new process would."""
    shelves.clear()


def sources(library, query):
    return [found.source for found in library.search(query)]


def test_a_passage_comes_with_its_place_and_neighbours(folder):
    library = open_library([folder])
    assert library.search("posters") == [
        Found(
            "contracts/agency.md",
            "Shop posters are exempt.",
            "Agency Agreement > Exclusivity",
            line=7,
            before="Only the agency buys paid video.",
            after="Notice is ninety days.",
        )
    ]
    assert library.search("18000") == [
        Found("results.csv", "campaign: Spring; spend: 18,000", row=2, after="campaign: Autumn; spend: 9500")
    ]
    assert library.titles["van-chuyen.md"] == "Hợp đồng vận chuyển"
    assert library.titles["results.csv"] == "a table of campaign, spend"
    assert library.notices() == []


@pytest.mark.parametrize(
    ("query", "source"),
    [("doc quyen", "van-chuyen.md"), ("ลดราคา", "thai.txt"), ('exclusive" OR (NEAR* -', "contracts/agency.md")],
)
def test_wording_works_in_each_language_and_is_never_syntax(folder, query, source):
    assert sources(open_library([folder]), query)[0] == source


@pytest.mark.parametrize("query", ["", " ", "?!", "\0\ud800", "lorry", "word " * 5000], ids=lambda q: ascii(q[:5]))
def test_wording_alone_finds_nothing_without_a_shared_term(folder, query):
    assert open_library([folder]).search(query) == []


def test_meaning_finds_what_wording_cannot(folder):
    assert sources(open_library([folder], Topics()), "lorry")[0] == "van-chuyen.md"


def test_the_real_embedder_searches_across_languages(folder):
    library = open_library([folder], embedder(DEFAULT_EMBEDDER))
    assert sources(library, "transport deal for delivering goods")[0] == "van-chuyen.md"
    assert sources(library, "largest discount allowed")[0] == "thai.txt"


def test_an_unchanged_library_embeds_nothing(folder):
    first, later, other, told = Topics(), Topics(), Topics("other"), []
    open_library([folder], first)
    forget()
    open_library([folder], later, told.append)
    assert later.embedded == told == []
    open_library([folder], other, told.append)
    assert other.embedded == first.embedded and told


def test_the_index_follows_changed_added_and_deleted_files(folder):
    before, model = open_library([folder], Topics()), Topics()
    agency = folder / "contracts/agency.md"
    status = agency.stat()
    agency.write_text(agency.read_text().replace("ninety", "thirty"))
    os.utime(agency, ns=(status.st_atime_ns, status.st_mtime_ns))  # The same size and time, as a sync tool may leave.
    (folder / "new.md").write_text("Each lorry is insured.")
    (folder / "van-chuyen.md").unlink()
    after = open_library([folder], model)
    assert len(model.embedded) == 2
    assert after.search("thirty")[0].text == "Notice is thirty days."
    assert "van-chuyen.md" not in sources(after, "lorry giao hàng")
    assert open_library([folder]).search("ninety") == []
    assert before.digest != after.digest


def test_the_digest_follows_names_but_not_the_folders_place(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "elsewhere")
    assert library_digest([copy]) == library_digest([folder, folder])
    (copy / "thai.txt").rename(copy / "rules.txt")
    assert library_digest([copy]) != library_digest([folder])


def test_files_of_one_name_are_told_apart(folder, tmp_path):
    (tmp_path / "thai.txt").write_text("Another note about posters.")
    library = open_library([folder, tmp_path / "thai.txt", folder / "results.csv"])
    assert sources(library, "ลดราคา") == ["library/thai.txt"]
    assert sources(library, "another") == [f"{tmp_path.name}/thai.txt"]
    assert sources(library, "autumn") == ["results.csv"]


def test_a_missing_empty_or_oversized_library_is_refused(folder, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"nowhere.*Check the path"):
        open_library([folder, tmp_path / "nowhere"])
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty/blank.md").touch()
    with pytest.raises(InputError, match=r"no file that can be read.*blank\.md"):
        open_library([tmp_path / "empty"])
    monkeypatch.setattr(index, "MAX_LIBRARY_BYTES", 100)
    with pytest.raises(InputError, match="MB of text"):
        open_library([folder])


def test_interrupted_embedding_resumes(folder, monkeypatch):
    monkeypatch.setattr(index, "_PASSAGES_PER_COMMIT", 2)
    stopped, resumed = Topics(fails_after=4), Topics()
    with pytest.raises(ModelError):
        open_library([folder], stopped)
    open_library([folder], resumed)
    assert len(resumed.embedded) == 3 and not set(resumed.embedded) & set(stopped.embedded)


def test_a_long_table_goes_by_wording_alone(folder, monkeypatch):
    monkeypatch.setattr(contents, "MOST_ROWS_EMBEDDED", 1)
    model = Topics()
    library = open_library([folder / "results.csv"], model)
    assert library.search("autumn")[0].row == 3 and model.embedded == []


def test_a_damaged_or_deleted_index_is_built_again(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "SMALL_LIBRARY_BYTES", 0)
    open_library([folder])
    (database,) = (tmp_path / "cache").rglob("*.sqlite")
    database.write_bytes(b"not a database" * 1000)
    forget()
    assert sources(open_library([folder]), "posters")
    shutil.rmtree(tmp_path / "cache")
    forget()
    assert sources(open_library([folder]), "posters")


def test_a_cache_that_cannot_be_written_says_so(folder, monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(folder / "thai.txt"))
    with pytest.raises(InputError, match="Set COUNTERPOINT_CACHE"):
        open_library([folder], Topics())


def test_threads_share_one_build(folder):
    model = Topics()
    with ThreadPoolExecutor(8) as pool:
        libraries = set(pool.map(lambda _: open_library([folder], model), range(8)))
        assert len(model.embedded) == 7
        assert len({tuple(found) for found in pool.map(libraries.pop().search, ["posters"] * 8)}) == 1


def test_processes_share_one_index(folder, spawn):
    (folder / "large.txt").write_text("Padding." + " " * index.SMALL_LIBRARY_BYTES)
    runs = [spawn("search", "posters", "--library", folder, "--embedder", "off", "--json") for _ in range(2)]
    outputs = [run.communicate(timeout=120) for run in runs]
    assert [[found["text"] for found in json.loads(out)] for out, _ in outputs] == [["Shop posters are exempt."]] * 2
    assert sum("Reading the library" in errors for _, errors in outputs) == 1


def test_a_neighbour_from_another_section_names_it(tmp_path):
    (tmp_path / "lease.md").write_text("Signed in May.\n\n## Rent\nIt is 80 a month.\n\n## Ending\nA penalty is due.\n")
    [found] = open_library([tmp_path / "lease.md"]).search("80")
    assert (found.before, found.after) == ("(lease.md) Signed in May.", "(Ending) A penalty is due.")
