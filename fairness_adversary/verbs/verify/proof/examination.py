"""Weighs the checked rows: the evidence for each assertion, and the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from fairness_adversary.measuring.bar import Line
from fairness_adversary.verbs.verify.proof.assertions import Assertion, Assertions
from fairness_adversary.verbs.verify.proof.census import CellCounts, Standing, layers_of
from fairness_adversary.verbs.verify.proof.claims import EMPTY, Bools, Cell, Floats, Ints
from fairness_adversary.verbs.verify.proof.comparisons import CellPair, Credit, RateComparisons
from fairness_adversary.verbs.verify.proof.shares import Shares
from fairness_adversary.verbs.verify.proof.tally import Tally

Verdict = Literal["confirmed", "refuted", "inconclusive"]

# With ids alone the sample names the cells, which gives a failing pair five ways to pass: its own
# test, and for each of its two cells, going unseen or being taken for a small group.
_ALPHA_FOR_PAIR, _ALPHA_FOR_SHARE = 0.9, 0.025
#: The part of a refutation's alpha that goes to the pairs which the roster names.
_ALPHA_FOR_NAMED = 0.9
#: Only the likeliest pairs are tried for a refutation. Each keeps its own part of alpha.
_MOST_SUSPECTS = 4


class Examination:
    """One look at the checked rows. A verdict takes evidence of `needed`."""

    def __init__(self, assertions: Assertions, tally: Tally) -> None:
        self.assertions, self.tally = assertions, tally
        self.rules, self.claims = assertions.rules, assertions.claims
        self.needed = 1 / self.rules.alpha

    @cached_property
    def verdict(self) -> Verdict:
        if self.assertions.misses:
            return "refuted"
        if self.census_verdict == "refuted":
            return "refuted"
        if not self.census_verdict and self.evidence_against(self.assertions.lines) >= self.needed:
            return "refuted"
        return "confirmed" if self.is_shown and not self.blank_refusals else "inconclusive"

    @cached_property
    def blank_refusals(self) -> int:
        """The claimed refusals that came back undecided, if the bets suppose that none can."""
        if Credit.BOTH_CHECKING_FAVORABLE not in Credit.allowed_by(self.claims):
            return 0
        decision, tally = self.claims.patterns.decision, self.tally
        is_blank = (decision[tally.claimed] != 1) & (decision[tally.found] < 0)
        return round(float(tally.counts @ is_blank))

    @property
    def is_shown(self) -> bool:
        """Whether all that `confirmed` needs is shown. So its number needs no part of alpha."""
        if self.census_verdict:
            return self.census_verdict == "confirmed"
        return self.can_compare and all(
            e.min() >= self.needed for _, e in self.evidence_by_assertion()
        )

    @property
    def can_compare(self) -> bool:
        return bool(self.assertions.comparisons(self.compared)) and not self.absent_groups

    def evidence_for(self) -> float:
        """That of the weakest assertion."""
        return (
            min(float(e.min()) for _, e in self.evidence_by_assertion())
            if self.can_compare
            else 0.0
        )

    def evidence_by_assertion(self) -> Iterator[tuple[Sequence[Assertion], Floats]]:
        if not self.claims.ids_alone:
            for asserted, bets in self.assertions.share_bets:
                yield asserted, bets.evidence(self.tally)
        elif not self.assertions.all_cells_known:
            yield ["unnamed"], self.unnamed_under(self.rules.unnamed_share).min(keepdims=True)
        for comparisons in self.assertions.comparisons(self.compared):
            for line in self.assertions.lines:
                yield comparisons.pairs, self.clearing(comparisons, line)

    def clearing(self, comparisons: RateComparisons, line: Line) -> Floats:
        """For each pair: the evidence that its first rate is above this line of the second."""
        part = _ALPHA_FOR_PAIR if self.claims.ids_alone else 1
        return part * self.assertions.bets_for(comparisons, line).evidence(self.tally)

    def unnamed_under(self, share: float) -> Floats:
        """For each grouping: that the cells which nobody has named hold less than this share."""
        part = _ALPHA_FOR_SHARE if self.claims.ids_alone else 1
        return part * self._unnamed.under(share).evidence(self.tally)

    def evidence_against(self, lines: Sequence[Line]) -> float:
        return max((evidence for _, evidence in self.missing(lines)), default=0.0)

    def missing(self, lines: Sequence[Line]) -> Iterator[tuple[CellPair, float]]:
        """Evidence that a pair's first rate is under a line, times that test's part of alpha."""
        assertions = self.assertions
        named = sum(len(layer) * (len(layer) - 1) for layer in layers_of(assertions.compared))
        for pair, line in self._suspects(lines):
            tally = self.tally
            if assertions.named.issuperset(pair):
                part = _ALPHA_FOR_NAMED / named
            elif tally.sequence and all(cell in self.sightings for cell in pair):
                # How many cells exist is unknown, so alpha is shared out over places in the draw.
                i, j = (self.sightings[cell] for cell in pair)
                part = (1 - _ALPHA_FOR_NAMED if named else 1) / (i * (i + 1) * j * (j + 1))
                part /= len(assertions.cell_of)
                before = tally.sequence.at(max(i, j))
                counts, depletion = tally.counts - before.counts, tally.depletion - before.depletion
                tally = replace(tally, counts=counts, depletion=depletion)
            else:
                continue
            swapped = RateComparisons(self.rules, self.claims, [CellPair(pair.second, pair.first)])
            evidence = swapped.bets_against(line.inverse).evidence(tally).item()
            if self.rules.min_share and self.claims.trusted.groups is None:
                both = Shares.of_groups(self.claims, [cell.group for cell in pair])
                evidence = min(evidence, both.over(self.rules.min_share).evidence(tally).min())
            yield pair, float(part * evidence / len(lines))

    def _suspects(self, lines: Sequence[Line]) -> list[tuple[CellPair, Line]]:
        """The pairs that seem to miss a line most clearly."""
        scores = []
        for pairs, rates, errors in self._estimates:
            for line in lines:
                misses = line.slope * rates + line.offset - rates[:, None]
                np.fill_diagonal(misses, 0)
                clarity = misses / np.hypot(errors, errors[:, None])
                for low, high in zip(*np.nonzero(clarity > 0), strict=True):
                    scores.append((clarity[low, high], CellPair(pairs[low], pairs[high]), line))
        return [(pair, line) for _, pair, line in sorted(scores, reverse=True)[:_MOST_SUSPECTS]]

    @cached_property
    def _estimates(self) -> list[tuple[list[Cell], Floats, Floats]]:
        """For each layer: its cells, their rates as the checked rows suggest, and rough errors."""
        claims, tally = self.claims, self.tally
        if not claims.ids_alone and not tally.counts[tally.claimed != tally.found].any():
            likely = self.assertions.claimed
        else:
            rows = tally.shares_so_far() * claims.counts[tally.claimed]
            counts = np.rint(np.bincount(tally.found, rows, len(claims.patterns))).astype(np.int64)
            likely = CellCounts.of(claims.patterns, self.assertions.cell_of, counts)
        return [
            (
                layer,
                np.array([likely.rate(cell) for cell in layer]),
                np.array([1 + self.found.rows[cell] for cell in layer]) ** -0.5,
            )
            for layer in layers_of(cell for cell in self.compared if likely.rows[cell])
        ]

    @cached_property
    def sightings(self) -> dict[Cell, int]:
        """The place in the draw at which each cell was first found."""
        if (sequence := self.tally.sequence) is None:
            return {}
        columns = np.flatnonzero(self.tally.counts)[::-1]  # The earliest comes last, and stays.
        found, rows = self.tally.found[columns].tolist(), sequence.first_rows[columns].tolist()
        return {
            cell: row
            for cells in self.assertions.cell_of
            for pattern, row in zip(found, rows, strict=True)
            if (cell := cells[pattern]) is not None
        }

    @cached_property
    def cells(self) -> frozenset[Cell]:
        """The cells that the roster names, and those that checked rows have turned up."""
        return self.assertions.named.union(self.sightings)

    @cached_property
    def compared(self) -> frozenset[Cell]:
        return frozenset(cell for cell in self.cells if not self.is_small[cell.group])

    @cached_property
    def is_small(self) -> Bools:
        """By group. With ids alone, a group is small once the checked rows show it."""
        claims, least = self.claims, self.rules.min_share
        if not (least and claims.ids_alone and claims.trusted.groups is None and self.cells):
            return self.assertions.is_small
        shares = Shares.of_groups(claims, np.arange(len(claims.grouping_of)))
        return _ALPHA_FOR_SHARE * shares.under(least).evidence(self.tally) >= self.needed

    @cached_property
    def absent_groups(self) -> list[int]:
        """The groups of the totals of which neither the roster nor a checked row holds a record."""
        return [group for group in self.assertions.absent_groups if not self.found_rows[group]]

    @cached_property
    def found(self) -> CellCounts:
        return CellCounts.of(self.claims.patterns, self.assertions.cell_of, self.tally.found_counts)

    @cached_property
    def found_rows(self) -> Ints:
        return self.claims.rows_by_group(self.tally.found_counts)

    @cached_property
    def _unnamed(self) -> Shares:
        named = self.cells if self.claims.ids_alone else self.assertions.named
        return self.assertions.unnamed(named, self.is_small)

    # Once the whole roster is checked, counting may decide.

    @property
    def is_census(self) -> bool:
        return self.tally.size == self.claims.size

    @cached_property
    def census_verdict(self) -> Verdict | None:
        if not self.is_census:
            return None
        bar, (worst, best) = self.rules.bar, self.counted_standings
        if not all(one.clears(bar) for one in best):
            return "refuted"
        has_figure = any(one.ratio is not None or bar.ratio is None for one in worst)
        is_hidden = self.room_at_census >= self.rules.unnamed_share
        if has_figure and not (is_hidden or self.absent_groups):
            return "confirmed" if all(one.clears(bar) for one in worst) else None
        return None

    @cached_property
    def uncertain_rows(self) -> Ints:
        """By grouping: the records that are unchecked, withheld, omitted or partly blank."""
        trusted = self.claims.trusted
        certain = ~self.assertions.uncertain @ self.tally.found_counts
        return np.asarray(trusted.total + trusted.spare - certain)

    @cached_property
    def counted_standings(self) -> tuple[list[Standing], list[Standing]]:
        """The worst and the best that the checked rows leave possible."""
        (least, most), unknown = self.counted_shares, self.uncertain_rows.tolist()
        possibly = [cell for cell in self.cells if most[cell.group] >= self.rules.min_share]
        surely = [cell for cell in self.found.rows if least[cell.group] >= self.rules.min_share]
        return (
            self.found.standings(possibly, unknown),
            self.found.standings(surely, unknown, kindly=True),
        )

    @cached_property
    def counted_shares(self) -> tuple[Floats, Floats]:
        """By group: the least and the most of the records with a group that it can hold."""
        claims, found = self.claims, self.tally.found_counts
        if claims.trusted.groups is not None:
            return self.assertions.shares, self.assertions.shares
        elsewhere = ((claims.patterns.groups >= 0) @ found)[claims.grouping_of] - self.found_rows
        recorded = self._recorded[claims.grouping_of]
        return self.found_rows / recorded, (recorded - elsewhere) / recorded

    @cached_property
    def room_at_census(self) -> float:
        """The share of records that could belong to a rate, or its group, that nobody has named."""
        assertions, rows = self.assertions, self.uncertain_rows
        if assertions.all_cells_known:
            return 0.0
        if self.rules.is_layered:
            rows = rows + (rows > 0) * (
                (assertions.strangers & ~assertions.uncertain) @ self.tally.found_counts
            )
        return float((rows / self._recorded).max())

    @cached_property
    def _recorded(self) -> Ints:
        """By grouping: the most records that can have a group."""
        trusted, empty = self.claims.trusted, self.claims.patterns.groups == EMPTY
        return np.asarray(
            np.maximum(trusted.total + trusted.spare - empty @ self.tally.found_counts, 1)
        )
