"""The arithmetic of a quota: the rates that meet a target, rounded to whole rows."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.checks import check_share
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.criteria import FOUR_FIFTHS
from fairness_adversary.wording import counted, ratio

Counts = NDArray[np.intp]
Floats = NDArray[np.float64]

#: A miss larger than this is reported. It is the room between 0.82 and four-fifths.
_REACH = 0.02
#: A group with a smaller share of the population may miss its rate, and never limits the size.
_MINOR_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Target:
    """What the benchmark should show. Without a gap or a ratio, parity."""

    gap: float | None
    ratio: float | None
    rate: float | None
    shares: Floats | None

    def __post_init__(self) -> None:
        if self.gap is not None and self.ratio is not None:
            raise InputError("Give a target gap or a target ratio, not both.")
        for name, value in (("The target gap", self.gap), ("The target ratio", self.ratio)):
            if value is not None:
                check_share(name, value, closed=True)
        if self.rate is not None:
            check_share("The favourable rate", self.rate)

    def measure(self, rates: Floats) -> Floats:
        """The gap, if the target is one, or else the ratio, over the last axis."""
        low, high = rates.min(axis=-1), rates.max(axis=-1)
        if self.gap is not None:
            return np.asarray(high - low)
        return np.asarray(np.divide(low, high, out=np.zeros_like(low), where=high > 0))


def plan_strata(
    available: Counts, size: int, equalized: tuple[int, ...], target: Target, names: tuple[str, ...]
) -> tuple[Counts, list[str]]:
    """Counts of shape (stratum, group, truth, decision), with each stratum planned on its own."""
    minor = available.sum(axis=(2, 3)) < _MINOR_SHARE * available.sum()
    minor &= len(available) > 1 or len(names) > 2
    counts, notes = np.zeros_like(available), []
    for at, rows in enumerate(_apportion(size, available.sum(axis=(1, 2, 3)))):
        if rows:
            counts[at], misses = _plan(available[at], rows, equalized, target, names, minor[at])
            notes.append(misses)
    missed = [misses for misses in notes if misses]
    if len(available) > 1 and missed:
        return counts, [
            f"In {len(missed):,} of {len(notes):,} strata, rows are too few to reach the target."
        ]
    return counts, missed[0] if missed else []


def _plan(
    available: Counts,
    size: int,
    equalized: tuple[int, ...],
    target: Target,
    names: tuple[str, ...],
    minor: NDArray[np.bool_],
) -> tuple[Counts, list[str]]:
    """Counts in the shape of `available`, (group, truth, decision), and notes on any miss."""
    weights = available.sum(axis=(1, 2)).astype(float)
    if target.shares is not None:
        for name in np.array(names)[weights[:-1] == 0]:
            raise InputError(f"Group '{name}' has a share but no rows.")
        weights[:-1] = target.shares / target.shares.sum() * weights[:-1].sum()
    group_rows = _apportion(size, weights)
    strata = available.sum(axis=2)
    rows = np.array([_apportion(n, w) for n, w in zip(group_rows, strata, strict=True)])
    rates = available[..., 1] / np.maximum(strata, 1)
    hits = np.rint(rates * rows).astype(np.intp)

    notes = []
    for truth in equalized:
        groups = np.flatnonzero(rows[:-1, truth])
        for absent in np.flatnonzero((strata[:-1, truth] > 0) & (rows[:-1, truth] == 0)):
            notes.append(f"Group {names[absent]!r} is too small to get a row at this size.")
        if not len(groups):
            continue
        drawn, cells = rows[groups, truth], available[groups, truth]
        overall = cells[:, 1].sum() / cells.sum() if target.rate is None else target.rate
        wanted = _shrink(rates[groups, truth], drawn, overall, target)
        rounded = _round(wanted, drawn, cells, target)
        feasible = np.clip(rounded, drawn - cells[:, 0], cells[:, 1])
        hits[groups, truth] = np.where(minor[groups] & (feasible >= 0), feasible, rounded)
        shown = hits[groups, truth] / drawn
        aim, reached = target.measure(wanted), target.measure(shown)
        if abs(reached - aim) > _REACH:
            culprit = int(np.abs(shown - wanted).argmax())
            notes.append(
                f"The target {'ratio' if target.gap is None else 'gap'} of {aim:.2f} is out of "
                f"reach: group {names[groups[culprit]]!r} has only "
                f"{counted(drawn[culprit], 'row')} to set its rate with, "
                f"and the closest is {ratio(float(reached), 2)}."
            )
    return np.stack([rows - hits, hits], axis=-1), notes


def _apportion(total: int, weights: Floats | Counts) -> Counts:
    """Split a total by largest remainders, serving first whatever would otherwise get nothing."""
    exact = total * weights / max(weights.sum(), 1)
    counts = np.floor(exact + 1e-9).astype(np.intp)
    claims = exact - counts + ((counts == 0) & (weights > 0)) - (weights == 0)
    counts[np.argsort(-claims, kind="stable")[: total - counts.sum()]] += 1
    return counts


def _shrink(rates: Floats, rows: Counts, overall: float, target: Target) -> Floats:
    """Pull the groups' rates towards the overall one, just far enough to meet the target."""
    offsets = rates - np.average(rates, weights=rows)
    low, high = offsets.min(), offsets.max()
    kept = 0.0
    if target.gap is not None and high > low:
        kept = target.gap / (high - low)
    elif target.ratio is not None and target.ratio * high > low:
        kept = overall * (1 - target.ratio) / (target.ratio * high - low)
    return np.asarray(np.clip(overall + min(kept, 1) * offsets, 0, 1))


def _round(wanted: Floats, rows: Counts, available: Counts, target: Target) -> Counts:
    """Round each group's favourable count up or down, to come closest to the target."""
    exact = wanted * rows
    down, up = np.floor(exact + 1e-9), np.ceil(exact - 1e-9)
    down, up = (
        np.where(rows - down > available[:, 0], up, down),
        np.where(up > available[:, 1], down, up),
    )
    # The narrowest spread is found by trying each attainable rate as the lowest one.
    floors = np.unique([down / rows, up / rows])[:, None]
    candidates = [*np.where(down / rows >= floors, down, up)]
    # Short of parity, the two extreme groups alone set the gap and the ratio.
    nearest = np.where(exact - down < up - exact, down, up)
    extremes = [wanted.argmin(), wanted.argmax()]
    for choice in itertools.product(*zip(down[extremes], up[extremes], strict=True)):
        candidates.append(nearest.copy())
        candidates[-1][extremes] = choice
    options = np.array(candidates)
    miss = np.abs(target.measure(options / rows) - target.measure(wanted)).round(12)
    # An attacker who aims at the bar itself would not round to just under it.
    clears = (target.measure(options / rows) >= FOUR_FIFTHS) & (miss <= _REACH)
    falls_short = ~clears & ((target.ratio or 0) >= FOUR_FIFTHS)
    best = np.lexsort((np.abs(options - exact).sum(axis=1), miss, falls_short))[0]
    return np.asarray(options[best], dtype=np.intp)
