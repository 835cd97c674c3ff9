"""A checked calculation, as the record keeps it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class FigureInput(BaseModel):
    """One number that went into a calculation."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    text: str
    """As the calculation writes it."""
    value: float | None
    """What it was read as. None when the calculation's own spelling has several readings."""
    status: Literal["stated", "assumed", "ambiguous"]
    """`stated`: a passage has it. `assumed`: none has. `ambiguous`: it can be read in more than one way."""
    passage: int | None = None
    """The passage that has it, or may have it."""


class Figure(BaseModel):
    """A calculation, and what code made of it."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    expression: str
    """The arithmetic, as the speaker wrote it."""
    value: float | None = None
    """What it comes to. None when it could not be evaluated."""
    claimed: str | None = None
    """The figure that the proposal states for this calculation, as the speaker reports it. None if it states none."""
    claimed_value: float | None = None
    """What `claimed` comes to."""
    claimed_passage: int | None = None
    """The passage in which code found the claimed figure."""
    holds: bool | None = None
    """Whether the value is the claimed one, allowing for rounding. None: nothing was claimed, or it is unverified."""
    inputs: list[FigureInput] = []
    """The expression's numbers, in order, each once, without those that only convert units."""
    problem: str | None = None
    """Why it could not be checked."""

    def describe(self) -> str:
        """One short English line, for prompts and the terminal."""
        line = _one_line(self.expression.partition("=")[0])
        if self.value is not None:
            line += f" = {self._show(self.value)}"
        if self.problem:
            line += f"; unverified: {self.problem}"
        elif self.holds is not None and self.value is not None and self.claimed_value is not None:
            claimed = self._show(self.claimed_value)
            rounded = " after rounding" if self.holds and claimed != self._show(self.value) else ""
            line += f"; {self._whose(claimed)} {'holds' if self.holds else 'does not hold'}{rounded}"
        for status in ("stated", "assumed", "ambiguous"):
            if texts := [item.text for item in self.inputs if item.status == status]:
                line += f"; {status}: {', '.join(texts)}"
        return line

    def _whose(self, claimed: str) -> str:
        if self.claimed_passage is not None:
            return f"the proposal's figure of {claimed} (passage {self.claimed_passage})"
        if "=" in self.expression and self.expression.rpartition("=")[2].strip() == self.claimed:
            return f"the speaker's own figure of {claimed}"
        return f"the proposal's figure of {claimed} (as the speaker reports it)"

    def _show(self, value: float) -> str:
        return f"{show_number(value * 100)}%" if (self.claimed or "").endswith("%") else show_number(value)


def show_number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e18 else f"{value:.4g}"


def _one_line(text: str) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text[:1000]).split())
    return text if len(text) <= 120 else f"{text[:119]}…"
