import json


def test_search_prints_each_passage_under_its_place(cli, folder):
    result = cli("search", "spring spend", "--library", folder, "--embedder", "off", "--top", 1)
    assert (result.exit_code, result.stdout) == (0, "1. results.csv, row 2\n   campaign: Spring; spend: 18,000\n")


def test_the_library_and_the_embedder_come_from_the_settings(cli, folder, configure):
    configure(f"library = [{json.dumps(str(folder))}]\nembedder = 'off'")
    (found,) = json.loads(cli("search", "posters", "--json").stdout)
    assert (found["source"], found["text"]) == ("contracts/agency.md", "Shop posters are exempt.")
    assert json.loads(cli("search", "lorry", "--json").stdout) == []


def test_without_its_embedder_search_warns_and_goes_by_wording(cli, folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    result = cli("search", "posters", "--library", folder, "--embedder", "nobody/nothing")
    assert result.exit_code == 0 and "Shop posters" in result.stdout and "wording alone" in result.stderr


def test_bad_input_says_what_to_change(cli, folder):
    for arguments, fix in ((["posters"], "--library"), ([" ", "--library", folder], "query is empty")):
        result = cli("search", *arguments)
        assert result.exit_code == 2 and fix in result.stderr
