"""The table that bias audits publish: count, selection rate and impact ratio by group."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Interval
from fairness_adversary.measuring.metrics import SELECTION_RATE
from fairness_adversary.measuring.outcomes import require_column, tally, tally_groups
from fairness_adversary.results.assess import ImpactRow, ImpactTable

_SMALL_SHARE = 0.02


def impact_tables(decisions: Decisions, min_share: float) -> tuple[ImpactTable, ...]:
    """One table for each attribute and, if there are several, one for their intersection."""
    tallies = {}
    if len(decisions.roles.group) > 1:
        for column, (codes, names) in decisions.attributes.items():
            tallies[column] = names, tally(decisions, codes, len(names))
    tallies[" & ".join(decisions.roles.group)] = decisions.group_names, tally_groups(decisions)
    favorable = int(np.count_nonzero(require_column(decisions, "decision")))
    return tuple(
        _table(attribute, names, counts, favorable, len(decisions), min_share)
        for attribute, (names, counts) in tallies.items()
    )


def under_share(rows: NDArray[np.intp], share: float) -> NDArray[np.bool_]:
    # Dividing keeps a group of exactly that share: 0.07 × 100 rounds to more than 7.
    return np.asarray((rows > 0) & (rows / max(rows.sum(), 1) < share))


def _table(
    attribute: str,
    names: Sequence[str],
    counts: NDArray[np.intp],
    all_favorable: int,
    all_rows: int,
    min_share: float,
) -> ImpactTable:
    hits, rows = SELECTION_RATE.counts(counts)
    rates = hits / np.maximum(rows, 1)
    left_out = under_share(rows, min_share)
    small = left_out | (rows < FEWEST_ROWS) | under_share(rows, _SMALL_SHARE)
    used = ~left_out & (rows > 0)
    best = rates[used].max(initial=0)

    def why_no_ratio(group: int) -> str | None:
        if not used[group]:
            return "It is under the minimum share." if rows[group] else "It has no rows."
        return None if best > 0 else "No group has a favourable decision."

    groups = tuple(
        ImpactRow(
            name=name,
            rows=int(rows[g]),
            favorable=int(hits[g]),
            rate=float(rates[g]) if rows[g] else None,
            impact_ratio=None if why_no_ratio(g) else float(rates[g] / best),
            small=bool(small[g]),
            left_out=bool(left_out[g]),
            reason=why_no_ratio(g),
        )
        for g, name in enumerate(names)
    )
    ratio = float(rates[used].min() / best) if best > 0 and used.sum() > 1 else None
    unknown_rows, unknown_hits = all_rows - int(rows.sum()), all_favorable - int(hits.sum())
    concealed = None
    if unknown_rows and ratio is not None:
        concealed = _ratio_range(hits[used], rows[used], unknown_hits, unknown_rows - unknown_hits)
    return ImpactTable(
        attribute=attribute,
        groups=groups,
        ratio=ratio,
        unknown_rows=unknown_rows,
        ratio_range=concealed,
    )


def _ratio_range(
    hits: NDArray[np.intp], rows: NDArray[np.intp], favorable: int, unfavorable: int
) -> Interval:
    """The ratios within reach if so many more decisions may each belong to any group.

    The lowest is attained: one group gets all the unfavourable ones, and another the rest.
    The highest is a bound: it lets rows be split, or go unused.
    """
    lowered, raised = hits / (rows + unfavorable), (hits + favorable) / (rows + favorable)
    rivals = np.where(np.eye(len(rows), dtype=bool), 0, raised).max(axis=1)
    lowest = (lowered[rivals > 0] / rivals[rivals > 0]).min()
    floor = 1 - _lowest_ceiling(rows - hits, rows, favorable)
    ceiling = _lowest_ceiling(hits, rows, unfavorable)
    return float(lowest), min(1.0, floor / ceiling)


def _lowest_ceiling(hits: NDArray[np.intp], rows: NDArray[np.intp], misses: int) -> float:
    """How far the highest rate can be brought down by sharing out more misses."""
    order = np.argsort(-hits / rows)
    return float((np.cumsum(hits[order]) / (np.cumsum(rows[order]) + misses)).max())
