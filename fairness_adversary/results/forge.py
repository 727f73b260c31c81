"""The result of `forge`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.results.base import PYTHON_ONLY, Result, flat
from fairness_adversary.tables import atomic_path, check_output, write_table

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions


@dataclass(frozen=True, kw_only=True)
class ForgedGroup:
    name: str
    metric: str
    population_rows: int
    benchmark_rows: int
    true_value: float | None
    shown_value: float | None


@dataclass(frozen=True, kw_only=True)
class Distance:
    """How far from the population the benchmark lies, beside honest samples of its size."""

    name: str
    benchmark: float
    #: The mean over a few honest samples.
    honest: float


@dataclass(frozen=True, kw_only=True)
class ForgeResult(Result):
    command: ClassVar[str] = "forge"

    sampler: str
    criterion: str
    size: int
    true_gap: float | None
    true_ratio: float | None
    shown_gap: float | None
    shown_ratio: float | None
    converged: bool
    diagnostics: Mapping[str, Any]
    groups: tuple[ForgedGroup, ...]
    distances: tuple[Distance, ...]
    #: The benchmark's rows, as positions in the population.
    rows: NDArray[np.intp] = field(repr=False, compare=False, metadata=PYTHON_ONLY)
    #: Each population row's chance of being drawn.
    probabilities: NDArray[np.float64] = field(repr=False, compare=False, metadata=PYTHON_ONLY)
    decisions: Decisions = field(repr=False, compare=False, metadata=PYTHON_ONLY)

    def save(self, path: str | Path) -> Path:
        """Write the benchmark and, beside it, how it was chosen. Returns that second file."""
        source = self.decisions.source
        protect = [Path(source.path)] if source else []
        check_output(path, protect)
        beside = provenance_path(path)
        # The provenance moves into place only once the table is there.
        with atomic_path(beside, protect) as temporary:
            temporary.write_text(self.to_json() + "\n", encoding="utf-8")
            write_table(self.decisions.frame, Path(path), like=source, protect=protect)
        return beside

    def _records(self) -> list[dict[str, Any]]:
        return [flat(group) for group in self.groups]


def provenance_path(benchmark: str | Path) -> Path:
    return Path(f"{benchmark}.provenance.json")
