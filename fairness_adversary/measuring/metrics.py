"""The kinds of per-group metric. All but `Compound` offer `estimates(decisions)`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.errors import InputError
from fairness_adversary.measuring.estimates import Estimate
from fairness_adversary.measuring.outcomes import OUTCOMES, require_column, tally_groups

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions


@dataclass(frozen=True)
class Rate:
    """The share of the outcomes in `hits` among those in `among`: each is tn, fp, fn or tp."""

    hits: tuple[str, ...]
    among: tuple[str, ...] = OUTCOMES
    description: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if not set() < set(self.hits) < set(self.among) <= set(OUTCOMES):
            raise InputError(f"A rate's hits are some of its `among`, which are of {OUTCOMES}.")

    @property
    def needs_truth(self) -> bool:
        return len(self.among) < 4 or set(self.hits) not in ({"fp", "tp"}, {"tn", "fn"})

    def counts(self, table: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Hits and denominators, from outcome counts of shape (..., 6) as `tally` gives them."""
        hits, among = ([name in chosen for name in OUTCOMES] for chosen in (self.hits, self.among))
        for mask in (hits, among):
            mask += [False, False] if self.needs_truth else mask[:2]
        return table[..., hits].sum(axis=-1), table[..., among].sum(axis=-1)

    def estimates(self, decisions: Decisions) -> list[Estimate]:
        if self.needs_truth:
            require_column(decisions, "truth")
        counts = self.counts(tally_groups(decisions))
        return [
            Estimate(value=hits / rows, rows=rows, trials=rows)
            if rows
            else Estimate(value=None, rows=0, reason=f"it has no {self._denominator}")
            for hits, rows in zip(*(count.tolist() for count in counts), strict=True)
        ]

    @property
    def _denominator(self) -> str:
        names: dict[tuple[str, ...], str] = {
            ("fn", "tp"): "positives (rows whose truth is favourable)",
            ("fp", "tn"): "negatives (rows whose truth is unfavourable)",
            ("fp", "tp"): "favourable decisions",
            ("fn", "tn"): "unfavourable decisions",
            ("fn", "fp", "tn", "tp"): "rows",
        }
        name = names.get(tuple(sorted(self.among)), "rows that it counts")
        return f"{name} of known truth" if self.needs_truth and "truth" not in name else name


SELECTION_RATE = Rate(("fp", "tp"), description="The share of decisions that are favourable.")
TRUE_POSITIVE_RATE = Rate(("tp",), ("fn", "tp"), "Favourable decisions among the positives.")
FALSE_POSITIVE_RATE = Rate(("fp",), ("tn", "fp"), "Favourable decisions among the negatives.")


@dataclass(frozen=True)
class Compound:
    """Named per-group metrics that are tested together, such as the two of equalized odds.

    `figure` gives a toolkit's own number for the whole table, sign and direction included.
    """

    parts: Mapping[str, Any]
    figure: Callable[[Decisions], float | None] | None = None
    description: str = field(default="", compare=False)


def parts_of(metric: Any, name: str = "metric") -> Mapping[str, Any]:
    """A compound metric's parts by name; any other metric is its own only part."""
    return metric.parts if isinstance(metric, Compound) else {name: metric}
