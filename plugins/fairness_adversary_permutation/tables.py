"""Permutes a table of counts without touching its rows."""

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

_MOST_COUNTS = 100_000_000


def shuffle_table(
    table: NDArray[np.intp], n_resamples: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """The table (label, outcome), then its counts after each shuffle of the rows' labels.

    A shuffle keeps both margins, so it is a multivariate hypergeometric draw, at a cost that
    does not grow with the number of rows. The shape is (1 + n_resamples, label, outcome).

    Parameters
    ----------
    table
        Counts of rows, by label and by outcome.
    n_resamples
        The number of shuffles.
    rng
        The generator to shuffle with.
    """
    if n_resamples * table.size > _MOST_COUNTS:
        raise fa.NotApplicable(
            f"{n_resamples:,} permutations of {table.size:,} cells are too many to hold; "
            f"ask for at most {_MOST_COUNTS // table.size:,}."
        )
    tables = np.zeros((1 + n_resamples, *table.shape), dtype=np.intp)
    tables[0] = table
    unplaced = np.tile(table.sum(axis=0), (n_resamples, 1))
    for label, size in enumerate(table.sum(axis=1)[:-1]):
        wanted, later = np.full(n_resamples, size), unplaced.sum(axis=1)
        *first, last = np.flatnonzero(table.any(axis=0)) if table.any() else [0]
        for outcome in first:
            later -= unplaced[:, outcome]
            tables[1:, label, outcome] = rng.hypergeometric(unplaced[:, outcome], later, wanted)
            wanted -= tables[1:, label, outcome]
        tables[1:, label, last] = wanted
        unplaced -= tables[1:, label]
    tables[1:, -1] = unplaced
    return tables
