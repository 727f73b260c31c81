"""Gives every subgroup a rough score, which says where the search should look.

The score is the number of standard errors by which two groups' gap exceeds the one that is excused.
For a mean it follows from a few sums, so every two columns are crossed, however many there are.
None can be skipped: opposite gaps in the subgroups of two columns leave no trace in either alone.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairness_adversary.data import Bools, Decisions, Floats, Ints
from fairness_adversary.measuring.bar import Bar
from fairness_adversary.measuring.clusters import quotient
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.traits import traits_of
from fairness_adversary.verbs.assess.assess_result import Comparison
from fairness_adversary.verbs.assess.subgroups import Cut, Levels
from fairness_adversary.verbs.assess.tallying import Tallies, Tally

#: The length of a shortlist. After a change, check the figures of experiments/subgroups.py.
_MOST_LEADS = 300

#: A subgroup's two levels, the codes of two groups, and whether their values seem to miss the bar.
_LEAD = np.dtype([("levels", int, 2), ("pair", int, 2), ("score", float), ("misses", bool)])


@dataclass(frozen=True)
class UsualGaps:
    """A gap that the whole table is shown to have is not held against a subgroup.

    Otherwise a small gap that is the same everywhere would be found wherever chance widened it.
    """

    #: By the higher group and the lower: the whole table's gap is shown to be at least this.
    least: Floats
    #: Where the whole table clears the bar, no subgroup is excused more than the bar allows.
    clears: Bools
    bar: Bar

    @classmethod
    def of(cls, whole: Comparison, bar: Bar) -> "UsualGaps":
        codes = {group.name: code for code, group in enumerate(whole.groups)}
        least, clears = np.zeros((len(codes), len(codes))), np.zeros((len(codes), len(codes)), bool)
        for pair in whole.pairs:
            a, b = codes[pair.first], codes[pair.second]
            least[a, b], least[b, a] = pair.difference_interval[0], -pair.difference_interval[1]
            clears[a, b] = clears[b, a] = bool(bar.limits) and pair.miss in (None, "chance")
        return cls(
            least.clip(min=0), clears, bar if whole.ratio is not None else replace(bar, ratio=None)
        )

    def room(self, top: Any) -> Any:
        """The widest gap below this value that the bar allows. With no bar, any gap counts."""
        return np.maximum(self.bar.widest_gap(top, above=0), 0) if self.bar.limits else 0.0

    def excused(self, high: Any, low: Any, top: Any) -> Any:
        least = self.least[high, low]
        return np.where(self.clears[high, low], np.minimum(least, self.room(top)), least)


class Shortlist(NamedTuple):
    #: Subgroups, each with the codes of two groups. The most promising come first.
    leads: list[tuple[Levels, list[int]]]
    #: All subgroups with enough rows of two groups, and all such pairs of groups in them. They
    #: depend on the groups' sizes alone.
    subgroups: int
    comparisons: int


class Screen:
    """For one metric. Only a mean is screened in pairs of columns."""

    def __init__(self, splits: Sequence[Cut], table: Decisions, metric: Any) -> None:
        self._table, self._metric, self._traits = table, metric, traits_of(metric)
        self._is_mean = bool(self._traits.row_values and self._traits.clusters)
        # A share is tallied for its hits and its misses apart, which spares a pass over the rows.
        self._by_outcome = self._is_mean and self._traits.is_share and table.stratum is None
        labels, terms = table.group, {"rows": table.count}
        if self._is_mean:
            values = metric.row_values(table)
            if (unknown := np.isnan(values)).any():
                labels, values = np.where(unknown, -1, labels), np.where(unknown, 0, values)
            mass = _product(table.count, table.weight)
            terms |= {"mass": mass, "weights": _product(mass, table.weight)}
            if self._by_outcome:
                labels = 2 * labels + (values > 0)
            else:
                terms |= _residual_terms(table, values, mass, labels >= 0)
        else:
            splits = [split for split in splits if split.paired]
        distinct = {id(term): term for term in terms.values()}
        self._term_numbers = {name: list(distinct).index(id(term)) for name, term in terms.items()}
        n_labels = len(table.group_names) * (1 + self._by_outcome)
        self._tallies = Tallies(splits, labels, n_labels, list(distinct.values()))

    @cached_property
    def can_compare(self) -> bool:
        """Whether any subgroup has enough rows of two groups. One of a single column then has."""
        enough = self._named(self._tallies.alone().sums)["rows"] >= FEWEST_ROWS
        return bool((enough.sum(axis=0) > 1).any())

    def shortlist(self, usual: UsualGaps, risk: float) -> Shortlist:
        """The comparisons that come near what is needed, where all of them share the `risk`."""
        leads, subgroups, comparisons = np.empty(0, _LEAD), 0, 0
        for tally in self._batches():
            sums = self._named(tally.sums)
            enough = sums["rows"] >= FEWEST_ROWS
            groups = enough.sum(axis=0)
            subgroups += int(np.count_nonzero(groups > 1))
            comparisons += int((groups * (groups - 1)).sum()) // 2
            if not (groups > 1).any():
                continue
            # The score that is needed only rises as comparisons are counted.
            needed = self._needed(risk / comparisons)
            values, variances = (
                self._rough_means(sums)
                if self._is_mean
                else self._each_estimated(tally, groups > 1)
            )
            values[~enough] = np.nan
            leads = np.append(leads, _scored(tally.levels, values, variances, usual, needed))
            leads = leads[(leads["score"] > needed) & (leads["misses"] | self._is_rough)]
            leads = leads[np.lexsort((-leads["score"], ~leads["misses"]))[:_MOST_LEADS]]
        listed = zip(leads["levels"].tolist(), leads["pair"].tolist(), strict=True)
        named = [(self._tallies.subgroup(*levels), pair) for levels, pair in listed]
        return Shortlist(named, subgroups, comparisons)

    def _batches(self) -> Iterator[Tally]:
        yield self._tallies.alone()
        if self._is_mean:
            yield from self._tallies.in_pairs()

    @property
    def _is_rough(self) -> bool:
        """Where the groups are unevenly spread over strata, the rough gap falls short."""
        return self._table.stratum is not None

    def _needed(self, risk: float) -> float:
        from scipy import special

        exact = float(-special.ndtri(risk / 2))
        return exact / 2 if self._is_rough else exact - 1

    def _named(self, tallied: Floats) -> dict[str, Floats]:
        """Each term's sums, of shape (group, subgroup)."""
        named = {}
        if self._by_outcome:
            hits = tallied[self._term_numbers["mass"], 1::2]
            named, tallied = (
                {"residuals": hits, "squares": hits},
                tallied[:, ::2] + tallied[:, 1::2],
            )
        return named | {name: tallied[number] for name, number in self._term_numbers.items()}

    def _rough_means(self, sums: dict[str, Floats]) -> tuple[Floats, Floats]:
        """Each group's value in each subgroup, and its variance."""
        own, pooled = quotient(1, sums["mass"]), quotient(1, sums["mass"].sum(axis=0))

        def overall(name: str) -> Floats:
            return np.asarray(sums[name].sum(axis=0) * pooled)

        means = sums["residuals"] * own
        # A small group's own spread may be next to nothing, and the others' may not be its own.
        spreads = (
            sums["squares"] * own - means**2 + (overall("squares") - overall("residuals") ** 2)
        )
        variances = np.maximum(spreads / 2, 0) * sums["weights"] * own**2
        if "centres" in sums:
            means += overall("centres")
        if (power := self._traits.power) == 1:
            return means, variances
        means = means.clip(min=1e-100)
        return means**power, variances * (power * means ** (power - 1)) ** 2

    def _each_estimated(self, tally: Tally, wanted: Bools) -> tuple[Floats, Floats]:
        values, variances = np.full((2, *tally.sums.shape[1:]), np.nan)
        for subgroup in np.flatnonzero(wanted):
            rows = self._table.take(self._tallies.subgroup(*tally.levels[:, subgroup]).members())
            for group, estimate in enumerate(self._metric.estimates(rows)):
                if estimate.value is not None:
                    values[group, subgroup] = estimate.value
                    variances[group, subgroup] = estimate.row_variance / max(estimate.rows, 1)
        return values, variances


def _scored(
    levels: Ints, values: Floats, variances: Floats, usual: UsualGaps, needed: float
) -> Any:
    """Leads that include every one whose score is above the `needed` one."""
    # As √(a² + b²) ≥ (a + b)/√2, two groups can only score so high if these intervals part.
    margins = np.sqrt(variances / 2) * needed
    parted = np.flatnonzero(np.fmax.reduce(values - margins) > np.fmin.reduce(values + margins))
    high, low, subgroup = np.nonzero(values[:, None, parted] > values[:, parted])
    subgroup = parted[subgroup]
    top, gap = values[high, subgroup], values[high, subgroup] - values[low, subgroup]
    error = np.sqrt(variances[high, subgroup] + variances[low, subgroup] + 1e-100)
    leads = np.empty(len(subgroup), _LEAD)
    leads["levels"], leads["pair"] = levels[:, subgroup].T, np.sort([high, low], axis=0).T
    leads["score"] = (gap - usual.excused(high, low, top)) / error
    leads["misses"] = gap > 0.99 * usual.room(top)
    return leads


def _product(*factors: Any) -> Any:
    """None stands for 1. A single factor is returned itself, so equal terms are one object."""
    given = [factor for factor in factors if factor is not None]
    return math.prod(given[1:], start=given[0]) if given else None


def _residual_terms(table: Decisions, values: Floats, mass: Any, counted: Bools) -> dict[str, Any]:
    """The values about their strata's means, and those means."""
    stratum = np.zeros(len(table), dtype=np.intp) if table.stratum is None else table.stratum
    known = _product(counted, mass)
    sums = (np.bincount(stratum, x).astype(float) for x in (known * values, known))
    centres = quotient(*sums)[stratum]
    residuals = _product(values - centres, mass)
    squares = residuals * (values - centres)
    return {"residuals": residuals, "squares": squares, "centres": _product(centres, mass)}
