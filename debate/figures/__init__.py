"""Calculations checked by code, which says "unverified" wherever a reader could take them in two ways."""

from .check import check_figure
from .figure import Figure, FigureInput

__all__ = ["Figure", "FigureInput", "check_figure"]
