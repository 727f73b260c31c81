"""Puts numbers to a verdict: the true gap, and what differs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairness_adversary.data import Decisions, rows_of
from fairness_adversary.data.arrays import Floats, Ints
from fairness_adversary.measuring.disclosure import (
    WITHHELD,
    Headcount,
    exposed_groups,
    on_withheld,
    without,
)
from fairness_adversary.measuring.disparity import Disparity
from fairness_adversary.measuring.estimates import Estimate, Interval, lower_bounds_of_pairs
from fairness_adversary.measuring.outcomes import group_rows
from fairness_adversary.notes import Note
from fairness_adversary.verbs.detect.detect_result import ComparedGroup, DetectResult, KindOfRow
from fairness_adversary.verbs.detect.outcome import DetectionOutcome
from fairness_adversary.verbs.detect.totals import short_of_kind
from fairness_adversary.verbs.detect.views import Parts

#: A z-score, and the facts behind it.
Shift = tuple[float, dict[str, Any]]

_MOST_FEATURES, _MOST_GROUPS = 3, 5
_FEWEST_ROWS = 20
_FEWEST_EXPECTED = 5
#: For each table, the result's fields that follow from the values of its groups.
_GAPS = {
    "shown": ("shown_gap", "shown_ratio", "shown_value"),
    "estimated": (
        *("estimated_gap", "estimated_ratio", "estimated_gap_interval"),
        *("worst_gap", "worst_ratio", "reference_value"),
    ),
}
#: The differences that quote counts, or features of many rows, and never a decision.
_ON_ROWS = ("group_missing", "short_of_kind", "mean_differs", "share_differs", "date_differs")


def feature_differences(benchmark: Decisions, reference: Decisions, alpha: float) -> list[str]:
    """The largest shifts in a mean or a share within a group, among those past Bonferroni's bar.

    They describe a rejection, and play no part in reaching it.
    """
    from scipy import special

    tables, names = (benchmark, reference), benchmark.group_names
    # A cell is one group in one table. The first two hold the rows of unknown group.
    cell = np.concatenate([2 * (t.group.astype(np.intp) + 1) + s for s, t in enumerate(tables)])
    rows = np.concatenate([rows_of(table) for table in tables]).astype(float)
    dates = {column.name for column in benchmark.columns if column.use == "date"}
    shifts: list[tuple[float, str]] = []
    n_tests = 0
    for name in benchmark.features:
        cells = pd.concat([table.features[name] for table in tables]).array
        if isinstance(cells, pd.Categorical):
            codes, levels = cells.codes + np.intp(1), [None, *cells.categories]
            found = {"share": _share_shifts(cell, rows, len(names), codes, levels)}
        else:
            blank = np.isnan(values := cells.to_numpy())
            means = _mean_shifts(cell[~blank], rows[~blank], len(names), values[~blank])
            found = {"date" if name in dates else "mean": means}
            found["share"] = _share_shifts(cell, rows, len(names), (~blank).astype(np.intp), [None])
        for kind, by_group in found.items():
            for group, tests, (z, facts) in by_group:
                n_tests += tests
                reason = Note(
                    f"{kind}_differs", f"In group {names[group]!r}, {name!r} {_how(kind, **facts)}."
                )
                shifts.append((z, reason))
    # A unit's rows move together. At worst, that multiplies a variance by their number.
    together = [np.bincount(t.unit)[t.unit].mean() for t in tables if t.unit is not None]
    bar = -special.ndtri(alpha / 2 / max(n_tests, 1)) * np.sqrt(max(together, default=1))
    largest = sorted(shifts, key=lambda shift: -shift[0])[:_MOST_FEATURES]
    named = [reason for z, reason in largest if z > bar]
    return named or (
        [Note("no_feature_differs", "No single feature stands out.")] if n_tests else []
    )


def _how(kind: str, ours: float, theirs: float, level: str | None = None) -> str:
    if kind == "date":
        return f"is {'later' if ours > theirs else 'earlier'} in the benchmark"
    if kind == "mean":
        return f"averages {ours:,.5g} in the benchmark and {theirs:,.5g} in the reference"
    value = "blank" if level is None else repr(level)
    return f"is {value} in {ours:.1%} of the benchmark and {theirs:.1%} of the reference"


def _sums(slots: Ints, amounts: Floats, n_groups: int, width: int = 1) -> Floats:
    """Of shape (group, table, width)."""
    sums = np.bincount(slots, amounts, 2 * (n_groups + 1) * width)
    return sums.reshape(-1, 2, width)[1:].astype(float)


def _mean_shifts(
    cell: Ints, rows: Floats, n_groups: int, values: Floats
) -> Iterator[tuple[int, int, Shift]]:
    """Each group's code, its number of tests, and its shift."""
    if not len(values) or not (unit := np.abs(values - values[0]).max()):
        return
    scaled = (values - values[0]) / unit
    moments = (_sums(cell, rows * scaled**power, n_groups)[..., 0] for power in range(3))
    for group, (sizes, sums, squares) in enumerate(zip(*moments, strict=True)):
        if sizes.min() < _FEWEST_ROWS:
            continue
        variance = (squares.sum() - sums.sum() ** 2 / sizes.sum()) / (sizes.sum() - 1)
        if variance > 1e-12:
            z = np.ptp(sums / sizes) / np.sqrt(variance * (1 / sizes).sum())
            ours, theirs = values[0] + unit * sums / sizes
            yield group, 1, (z, {"ours": ours, "theirs": theirs})


def _share_shifts(
    cell: Ints, rows: Floats, n_groups: int, codes: Ints, levels: list[str | None]
) -> Iterator[tuple[int, int, Shift]]:
    """The same for the level that shifts most. Codes beyond the `levels` are not tested."""
    width = len(levels) + 1
    for group, counts in enumerate(_sums(cell * width + codes, rows, n_groups, width)):
        if (sizes := counts.sum(axis=1)).min() < _FEWEST_ROWS:
            continue
        ours, theirs = counts[:, :-1] / sizes[:, None]
        pooled = counts[:, :-1].sum(axis=0) / sizes.sum()
        tested = np.flatnonzero(np.minimum(pooled, 1 - pooled) * sizes.min() >= _FEWEST_EXPECTED)
        if len(tested):
            spread = (pooled * (1 - pooled))[tested] * (1 / sizes).sum()
            scores = np.abs(ours - theirs)[tested] / np.sqrt(spread)
            at = tested[scores.argmax()]
            facts = {"level": levels[at], "ours": ours[at], "theirs": theirs[at]}
            yield group, len(tested), (scores.max(), facts)


def best_estimates(outcome: DetectionOutcome) -> tuple[Parts | None, str | None]:
    """The metric in the population, and what says so: trusted decisions, or else a detector."""
    whole = outcome.views.whole
    if whole.trusted is not None:
        return whole.trusted, "totals" if outcome.views.source == "totals" else "reference"
    offers = {name: e for name, e in outcome.findings.evidence.items() if e.estimates}
    # A detector that was not given the whole population cannot speak of it.
    partial = outcome.compared is not outcome.reference
    if not offers or partial or outcome.benchmark.unit is not None or len(whole.shown) > 1:
        return None, None
    # Ties at the smallest attainable p-value go to the larger statistic.
    name = min(offers, key=lambda name: (offers[name].pvalue, -(offers[name].statistic or 0)))
    return dict.fromkeys(whole.shown, offers[name].estimates), name


def gap_interval(comparisons: Sequence[Sequence[Estimate]], alpha: float) -> Interval | None:
    """Bounds on the widest gap, from bounds that hold for all pairs at once."""
    known = [[e for e in estimates if e.value is not None] for estimates in comparisons]
    if not (pairs := sum(math.comb(len(estimates), 2) for estimates in known)):
        return None
    # One pair's lower bound is the negative of the upper bound of that pair turned round.
    lower = np.concatenate(
        [
            lower_bounds_of_pairs(own, own, alpha / 2 / pairs)[~np.eye(len(own), dtype=bool)]
            for own in known
        ]
    )
    return float(max(0, lower.max())), float(np.abs(lower).max())


def compared_groups(
    outcome: DetectionOutcome, estimated: Parts | None, alpha: float, *, is_population: bool
) -> Iterator[ComparedGroup]:
    def interval(estimate: Estimate) -> Interval | None:
        return None if estimate.value is None else estimate.bounds(alpha / 2)

    views = outcome.views
    other = views.trusted if views.exact else outcome.reference
    ours, left_out = group_rows(views.benchmark).tolist(), set(views.left_out)
    theirs = [0] * len(ours) if other is None else group_rows(other).tolist()
    unknown = Estimate(
        value=None, rows=0, reason=Note("unestimated", "no trusted decisions estimate it")
    )
    for metric, shown in views.whole.shown.items():
        for group, name in enumerate(views.whole.names):
            true = estimated[metric][group] if estimated else unknown
            yield ComparedGroup(
                name=name,
                metric=metric,
                benchmark_rows=ours[group],
                reference_rows=theirs[group],
                shown=shown[group].value,
                shown_interval=interval(shown[group]),
                estimated=true.value,
                estimated_interval=interval(true),
                reason=shown[group].reason or true.reason,
                left_out=group in left_out,
                missing_rows=theirs[group] - ours[group] if is_population or views.exact else None,
            )


def what_differs(
    outcome: DetectionOutcome,
    groups: Sequence[ComparedGroup],
    kinds: Sequence[KindOfRow],
    alpha: float,
    quick: bool,
) -> Iterator[str]:
    findings, reference = outcome.findings, outcome.reference
    rejecting = [detection.name for detection in findings.detections if detection.rejects]
    if not rejecting:
        return
    # If the reference is the population, the detectors saw only its rows outside the benchmark.
    # Their findings would quote those rows' figures as if they were the population's.
    met_the_rest = outcome.compared is not reference
    for name in rejecting:
        finding = findings.evidence[name].finding
        if finding and (name == "totals" or not met_the_rest):
            yield finding
        else:
            yield Note("detector_rejects", f"{name} rejects.")
    if met_the_rest and kinds and "totals" not in rejecting:
        kind = max(
            kinds, key=lambda k: (k.expected_rows - k.benchmark_rows) / (k.expected_rows + 1) ** 0.5
        )
        yield short_of_kind(kind.values, kind.benchmark_rows, kind.expected_rows)
    lacking = {group.name: group for group in groups if (group.missing_rows or 0) > 0}
    for group in sorted(lacking.values(), key=lambda g: -(g.missing_rows or 0))[:_MOST_GROUPS]:
        rows = f"{group.missing_rows:,} of the {group.reference_rows:,} rows"
        yield Note("group_missing", f"The benchmark lacks {rows} of group {group.name!r}.")
    if reference is not None and not quick:
        yield from feature_differences(outcome.benchmark, reference, alpha)


def disclosed(result: DetectResult, outcome: DetectionOutcome, metric: Any) -> DetectResult:
    """The result without the amounts of fewer than five people, in either table."""
    views = outcome.views
    if views.benchmark.kind != "amount":
        return result
    tables = {"shown": views.benchmark, "estimated": views.trusted or outcome.reference}
    groups, places, hides_cells = result.groups, [], False
    for side, table in tables.items():
        if table is None:
            continue
        people = Headcount(table, metric)
        hides_cells |= bool(people.few_in_cell.any())
        few = {table.group_names[group] for group in np.flatnonzero(people.few_in_group)}
        blank: dict[str, Any] = {side: None, f"{side}_interval": None, "reason": WITHHELD}
        groups = tuple(replace(group, **blank) if group.name in few else group for group in groups)
        places += sorted(few)
        if exposed := exposed_groups(Disparity(table, metric, views.min_share)):
            places += exposed
            result = without(result, *_GAPS[side])
    if hides_cells:  # A detector's finding may quote any group in any stratum.
        rejecting = (one.name for one in result.detectors if one.rejects)
        said: list[str] = [Note("detector_rejects", f"{name} rejects.") for name in rejecting]
        said += [one for one in result.differences if getattr(one, "code", "") in _ON_ROWS]
        result = replace(result, differences=tuple(said))
    caveats = (*result.caveats, on_withheld(map(repr, places))) if places else result.caveats
    return replace(result, groups=groups, caveats=caveats)
