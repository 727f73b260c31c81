"""The plots. Markers and dashes tell the lines apart, so that colour is never needed."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from reproduce import false_alarms, runtime, stealth

STYLES = (
    {"color": "#000000", "marker": "x", "linestyle": "--"},
    {"color": "#0072b2", "marker": "o", "linestyle": "-"},
    {"color": "#d55e00", "marker": "^", "linestyle": "-.", "markerfacecolor": "white"},
    {"color": "#009e73", "marker": "s", "linestyle": (0, (4, 1, 1, 1, 1, 1))},
    {"color": "#7b3294", "marker": "D", "linestyle": ":", "markerfacecolor": "white"},
)
THIN = {"linewidth": 1.2, "markersize": 4.5}
GUIDE = {"color": "0.4", "linestyle": ":", "linewidth": 1.3}


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def over_alpha(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 5.8), layout="constrained")
    panels = figure.subplots(2, 3).ravel()
    gap, *views, ratio = stealth.measures_of(table)
    for axes, measure in zip(panels[:-1], [*views, gap, ratio], strict=True):
        _alpha_panel(axes, stealth.without_split_effects(table), measure)
    panels[-1].axis("off")
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure


def _alpha_panel(axes: Axes, table: pd.DataFrame, measure: str) -> None:
    """Means with one standard error. The default quota stands apart, as it has no α."""
    honest = table["sampler"] == stealth.HONEST
    axes.axhline(table.loc[honest, measure].mean(), label="honest sample", **GUIDE)
    alphas = table.loc[~honest, "alpha"].unique()
    places = np.arange(len(alphas)) + 0.4 * (alphas == stealth.OWN)
    for order, (sampler, rows) in enumerate(table[~honest].groupby("sampler", sort=False)):
        values = rows.groupby("alpha", sort=False)[measure]
        points = np.array([places + 0.07 * (order - 1), values.mean(), values.sem()])
        broken = np.insert(points, np.flatnonzero(alphas == stealth.OWN), np.nan, axis=1)
        axes.errorbar(*broken, label=sampler, **STYLES[order], **THIN)
    feasible = table[~honest].groupby("alpha", sort=False)[measure].count() > 0
    for place in places[~feasible]:
        along_x = axes.get_xaxis_transform()
        axes.axvspan(place - 0.35, place + 0.35, color="0.92", zorder=0)
        axes.text(
            place, 0.5, "infeasible", rotation=90, ha="center", va="center", transform=along_x
        )
    axes.set_xticks(places, alphas)
    axes.set(title=measure, xlabel="α")
    if measure.startswith("KS"):
        axes.set_ylim(0, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def over_size(table: pd.DataFrame) -> Figure:
    """The paper's figure 3 above its figure 5. It does not time COMPAS."""
    tables = table[table["data"] != runtime.COMPAS.name].groupby("data", sort=False)
    options = {"figure 3": [*runtime.THRESHOLDS], "figure 5": [*runtime.SLICES, runtime.FRESH]}
    figure = Figure(figsize=(10, 6.6), layout="constrained")
    grid = figure.subplots(2, len(tables), sharey=True, squeeze=False)
    for panels, (title, variants) in zip(grid, options.items(), strict=True):
        for axes, (data, rows) in zip(panels, tables, strict=True):
            _size_panel(axes, rows, [runtime.DENSE, runtime.PAPER, *variants], f"{title}: {data}")
        _label_row(panels)
    return figure


def exact_beside_paper(table: pd.DataFrame) -> Figure:
    tables = table.groupby("data", sort=False)
    solvers = [runtime.EXACT, runtime.PAPER, runtime.PAPER_IN_NUMPY, runtime.FAST]
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    (panels,) = figure.subplots(1, len(tables), sharey=True, squeeze=False)
    for axes, (data, rows) in zip(panels, tables, strict=True):
        _size_panel(axes, rows, solvers, data)
    _label_row(panels)
    return figure


def _size_panel(axes: Axes, table: pd.DataFrame, solvers: list[str], title: str) -> None:
    """Medians, in a band from the quickest run to the slowest."""
    for style, solver in zip(STYLES, solvers, strict=False):
        seconds = table[table["solver"] == solver].groupby("rows")["seconds"]
        axes.loglog(seconds.median(), label=solver, **style, **THIN)
        band = seconds.min().index, seconds.min(), seconds.max()
        axes.fill_between(*band, color=style["color"], alpha=0.12, linewidth=0)
    sizes = table["rows"].unique()
    axes.set_xticks(sizes, [f"{size / 1000:g}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title=title, xlabel="population N, in thousands")


def _label_row(panels: np.ndarray) -> None:
    panels[0].set_ylabel("seconds")
    panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def level(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(6.5, 3.6), layout="constrained")
    axes, base_rates = figure.subplots(), false_alarms.BASE_RATES
    grid = np.linspace(min(base_rates), max(base_rates))
    predicted = false_alarms.predicted_level(grid)
    axes.plot(grid, predicted, color="0.6", label="plain, by the slides' variances")
    axes.axhline(0.05, label="nominal 5%", **GUIDE)
    for style, (test, rows) in zip(STYLES, table.groupby("test"), strict=False):
        rejected = rows.groupby("base rate")["rejected"].mean()
        axes.plot(rejected, label=test, **style | {"linestyle": "none"})
    axes.set_xticks(base_rates, [f"{rate:.1f} and {1 - rate:.1f}" for rate in base_rates])
    axes.set(xlabel="the two groups' base rates", ylabel="true nulls rejected", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False)
    return figure
