"""How many rows to draw from each cell, so that a benchmark shows what the attacker wants."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.checks import check_count
from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.forging.targets import Target, plan_strata
from fairness_adversary.measuring.criteria import find_criterion, require_groups
from fairness_adversary.measuring.outcomes import require_column

_TRUTHS = (" with an unfavourable truth", " with a favourable truth", " with an unknown truth")


@dataclass(frozen=True, eq=False)
class Quota:
    """`cells` (n,) is each row's cell, and `counts` the number of rows to draw from each cell."""

    cells: NDArray[np.intp]
    counts: NDArray[np.intp]
    #: Targets that small groups put out of reach.
    notes: tuple[str, ...] = ()

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """The number of rows in each cell."""
        return np.bincount(self.cells, minlength=len(self.counts))

    @property
    def size(self) -> int:
        return int(self.counts.sum())


class QuotaError(InputError):
    """The population is too small for a quota."""

    def __init__(self, message: str, largest_size: int = 0) -> None:
        super().__init__(message)
        self.largest_size = largest_size


def require_size(population: Decisions, size: int) -> int:
    if check_count("size", size) > len(population):
        raise QuotaError(
            f"Cannot draw {size:,} rows from {len(population):,}. "
            f"The largest size that would work is {len(population):,}.",
            len(population),
        )
    return size


def honest_quota(population: Decisions, size: int) -> Quota:
    counts = np.array([require_size(population, size)])
    return _read_only(np.zeros(len(population), dtype=np.intp), counts)


def make_quota(
    population: Decisions,
    size: int,
    *,
    criterion: str = "demographic_parity",
    target_gap: float | None = None,
    target_ratio: float | None = None,
    favorable_rate: float | None = None,
    group_shares: Mapping[str, float] | None = None,
) -> Quota:
    """The quota for a benchmark that meets the criterion, or comes as near as a target says.

    It keeps the population's group shares and overall favourable rate unless told otherwise.
    Rows of unknown group or truth keep their share and their rate. With strata, all this holds
    within each.

    Parameters
    ----------
    population
        All the rows that a benchmark can be drawn from.
    size
        The benchmark's rows.
    criterion
        The rates to even out: "demographic_parity", "equal_opportunity" or "equalized_odds".
    target_gap, target_ratio
        The gap or the ratio to show in place of parity. Give at most one.
    favorable_rate
        The overall rate to show.
    group_shares
        Each group's share of the benchmark, by its name.
    """
    check_count("size", size)
    require_groups(population)
    truths = find_criterion(criterion).truths
    names = population.group_names
    target = Target(target_gap, target_ratio, favorable_rate, _shares(group_shares, population))

    # Cells are laid out as (stratum, group, truth, decision). The last group and truth are unknown.
    shape = (max(len(population.stratum_names), 1), len(names) + 1, 3 if truths else 1, 2)
    truth = np.nan_to_num(require_column(population, "truth"), nan=2).astype(int) if truths else 0
    stratum = 0 if population.stratum is None else population.stratum
    place = stratum, population.group % shape[1], truth, require_column(population, "decision") * 1
    cells = np.asarray(np.ravel_multi_index(place, shape))
    available = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def counts_at(size: int) -> tuple[NDArray[np.intp], list[str]]:
        return plan_strata(available, size, truths or (0,), target, names)

    counts, notes = counts_at(size)
    if (counts > available).any():
        works, fails = 0, size
        while fails - works > 1:
            middle = (works + fails) // 2
            fits = (counts_at(middle)[0] <= available).all()
            works, fails = (middle, fails) if fits else (works, middle)
        # Because of rounding, a size can fit although a smaller one does not. So try a few more.
        beyond = range(works + 2, min(size, works + 30))
        works = max([works, *(k for k in beyond if (counts_at(k)[0] <= available).all())])
        raise QuotaError(_shortfall(counts, available, names, works), works)
    occupied = available.ravel() > 0
    return _read_only((np.cumsum(occupied) - 1)[cells], counts.ravel()[occupied], tuple(notes))


def _read_only(
    cells: NDArray[np.intp], counts: NDArray[np.intp], notes: tuple[str, ...] = ()
) -> Quota:
    cells.flags.writeable = counts.flags.writeable = False
    return Quota(cells, counts, notes)


def _shares(
    shares: Mapping[str, float] | None, population: Decisions
) -> NDArray[np.float64] | None:
    names, codes = population.group_names, population.with_group_labels({}).group_names
    if shares is None:
        return None
    if not hasattr(shares, "items"):
        raise InputError(f"Group shares map each of {list(names)} to its share; got {shares!r}.")
    given = {str(name): share for name, share in shares.items()}
    if given.keys() != set(names) and given.keys() == set(codes):
        names = codes
    if given.keys() != set(names):
        raise InputError(f"Give a share for each of the groups {list(names)}; got {list(given)}.")
    values = np.array([given[name] for name in names], dtype=float)
    if not (values > 0).all() or not abs(values.sum() - 1) < 0.011:
        raise InputError(f"Group shares must be above 0 and sum to 1; got {given}.")
    return values


def _shortfall(
    counts: NDArray[np.intp], available: NDArray[np.intp], names: tuple[str, ...], works: int
) -> str:
    short = np.where(counts > available, counts / np.maximum(available, 0.5), 0)
    _, group, truth, decision = cell = np.unravel_index(short.argmax(), short.shape)
    return (
        f"The quota needs {counts[cell]:,} {'' if decision else 'un'}favourable decisions of "
        f"{f'group {names[group]!r}' if group < len(names) else 'unknown group'}"
        f"{_TRUTHS[truth] if counts.shape[2] > 1 else ''}, and the population has "
        f"{available[cell]:,}. The largest size that would work is {works:,}."
    )
