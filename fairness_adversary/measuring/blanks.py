"""How far a table's blanks could move each group's value, however they were filled in.

A blank is an unknown group, truth or score, or a decision for which the row was left out. Each
group's range stands alone, so a blank may count against two groups at once. That errs on the wide
side, and only for a row that lacks both its group and its outcome.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairness_adversary.measuring.clusters import Clusters, Floats, quotient
from fairness_adversary.measuring.criteria import ratio_of
from fairness_adversary.measuring.estimates import Estimate
from fairness_adversary.measuring.metrics import Rate
from fairness_adversary.measuring.outcomes import OUTCOMES, outcome_codes, tally_groups
from fairness_adversary.measuring.strata import stratum_weights

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

#: What each column of `tally` may turn out to be.
_POSSIBLE = (*({outcome} for outcome in OUTCOMES), {"tn", "fn"}, {"fp", "tp"})


def count_blanks(metric: Any, decisions: Decisions) -> dict[str, int]:
    """The rows that lack each role which the metric reads. A role without blanks is not listed."""
    counts = tally_groups(decisions)
    found = {
        "group": decisions.n_rows - counts.sum(),
        "decision": sum(decisions.undecided.values()),
    }
    if not isinstance(metric, Rate):
        blank = {role: _is_blank(decisions, role) for role in ("truth", "score")}
        lacking = any(lines.any() for lines in blank.values())
        if lacking and counts.sum() > sum(e.rows for e in metric.estimates(decisions)):
            found |= {
                r: sum_by_group(decisions, b, weigh=False)[1:].sum() for r, b in blank.items()
            }
    elif metric.needs_truth:
        found["truth"] = counts[:, 4:].sum()
    return {role: int(rows) for role, rows in found.items() if rows}


def undecided_groups(decisions: Decisions) -> dict[str, int]:
    """The groups in which no row has a decision, with their rows. They could have any value."""
    sizes = dict(zip(decisions.group_names, tally_groups(decisions).sum(axis=1), strict=True))
    return {
        name: rows
        for name, rows in decisions.undecided.items()
        if name is not None and not sizes.get(name)
    }


def with_blanks(metric: Any, decisions: Decisions, estimates: Sequence[Estimate]) -> list[Estimate]:
    """These estimates of the table's groups, each with its `with_blanks` if the table has any."""
    if not count_blanks(metric, decisions):
        return list(estimates)
    if isinstance(metric, Rate):
        return Fillings.of(metric, decisions, within=False).in_stratum(0, estimates)
    blank = _is_blank(decisions, "truth") | _is_blank(decisions, "score")
    ungrouped = sum_by_group(decisions, decisions.group < 0)[0]
    unused = tally_groups(decisions).sum(axis=1) > [estimate.rows for estimate in estimates]
    amounts = sum_by_group(decisions, blank)[1:] * unused + ungrouped + _undecided(decisions)
    return [_stretched(*pair) for pair in zip(estimates, amounts.tolist(), strict=True)]


def worst_gap_and_ratio(estimates: Sequence[Estimate]) -> tuple[float | None, float | None]:
    """The widest gap and the lowest ratio that the blanks could hide. The gap may be infinite."""
    ranges = [e.with_blanks or (e.value, e.value) for e in estimates if e.value is not None]
    if len(ranges) < 2:
        return None, None
    # One group cannot be at both of its ends, so the second lowest and highest may be needed.
    lows = sorted((low, g) for g, (low, _) in enumerate(ranges))[:2]
    highs = sorted((high, g) for g, (_, high) in enumerate(ranges))[-2:]
    pairs = [(low, high) for low, g in lows for high, h in highs if g != h]
    ratios = [ratio_of(low, high) for low, high in pairs if low >= 0 < high]
    has_ratios = all(e.has_ratios for e in estimates) and lows[0][0] >= 0
    return max(high - low for low, high in pairs), min(ratios, default=None) if has_ratios else None


@dataclass(frozen=True)
class Fillings:
    """A rate's sums with every blank filled in to lower it, and then to raise it."""

    #: Of shape (2, stratum, group), without the undecided rows.
    hits: Floats
    totals: Floats
    #: By group. Their strata are not known, so they are all put wherever they matter most.
    undecided: Floats

    @classmethod
    def of(cls, rate: Rate, decisions: Decisions, *, within: bool) -> Fillings:
        n_strata, n_groups = 1, len(decisions.group_names)
        cell = decisions.group + 1
        if within and decisions.stratum is not None:
            n_strata, cell = len(decisions.stratum_names), decisions.stratum * (n_groups + 1) + cell
        shape = n_strata, n_groups + 1, len(_POSSIBLE)
        sums = np.bincount(
            cell * shape[2] + outcome_codes(decisions), _mass(decisions), math.prod(shape)
        )
        ungrouped, grouped = np.split(sums.reshape(shape).astype(float), [1], axis=1)

        def leaning(wanted: set[str], unwanted: set[str]) -> tuple[Floats, Floats]:
            """The most rows that can have a wanted outcome, and the fewest with an unwanted one."""
            can = [bool(possible & wanted) for possible in _POSSIBLE]
            must = [possible <= unwanted for possible in _POSSIBLE]
            return (grouped + ungrouped) @ np.array(can), grouped @ np.array(must)

        hit, miss = set(rate.hits), set(rate.among) - set(rate.hits)
        (most_misses, fewest_hits), (most_hits, fewest_misses) = (
            leaning(miss, hit),
            leaning(hit, miss),
        )
        totals = np.stack([fewest_hits + most_misses, most_hits + fewest_misses])
        return cls(np.stack([fewest_hits, most_hits]), totals, _undecided(decisions))

    def in_stratum(self, stratum: int, estimates: Sequence[Estimate]) -> list[Estimate]:
        hits = self.hits[:, stratum] + np.outer([0, 1], self.undecided)
        lows, highs = quotient(hits, self.totals[:, stratum] + self.undecided).tolist()
        return [
            replace(estimate, with_blanks=(low, high))
            for estimate, low, high in zip(estimates, lows, highs, strict=True)
        ]

    def in_common(self, pair: tuple[int, int], estimates: Sequence[Estimate]) -> list[Estimate]:
        """For `common_estimates`. Strata are weighed as filled in, so that a blanked one counts."""
        ends = np.zeros((2, 2))
        for way in ([0, 1], [1, 0]):
            hits, totals = (sums[way, :, list(pair)].T for sums in (self.hits, self.totals))
            weights, rates = stratum_weights(totals), quotient(hits, totals)
            pull = (quotient(weights[:, None], totals) * np.abs(way - rates)).max(axis=0)
            shifts = (2 * np.array(way) - 1) * pull * self.undecided[list(pair)]
            ends[[0, 1], way] = (weights @ rates + shifts).clip(0, 1)
        return [
            replace(e, with_blanks=(min(low, e.defined_value), max(high, e.defined_value)))
            for e, (low, high) in zip(estimates, ends.tolist(), strict=True)
        ]

    def typical_shift(self, pair: tuple[int, int], known: Clusters) -> float:
        """The root mean square over the strata of how far blanks could move this pair's gap."""
        seen = np.diff(known.cell_rates).ravel() * known.cell_totals.all(axis=1)
        shifts, sizes = np.zeros(len(seen)), known.cell_totals
        for way in ([0, 1], [1, 0]):
            hits, totals = (sums[way, :, list(pair)].T for sums in (self.hits, self.totals))
            moved = np.abs(np.diff(quotient(hits, totals)).ravel() - seen) * totals.all(axis=1)
            shifts, sizes = np.maximum(shifts, moved), np.maximum(sizes, totals)
        weights = stratum_weights(sizes)
        # With m undecided rows, a cell of n moves by m / (n + m), whose square is at most m / 4n.
        room = np.maximum(weights @ known.cell_rates, 1 - weights @ known.cell_rates)
        squares = quotient(weights[:, None], sizes).max(axis=0) * self.undecided[list(pair)] / 4
        return math.sqrt(weights @ shifts**2) + float(room @ np.sqrt(squares))

    @property
    def most(self) -> Floats:
        """The most that each group's denominator could be, of shape (stratum, group)."""
        return np.asarray(self.totals.max(axis=0) + self.undecided)


def _stretched(estimate: Estimate, amount: float) -> Estimate:
    """Each blank moves the value at most as far as one more row of the most extreme kind does."""
    if estimate.value is None or not amount:
        return estimate
    rows = amount * estimate.rows / (estimate.weight or estimate.rows)
    lowest, highest = estimate.limits or (-math.inf, math.inf)
    down, up = estimate.reach if any(estimate.reach) else (math.inf, math.inf)
    ends = max(estimate.value - rows * down, lowest), min(estimate.value + rows * up, highest)
    return replace(estimate, with_blanks=ends)


def _is_blank(decisions: Decisions, role: str) -> Any:
    values = getattr(decisions, role)
    return np.zeros(len(decisions), dtype=bool) if values is None else np.isnan(values)


def _mass(decisions: Decisions) -> Any:
    """Each line's weight times its count; None if the table has neither."""
    given = [column for column in (decisions.weight, decisions.count) if column is not None]
    return np.prod(given, axis=0) if given else None


def sum_by_group(decisions: Decisions, chosen: Any, weigh: bool = True) -> Floats:
    """The weight of the chosen lines, or their rows. Those of unknown group come first."""
    mass = _mass(decisions) if weigh else decisions.count
    amounts = chosen if mass is None else chosen * mass
    return np.bincount(decisions.group + 1, amounts, len(decisions.group_names) + 1).astype(float)


def undecided_weights(decisions: Decisions) -> Mapping[str | None, float]:
    """The weight of the undecided rows, by their group. Without weights, their number."""
    if not decisions.undecided or decisions.weight is None:
        return decisions.undecided
    usual, known = float(decisions.weight.mean()), decisions.undecided_weight
    return {name: known.get(name, rows * usual) for name, rows in decisions.undecided.items()}


def _undecided(decisions: Decisions) -> Floats:
    """The weight of the undecided rows that could belong to each group."""
    amounts = undecided_weights(decisions)
    return np.array(
        [amounts.get(name, 0) + amounts.get(None, 0) for name in decisions.group_names], dtype=float
    )
