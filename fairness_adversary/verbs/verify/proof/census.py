"""What follows from counting records alone. Unlike the bets, it has no risk of error."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from fairness_adversary.measuring.bar import Bar
from fairness_adversary.verbs.verify.proof.claims import Cell, Ints, PatternTable


def layers_of(cells: Iterable[Cell]) -> list[list[Cell]]:
    """The cells that are compared with each other, wherever there are two."""
    layers = defaultdict(list)
    for cell in sorted(cells):
        layers[cell.layer].append(cell)
    return [layer for layer in layers.values() if len(layer) > 1]


class Standing(NamedTuple):
    """A cell's rate beside the highest other rate of its layer."""

    cell: Cell
    rival: Cell
    rate: Fraction
    rival_rate: Fraction

    def clears(self, bar: Bar) -> bool:
        return self.rate >= self.rival_rate or bar.is_cleared_by([self.rate, self.rival_rate])

    @property
    def ratio(self) -> Fraction | None:
        return min(self.rate / self.rival_rate, Fraction(1)) if self.rival_rate else None

    @property
    def gap(self) -> Fraction:
        return max(self.rival_rate - self.rate, Fraction(0))


def worst_figure(standings: Sequence[Standing], measure: str) -> float | None:
    """The lowest ratio or the widest gap, or None if there is none."""
    figures = [figure for one in standings if (figure := getattr(one, measure)) is not None]
    return float((min if measure == "ratio" else max)(figures)) if figures else None


@dataclass(frozen=True)
class CellCounts:
    rows: Counter[Cell]
    favorable: Counter[Cell]

    @classmethod
    def of(
        cls, patterns: PatternTable, cells: list[list[Cell | None]], counts: Ints
    ) -> "CellCounts":
        """Count the records whose cell and decision are known."""
        count = cls(Counter(), Counter())
        for of_patterns in cells:
            for cell, y, rows in zip(
                of_patterns, patterns.decision.tolist(), counts.tolist(), strict=True
            ):
                if cell is not None and rows and y >= 0:
                    count.rows[cell] += rows
                    count.favorable[cell] += rows * y
        return count

    def rate(self, cell: Cell) -> float | None:
        return self.favorable[cell] / self.rows[cell] if self.rows[cell] else None

    def standings(
        self, cells: Iterable[Cell], unknown: Sequence[int] = (), *, kindly: bool = False
    ) -> list[Standing]:
        """`unknown` has further records for each grouping. Both cells gain them all.

        They widen the gap between the two or, `kindly`, narrow it.
        """

        def more(cell: Cell) -> int:
            return unknown[cell.grouping] if unknown else 0

        def rate(cell: Cell, *, raised: bool) -> Fraction:
            return Fraction(
                self.favorable[cell] + raised * more(cell), self.rows[cell] + more(cell)
            )

        standings = []
        for layer in layers_of(cell for cell in cells if self.rows[cell] + more(cell)):
            top, next_best = sorted(layer, key=lambda cell: -rate(cell, raised=not kindly))[:2]
            for cell in layer:
                rival = next_best if cell == top else top
                rates = rate(cell, raised=kindly), rate(rival, raised=not kindly)
                standings.append(Standing(cell, rival, *rates))
        return standings
