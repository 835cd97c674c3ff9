"""The manual's Python examples run, its settings files load, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from counterpoint.graph import Settings
from counterpoint.models.config.load import load_config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SELF_CONTAINED = [
    ROOT / "README.md",
    *(ROOT / f"docs/{name}.md" for name in ("python", "panels", "evidence", "figures", "reports", "together")),
]


def blocks(language, pages):
    found = [(page, re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)) for page in pages]
    return [pytest.param(code, id=f"{page.stem}-{n}") for page, codes in found for n, code in enumerate(codes)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("code", blocks("python", SELF_CONTAINED))
def test_python_examples_run(code, server, monkeypatch, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("text", blocks("toml", PAGES))
def test_settings_files_load(text, configure):
    configure(text)
    assert load_config().resolve(Settings())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [file for file, _ in targets if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in targets if anchor and anchor not in anchors(file)] == []


def test_every_setting_is_documented():
    manual = (ROOT / "docs/settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name.removeprefix('motion_')}`" not in manual] == []
