"""Searches for subgroups in which two groups differ and miss the bar.

Sums over all subgroups at once give a rough score, which only says where to look. A subgroup is
then judged by the confidence bounds that judge a whole table, with its units, weights and strata.
Every comparison that could have been made has an equal part of the risk (Bonferroni), so the error
rate holds however the subgroups overlap, and however the groups are spread over them.

Hundreds of columns make too many pairs. A gap in a subgroup of two columns mostly leaves a trace in
each alone. So the columns with the clearest traces are then crossed with all the others.
Opposite gaps can leave no trace, so such a search can find a gap, but supports no all-clear.

References
----------
Kearns, Neel, Roth and Wu (2018). *Preventing Fairness Gerrymandering*. ICML.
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
from fairness_adversary.measuring.disclosure import Headcount, without
from fairness_adversary.measuring.disparity import Grouping
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate, difference_bounds
from fairness_adversary.measuring.strata import cells_of
from fairness_adversary.traits import traits_of
from fairness_adversary.verbs.assess.assess_result import Comparison, Subgroup
from fairness_adversary.verbs.assess.contrasts import Candidate, Side
from fairness_adversary.verbs.assess.group_pairs import Limits
from fairness_adversary.verbs.assess.subgroups import Cut, Levels, tally_subgroups

MOST_FOUND = 5

# Tuned. After a change, check the figures of experiments/subgroups.py.
#: The most subgroups that are judged, and the most that are set aside for their overlap.
_MOST_JUDGED, _MOST_SEEN = 50, 300
#: The most pairs of columns that are crossed, in all and times the groups.
_MOST_PAIRS, _MOST_PAIRS_BY_GROUP = 15_000, 200_000
#: A subgroup with this share of its rows in those already found tells nothing new.
_OVERLAP = 0.25
#: Below this, a bound's tail is lost in rounding.
_LEAST_TAIL = 1e-14


class Found(NamedTuple):
    subgroup: Subgroup
    candidate: Candidate


@dataclass(frozen=True, eq=False)
class SubgroupSearch:
    """The search for one part of the metric, under one grouping."""

    splits: Sequence[Cut]
    grouping: Grouping
    metric: Any
    limits: Limits
    in_pairs: bool = True

    @property
    def skips_pairs(self) -> bool:
        return 0 < len(self._leading) < len(self._paired)

    @property
    def comparisons(self) -> int:
        """Those that share the risk. If the decisions chose the pairs, all that they could have."""
        if not self.skips_pairs:
            return len(self._candidates)
        levels = np.array([len(split.levels) for split in self._paired])
        crossed = (levels.sum() ** 2 - levels @ levels) // 2
        subgroups = int(crossed) + sum(len(split.levels) for split in self.splits)
        return subgroups * math.comb(int(np.sum(self.grouping.sizes >= FEWEST_ROWS)), 2)

    @property
    def subgroups(self) -> set[Levels]:
        """Those with enough rows of two groups."""
        return {self._tallied[0][one] for one in np.unique(self._candidates[:, 0]).tolist()}

    def findings(self, whole: Comparison, factor: float) -> Iterator[Found]:
        """The clearest first. The search has one part in `factor` of alpha."""
        factor *= 2 * self.comparisons
        if not factor or whole.gap is None:
            return
        tail, usual = self.limits.alpha / factor, _UsualGaps.of(whole, self.limits.bar)
        covered = np.zeros(len(self.grouping.table), dtype=bool)
        found = judged = 0
        for subgroup, *pair in self._promising(usual, tail)[:_MOST_SEEN].tolist():
            levels = self._tallied[0][subgroup]
            members = levels.members()
            shared = np.count_nonzero(members & covered)
            if shared > _OVERLAP * np.count_nonzero(members):
                continue
            judged += 1
            shown = self._shown(members, pair, usual, tail)
            if shown and (not shared or self._shown(members & ~covered, pair, usual, tail)):
                yield self._record(levels, members, *shown, factor)
                covered, found = covered | members, found + 1
            if judged == _MOST_JUDGED or found == MOST_FOUND:
                return

    @cached_property
    def _whole(self) -> Sequence[Estimate]:
        return list(self.metric.estimates(self.grouping.tested))

    @cached_property
    def _is_mean(self) -> bool:
        traits = traits_of(self.metric)
        return bool(traits.row_values and traits.clusters)

    @cached_property
    def _paired(self) -> list[Cut]:
        return [split for split in self.splits if split.paired]

    @cached_property
    def _leading(self) -> set[Cut]:
        """The splits that are crossed with every other. Only a mean is searched in pairs."""
        if not (self.in_pairs and self._is_mean):
            return set()
        most = min(_MOST_PAIRS, _MOST_PAIRS_BY_GROUP // len(self.grouping.table.group_names))
        if math.comb(len(self._paired), 2) <= most:
            return set(self._paired)
        traces = replace(self, splits=self._paired, in_pairs=False)._traces()
        clearest = sorted(self._paired, key=lambda split: -traces.get(split, 0))
        return set(clearest[: max(most // len(clearest), 1)])

    def _traces(self) -> dict[Cut, float]:
        """For each split, the most standard errors by which a level's gap leaves the table's."""
        values, variances = self._rough_means()
        shifts = values - [estimate.value or 0 for estimate in self._whole]
        subgroup, first, second = self._candidates.T
        error = np.sqrt(variances[subgroup, first] + variances[subgroup, second] + 1e-100)
        scores = np.abs(shifts[subgroup, first] - shifts[subgroup, second]) / error
        return {self._tallied[0][subgroup[at]].splits[0]: scores[at] for at in np.argsort(scores)}

    @cached_property
    def _tallied(self) -> tuple[list[Levels], dict[str, Floats]]:
        """The subgroups, and sums by subgroup and group."""
        table, splits = self.grouping.tested, self.splits
        labels, terms = table.group, {"rows": table.count}
        if self._is_mean:
            values = self.metric.row_values(table)
            if (unknown := np.isnan(values)).any():
                labels, values = np.where(unknown, -1, labels), np.where(unknown, 0, values)
            terms |= _terms(table, values, labels >= 0, traits_of(self.metric).is_share)
        else:
            splits = self._paired
        distinct = {id(term): term for term in terms.values()}
        subgroups, sums = tally_subgroups(
            splits, labels, len(table.group_names), [*distinct.values()], self._leading
        )
        return subgroups, {name: sums[list(distinct).index(id(t))] for name, t in terms.items()}

    @cached_property
    def _candidates(self) -> Ints:
        """A subgroup and two groups in each row. They depend on the groups' sizes alone."""
        enough = self._tallied[1]["rows"] >= FEWEST_ROWS
        enough = enough[subgroups := np.flatnonzero(enough.sum(axis=1) > 1)]
        found = np.argwhere(np.triu(enough[:, :, None] & enough[:, None, :], 1))
        found[:, 0] = subgroups[found[:, 0]]
        return found

    def _promising(self, usual: "_UsualGaps", tail: float) -> Ints:
        """The candidates whose rough score comes near what is needed, the highest first."""
        from scipy import special

        values, variances = self._rough_means() if self._is_mean else self._each_estimated()
        subgroup, first, second = self._candidates.T
        ahead = values[subgroup, first] >= values[subgroup, second]
        high, low = np.where(ahead, [first, second], [second, first])
        top, bottom = values[subgroup, high], values[subgroup, low]
        error = np.sqrt(variances[subgroup, high] + variances[subgroup, low] + 1e-100)
        score = (top - bottom - usual.excused(high, low, top)) / error
        misses = top - bottom > 0.99 * usual.room(top)
        needed = -special.ndtri(tail)
        # Where the groups are unevenly spread over strata, the rough gap falls short.
        is_rough = self.grouping.table.stratum is not None
        chosen = np.flatnonzero(score > needed / 2 if is_rough else (score > needed - 1) & misses)
        return self._candidates[chosen[np.lexsort((-score[chosen], ~misses[chosen]))]]

    def _rough_means(self) -> tuple[Floats, Floats]:
        sums, power = self._tallied[1], traits_of(self.metric).power

        def by_group(name: str) -> Floats:
            return quotient(sums[name], sums["mass"])

        def overall(name: str) -> Floats:
            return quotient(*(sums[n].sum(axis=1, keepdims=True) for n in (name, "mass")))

        means = by_group("residuals") + (overall("centres") if "centres" in sums else 0)
        # A small group's own spread may be next to nothing, and the others' may not be its own.
        spreads = sum(of("squares") - of("residuals") ** 2 for of in (by_group, overall)) / 2
        variances = np.maximum(spreads, 0) * quotient(by_group("weights"), sums["mass"])
        if power == 1:
            return means, variances
        means = means.clip(min=1e-100)
        return means**power, variances * (power * means ** (power - 1)) ** 2

    def _each_estimated(self) -> tuple[Floats, Floats]:
        subgroups, sums = self._tallied
        values, variances = np.full((2, *sums["rows"].shape), np.nan)
        for subgroup in set(self._candidates[:, 0].tolist()):
            rows = self.grouping.tested.take(subgroups[subgroup].members())
            for group, estimate in enumerate(self.metric.estimates(rows)):
                if estimate.value is not None:
                    values[subgroup, group] = estimate.value
                    variances[subgroup, group] = estimate.row_variance / max(estimate.rows, 1)
        return values, variances

    def _shown(
        self, members: Bools, pair: Sequence[int], usual: "_UsualGaps", tail: float
    ) -> tuple[dict[int, Estimate], float] | None:
        """If bounds show a gap here: the higher and lower group, and the gap that is excused."""
        rows = self.grouping.tested.take(members)
        if rows.stratum is None:
            every = self.metric.estimates(rows)
            both = [every[group] for group in pair]
        else:
            both = cells_of(self.metric, rows).of_groups(tuple(pair)).common() or []
        if not both or any(e.value is None or e.fewest_rows < FEWEST_ROWS for e in both):
            return None
        if rows.kind == "amount" and both[0].effective_n is None:
            both = [e.as_part_of(self._whole[group]) for group, e in zip(pair, both, strict=True)]
        ranked = dict(sorted(zip(pair, both, strict=True), key=lambda one: -one[1].defined_value))
        (high, low), (top, bottom) = ranked, ranked.values()
        if self.limits.suited_to(both).limits and not self.limits.missed_by(both):
            return None
        excused = float(usual.excused(high, low, top.defined_value))
        return (ranked, excused) if difference_bounds(top, bottom, tail)[0] > excused else None

    def _record(
        self,
        levels: Levels,
        members: Bools,
        pair: dict[int, Estimate],
        excused: float,
        factor: float,
    ) -> Found:
        table, (top, bottom) = self.grouping.table, pair.values()
        tail = _least_tail(top, bottom, excused, self.limits.alpha / factor)
        high, low = (Side.of(g, table.group_names[g], e, self.limits) for g, e in pair.items())
        subgroup = Subgroup(
            name=levels.name,
            columns=tuple(split.column for split in levels.splits),
            attribute=self.grouping.attribute,
            metric=self.limits.metric,
            rows=int(np.count_nonzero(members) if table.count is None else table.count @ members),
            high=high.shown,
            low=low.shown,
            pvalue=tail * factor,
            at_floor=tail == _LEAST_TAIL,
            **self.limits.figures([[top, bottom]]),
        )
        # A group's value, less the subgroup's, is that of its other rows.
        is_withheld = table.kind == "amount" and bool(
            Headcount(table.take(~members), self.metric).few_in_group[list(pair)].any()
        )
        if is_withheld:
            subgroup = without(subgroup, "value", "interval", "gap", "ratio")
        candidate = Candidate(
            limits=self.limits,
            attribute=subgroup.attribute,
            high=high,
            low=low,
            miss=self.limits.miss([top, bottom], factor / 2),
            shares=factor / 2,
            is_significant=True,
            pvalue=subgroup.pvalue,
            at_floor=subgroup.at_floor,
            subgroup=subgroup.name,
            is_withheld=is_withheld,
        )
        return Found(subgroup, candidate)


@dataclass(frozen=True)
class _UsualGaps:
    """A gap that the whole table is shown to have is not held against a subgroup.

    Otherwise a small gap that is the same everywhere would be found wherever chance widened it.
    """

    #: By the higher group and the lower: the whole table's gap is shown to be at least this.
    least: Floats
    #: Where the whole table clears the bar, no subgroup is excused more than the bar allows.
    clears: Bools
    bar: Bar

    @classmethod
    def of(cls, whole: Comparison, bar: Bar) -> "_UsualGaps":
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


def _terms(table: Decisions, values: Floats, counted: Bools, is_share: bool) -> dict[str, Any]:
    """What is summed for a rough mean and its variance. Terms that are equal are one object."""

    def product(*factors: Any) -> Any:
        given = [factor for factor in factors if factor is not None]
        return math.prod(given[1:], start=given[0]) if given else None

    mass = product(table.count, table.weight)
    terms = {"mass": mass, "weights": product(mass, table.weight)}
    if is_share and table.stratum is None:
        hits = product(values, mass)
        return terms | {"residuals": hits, "squares": hits}
    stratum = np.zeros(len(table), dtype=np.intp) if table.stratum is None else table.stratum
    known = product(counted, mass)
    sums = (np.bincount(stratum, x).astype(float) for x in (known * values, known))
    centres = quotient(*sums)[stratum]
    residuals = product(values - centres, mass)
    squares = residuals * (values - centres)
    return terms | {"residuals": residuals, "squares": squares, "centres": product(centres, mass)}


def _least_tail(top: Estimate, bottom: Estimate, excused: float, known: float) -> float:
    """The least risk at which the bounds still show the gap. They do at the `known` one."""
    too_small, enough = _LEAST_TAIL, known
    if known <= too_small or difference_bounds(top, bottom, too_small)[0] > excused:
        return min(too_small, known)
    while enough > 1.001 * too_small:
        middle = math.sqrt(too_small * enough)
        if difference_bounds(top, bottom, middle)[0] > excused:
            enough = middle
        else:
            too_small = middle
    return enough
