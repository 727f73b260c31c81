"""What a roster must have shown about it. All of this is fixed before the seed.

As in a risk-limiting audit of an election, the claim is split into *assertions*: simple
inequalities that together imply it. Each must be shown, so each may use the whole risk.

References
----------
Stark (2020). Sets of half-average nulls generate risk-limiting audits: SHANGRLA. *Financial
    Cryptography and Data Security, Workshops*.
"""

from collections.abc import Collection, Iterator, Sequence, Set
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Literal

import numpy as np

from fairness_adversary.errors import InputError
from fairness_adversary.options import flag
from fairness_adversary.verbs.verify.proof.betting import Bets
from fairness_adversary.verbs.verify.proof.census import CellCounts, Standing, layers_of
from fairness_adversary.verbs.verify.proof.claims import (
    EMPTY,
    UNKNOWN,
    Bools,
    Cell,
    Claims,
    Floats,
    Rules,
)
from fairness_adversary.verbs.verify.proof.comparisons import CellPair, RateComparisons, lines_of
from fairness_adversary.verbs.verify.proof.shares import Shares

#: What `confirmed` needs shown: that a pair clears the bar, that the group of this number is
#: small, or that few records are in cells which nobody has named.
Assertion = CellPair | int | Literal["unnamed"]

MAX_PAIRS = 10_000
_PAIRS_AT_ONCE = 128
_CACHED_BETS = 64


class Assertions:
    def __init__(self, rules: Rules, claims: Claims, only: Set[CellPair] | None = None) -> None:
        """With `only` some of the pairs, they serve to forecast a size, and prove nothing."""
        self.rules, self.claims, self.lines = rules, claims, lines_of(rules.bar)
        self.only = only
        #: By grouping and pattern.
        self.cell_of = claims.patterns.cells(rules.truths)
        self.uncertain = claims.patterns.uncertain(rules.truths)
        self.claimed = CellCounts.of(claims.patterns, self.cell_of, claims.counts)
        self.claimed_rows = claims.rows_by_group(claims.counts)
        self.named = frozenset(self.claimed.rows)
        # Every look at the rows asks for the same bets.
        self.comparisons = lru_cache(maxsize=4)(self._comparisons)
        self.bets_for = lru_cache(maxsize=_CACHED_BETS)(RateComparisons.bets_for)

    @cached_property
    def shares(self) -> Floats:
        """Each group's share of the records that have a group, by the totals or else the roster."""
        claims, grouping_of = self.claims, self.claims.grouping_of
        if (totals := claims.trusted.groups) is not None:
            return np.asarray(totals / np.maximum(np.bincount(grouping_of, totals), 1)[grouping_of])
        recorded = claims.trusted.total - (claims.patterns.groups < 0) @ claims.counts
        return np.asarray(self.claimed_rows / np.maximum(recorded, 1)[grouping_of])

    @cached_property
    def is_small(self) -> Bools:
        """By group."""
        return self.shares < self.rules.min_share

    @cached_property
    def compared(self) -> frozenset[Cell]:
        return frozenset(cell for cell in self.named if not self.is_small[cell.group])

    @cached_property
    def standings(self) -> list[Standing]:
        """As the roster claims them."""
        return self.claimed.standings(self.compared)

    @cached_property
    def misses(self) -> list[Standing]:
        return [one for one in self.standings if not one.clears(self.rules.bar)]

    @property
    def all_cells_known(self) -> bool:
        """Whether trusted totals list every cell that exists."""
        return self.claims.trusted.groups is not None and not self.rules.is_layered

    @cached_property
    def absent_groups(self) -> list[int]:
        """The groups that the totals would have compared, and that the roster lacks."""
        if (totals := self.claims.trusted.groups) is None:
            return []
        return list(np.flatnonzero((totals > 0) & (self.claimed_rows == 0) & ~self.is_small))

    def bets(self) -> Iterator[tuple[Sequence[Assertion], Bets]]:
        """All that a roster with claims needs, unless the checked rows turn up further cells."""
        yield from self.share_bets
        for comparisons in self.comparisons(self.compared):
            for line in self.lines:
                yield comparisons.pairs, self.bets_for(comparisons, line)

    @cached_property
    def share_bets(self) -> list[tuple[Sequence[Assertion], Bets]]:
        bets: list[tuple[Sequence[Assertion], Bets]] = []
        small = np.flatnonzero(self.is_small & (self.claimed_rows > 0)).tolist()
        if small and self.claims.trusted.groups is None:
            bets.append((small, Shares.of_groups(self.claims, small).under(self.rules.min_share)))
        if not self.all_cells_known:
            unnamed = self.unnamed(self.named, self.is_small).under(self.rules.unnamed_share)
            bets.append((["unnamed"] * len(self.cell_of), unnamed))
        return bets

    def unnamed(self, named: Collection[Cell], is_small: Bools) -> Shares:
        """For each grouping, the records of cells other than these."""
        # A small group is answered for by its own assertion, or by the totals.
        excused = is_small & ((self.claimed_rows > 0) | (self.claims.trusted.groups is not None))
        inside = np.array(
            [
                [cell is not None and cell not in named and not excused[cell.group] for cell in row]
                for row in self.cell_of
            ]
        )
        # A group that is never named counts in full, though little of it may enter a rate.
        groups = self.claims.patterns.groups
        inside |= self.strangers & (groups != UNKNOWN)
        return Shares(self.claims, inside | self.strangers | self.uncertain, ~inside, groups)

    @cached_property
    def strangers(self) -> Bools:
        """By grouping and pattern: it may be of a group that the roster never names."""
        groups = self.claims.patterns.groups
        if self.claims.ids_alone:
            return np.zeros(groups.shape, dtype=bool)
        if self.claims.trusted.groups is None:
            return ~np.isin(groups, [EMPTY, *np.flatnonzero(self.claimed_rows)])
        return np.isin(groups, [UNKNOWN, *self.absent_groups] if self.absent_groups else [])

    def _comparisons(self, cells: frozenset[Cell]) -> list[RateComparisons]:
        """Every ordered pair of these cells that share a layer, a few at a time."""
        layers = layers_of(cells)
        if (count := sum(len(layer) * (len(layer) - 1) for layer in layers)) > MAX_PAIRS:
            raise InputError(
                f"These groups and strata make {count:,} comparisons, and the limit is "
                f"{MAX_PAIRS:,}. Merge some, or leave small groups out with {flag('min_share')}."
            )
        pairs = [CellPair(*pair) for layer in layers for pair in permutations(layer, 2)]
        if self.only is not None:
            pairs = [pair for pair in pairs if pair in self.only]
        step = 1 if self.claims.ids_alone else _PAIRS_AT_ONCE
        return [
            RateComparisons(self.rules, self.claims, pairs[start : start + step])
            for start in range(0, len(pairs), step)
        ]
