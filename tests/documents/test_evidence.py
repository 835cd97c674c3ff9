from counterpoint.documents import read_documents, read_proposals, read_text_bytes
from counterpoint.documents.evidence import Excerpt, read_passages


def test_a_table_row_carries_its_headers():
    assert read_text_bytes(b'Campaign,Spend\nX,"18,000"\nY,', "a.csv") == "Campaign: X; Spend: 18,000\nCampaign: Y"


def test_passages_know_their_heading_and_row(tmp_path):
    (tmp_path / "a.md").write_text("Intro\n## Prices\n- Net\n\n| Item | Cost |\n|---|--:|\n| Cards | $5 |\nEnd")
    (tmp_path / "a.csv").write_text("Item,Cost\n\nCards,$5")
    under = [
        Excerpt(text, "Prices", line=line) for text, line in (("- Net", 3), ("Item: Cards; Cost: $5", 7), ("End", 8))
    ]
    assert read_passages(tmp_path / "a.md") == ([Excerpt("Intro", line=1), *under], [])
    assert read_passages(tmp_path / "a.csv") == ([Excerpt("Item: Cards; Cost: $5", row=3)], [])


def test_a_library_file_may_be_larger_than_a_debates_input(tmp_path):
    (tmp_path / "a.txt").write_text(f"{'Word ' * 90}\n" * 5000)
    assert len(read_passages(tmp_path / "a.txt")[0]) == 5000


def test_a_subfolder_is_one_proposal(tmp_path):
    (van := tmp_path / "van").mkdir()
    for name, text in {
        "van/plan.md": "Buy",
        "van/budget.csv": "Item,Cost\nVan,9",
        "van/a.zip": "",
        "b.md": "B",
    }.items():
        (tmp_path / name).write_text(text)
    joined = "# File: plan.md\nBuy\n# File: budget.csv\nItem: Van; Cost: 9"
    assert read_documents(van) == read_documents([van / "budget.csv", van / "plan.md"]) == joined
    single, folder = read_proposals(tmp_path, subfolders=True)
    assert (single.text, folder.source_id, folder.text) == ("B", "van", joined)
    assert [notice.needs_human for notice in folder.text.notices] == [True]
