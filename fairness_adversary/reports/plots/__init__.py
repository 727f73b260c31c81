"""A result's main picture as a matplotlib figure, made without pyplot or global settings."""

from matplotlib.figure import Figure

from fairness_adversary.errors import InputError
from fairness_adversary.reports import sections
from fairness_adversary.reports.layout import Curve, Dots
from fairness_adversary.reports.plots.detection import power_curves, roc_curves
from fairness_adversary.reports.plots.figure import NotebookFigure
from fairness_adversary.reports.plots.panels import draw_curve, draw_dots, height_of
from fairness_adversary.results.base import Result

__all__ = ["main_figure", "power_curves", "roc_curves"]

_WIDTH = 8.0


def main_figure(result: Result) -> Figure:
    """Pass rates for `stress`, the curve for `plan`, and else a panel of groups for each metric."""
    pictured = [section for section in sections(result, lay=True) if section.picture]
    if not pictured:
        raise InputError(
            f"The result of {result.command} has no picture. Those of stress, detect, assess, "
            "forge, plan and verify have one."
        )
    panels = pictured[:1] if result.command == "stress" else pictured
    heights = [height_of(section) for section in panels]
    figure = NotebookFigure(figsize=(_WIDTH, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights, hspace=0.3 / sum(heights))
    for position, section in enumerate(panels):
        axes = figure.add_subplot(grid[position])
        if isinstance(section.picture, Dots):
            draw_dots(axes, section, section.picture)
        elif isinstance(section.picture, Curve):
            draw_curve(axes, section, section.picture)
    return figure
