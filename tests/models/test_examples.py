"""The models that the manual and the messages name are ones that OpenAI's SDK lists as current."""

import inspect
import re
from pathlib import Path

from openai.types.shared import chat_model

ROOT = Path(__file__).parents[2]
NAME = re.compile(r"\bgpt-\d[\w.-]*[\w*]")


def test_examples_name_only_current_models():
    listed, _, deprecated = inspect.getsource(chat_model).partition("Deprecated values:")
    assert deprecated, "The SDK no longer lists its deprecated models in this way."
    current = set(NAME.findall(listed)) - set(NAME.findall(deprecated))
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/*.py"), *ROOT.glob("examples/**/*.toml")]
    files.remove(ROOT / "models/traits.py")  # It names old models for their quirks, not as examples.
    named = {name for file in files if file.parent.name != "tests" for name in NAME.findall(file.read_text("utf-8"))}
    assert "gpt-6.2-sol" in named
    assert {name for name in named if not name.endswith("*")} <= current
