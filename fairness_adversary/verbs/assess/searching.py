"""Searches for subgroups in which two groups differ and miss the bar.

A rough score only says where to look (see `screening`). Each subgroup on the shortlist is then
judged by the confidence bounds that judge a whole table, with its units, weights and strata.
Every comparison that could have been made has an equal part of the risk (Bonferroni), so the error
rate holds however the subgroups overlap, and however the groups are spread over them.

References
----------
Kearns, Neel, Roth and Wu (2018). *Preventing Fairness Gerrymandering*. ICML.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairness_adversary.data import Bools
from fairness_adversary.measuring.disclosure import Headcount, without
from fairness_adversary.measuring.disparity import Grouping
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate, difference_bounds
from fairness_adversary.measuring.strata import cells_of
from fairness_adversary.verbs.assess.assess_result import Comparison, Subgroup
from fairness_adversary.verbs.assess.contrasts import Candidate, Side
from fairness_adversary.verbs.assess.group_pairs import Limits
from fairness_adversary.verbs.assess.screening import Screen, UsualGaps
from fairness_adversary.verbs.assess.subgroups import Cut, Levels

MOST_FOUND = 5

# Tuned. After a change, check the figures of experiments/subgroups.py.
#: The most subgroups that are judged.
_MOST_JUDGED = 50
#: A subgroup with this share of its rows in those already found tells nothing new.
_OVERLAP = 0.25
#: Below this, a bound's tail is lost in rounding.
_LEAST_TAIL = 1e-14


class Found(NamedTuple):
    subgroup: Subgroup
    candidate: Candidate


class Searched(NamedTuple):
    #: The clearest first.
    found: list[Found]
    subgroups: int
    comparisons: int


@dataclass(frozen=True, eq=False)
class SubgroupSearch:
    """The search for one part of the metric, under one grouping."""

    splits: Sequence[Cut]
    grouping: Grouping
    metric: Any
    limits: Limits

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.splits, self.grouping.tested, self.metric)

    def run(self, whole: Comparison, factor: float) -> Searched:
        """The search has one part in `factor` of alpha."""
        usual = UsualGaps.of(whole, self.limits.bar)
        leads, subgroups, comparisons = self.screen.shortlist(usual, self.limits.alpha / factor)
        found = () if whole.gap is None else self._findings(leads, usual, 2 * comparisons * factor)
        return Searched(list(found), subgroups, comparisons)

    def _findings(
        self, leads: Sequence[tuple[Levels, list[int]]], usual: UsualGaps, factor: float
    ) -> Iterator[Found]:
        tail = self.limits.alpha / factor
        covered = np.zeros(len(self.grouping.table), dtype=bool)
        found = judged = 0
        for levels, pair in leads:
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

    def _shown(
        self, members: Bools, pair: Sequence[int], usual: UsualGaps, tail: float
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
