"""A choice among options as one web page."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..debate.choice import Choice
from .rendering import render


def choice_html(choice: Choice | Mapping[str, Any]) -> str:
    """A page that needs no network and no script, from what `choose` returns. Save it as UTF-8."""
    choice = Choice.model_validate(choice)
    languages = Counter(sorted(review.subject.language or "en" for review in choice.reviews.values()))
    return render("choice.html", languages.most_common(1)[0][0], choice=choice)
