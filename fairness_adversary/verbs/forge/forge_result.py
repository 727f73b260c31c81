"""The result of `forge`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.reports.deferring import deferrable
from fairness_adversary.reports.result import Result
from fairness_adversary.tables import TableFile

#: For what JSON does not hold, and is None in a result that was read back.
_NOT_STORED = GetPydanticSchema(lambda _, handler: handler(None))
_NONE: Any = None


@dataclass(frozen=True, kw_only=True)
class ForgedGroup:
    name: str
    metric: str
    population_rows: int
    benchmark_rows: int
    true_value: float | None
    shown_value: float | None


@dataclass(frozen=True, kw_only=True)
class MeasuredDistance:
    """How far from the population the benchmark lies, beside honest samples of its size."""

    name: str
    benchmark: float
    #: The mean over a few honest samples.
    honest: float


@deferrable
@dataclass(frozen=True, kw_only=True)
class ForgeResult(Result):
    command, _main_table = "forge", "groups"

    sampler: str
    metric: str = ""
    criterion: str
    size: int
    true_gap: float | None
    true_ratio: float | None
    shown_gap: float | None
    shown_ratio: float | None
    converged: bool
    diagnostics: Mapping[str, Any]
    #: What the attack did, where its description does not say it.
    account: str | None = None
    groups: tuple[ForgedGroup, ...]
    distances: tuple[MeasuredDistance, ...]
    #: The cells whose value the attack changed, by role.
    edited_cells: Mapping[str, int] = field(default_factory=dict)
    #: The benchmark's rows, as positions in the population.
    rows: Annotated[NDArray[np.intp], _NOT_STORED] = field(default=_NONE, repr=False, compare=False)
    #: Each population row's chance of being drawn; None if the attack does not work by chances.
    probabilities: Annotated[NDArray[np.float64], _NOT_STORED] = field(
        default=_NONE, repr=False, compare=False
    )
    decisions: Annotated[Decisions, _NOT_STORED] = field(default=_NONE, repr=False, compare=False)

    def save(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write the benchmark and, beside it, how it was chosen. Returns that second file.

        Parameters
        ----------
        path
            The benchmark's file. Its suffix sets the format. Only an unedited benchmark that
            `forge` wrote is replaced.
        overwrite
            Replace any file at `path`, unless it is the population's.
        """
        if self.decisions is None:
            raise InputError("A result that was read back from JSON holds no rows to save.")
        source = self.decisions.source
        file = TableFile(path, self.command, inputs=[source], overwrite=overwrite)
        file.check()
        return file.write(self.decisions.cells, self.to_dict(), like=source)
