"""Exact SBS as one transport problem.

Each row supplies 1 and demands K/n. Each cell has a drain, which only its own rows reach, at no
cost, and which takes the cell's size minus its quota. μ is what a row sends to other rows.
Masses are multiplied by n, so that they are whole numbers and the simplex never rounds a flow.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import ot
from scipy.sparse import coo_array

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats, Integers
from fairness_adversary_sbs.geometry import frame_of

_OPTIMAL = 1  # POT's result code. With any other it still returns a plan that looks valid.
_BLOCK_ARCS = 8192


@dataclass(frozen=True, eq=False)
class Plan:
    """An optimum over some of the arcs, with the dual potentials that prove it."""

    cost: float
    #: The mass that each source sends to targets.
    sent: Floats
    source_potentials: Floats
    target_potentials: Floats
    #: The dual objective, a lower bound on the true optimum if no arc has a negative reduced cost.
    dual_value: float


class Network:
    """Targets are the distinct points. Sources are distinct (cell, point) pairs, cell by cell.

    Cells without a quota have no sources. An arc is the number source · n_targets + target.
    """

    def __init__(self, points: Floats, quota: fa.Quota, *, squared: bool) -> None:
        self.squared = squared
        self._n = n = len(points)
        firsts, target_of_row = _distinct_rows(points)
        origin, unit = frame_of(points)
        framed = (points[firsts] - origin) / unit
        # POT's tolerances are absolute, so costs are brought to the order of 1.
        radius = float(np.linalg.norm(framed, axis=1).mean()) or 1.0
        self.targets: Floats = framed / radius
        #: Turns a plan's cost into the cost between probability measures, in the points' units.
        self.cost_unit = (unit * radius) ** (2 if squared else 1) / (n * quota.size)
        self.demands: Integers = np.bincount(target_of_row) * quota.size

        self._eligible = quota.counts[quota.cells] > 0
        pairs = (quota.cells.astype(np.int64) * len(firsts) + target_of_row)[self._eligible]
        pairs, self._source_of_row, copies = np.unique(
            pairs, return_inverse=True, return_counts=True
        )
        cells, self.target_of_source = np.divmod(pairs, len(firsts))
        used, self.cell_of_source = np.unique(cells, return_inverse=True)
        self.supplies: Integers = copies * n
        self._rates = quota.counts[used] / quota.sizes[used]
        self._drained = (quota.sizes[used] - quota.counts[used]).astype(np.int64) * n

    def costs(self, arcs: Integers) -> Floats:
        sources, targets = np.divmod(arcs, len(self.targets))
        homes, costs = self.target_of_source[sources], np.empty(len(arcs))
        for start in range(0, len(arcs), _BLOCK_ARCS):
            block = slice(start, start + _BLOCK_ARCS)
            steps = self.targets.take(homes[block], axis=0)
            steps -= self.targets.take(targets[block], axis=0)
            costs[block] = np.einsum("ad,ad->a", steps, steps)
        return costs if self.squared else np.sqrt(costs)

    def feasible_arcs(self) -> Integers:
        """Return the arcs of one plan: case-control, matched in order along the widest column."""
        supplied = np.cumsum(self.supplies)
        cell_ends = np.flatnonzero(np.diff(self.cell_of_source, append=-1))
        offsets = np.concatenate([[0], supplied[cell_ends[:-1]]])[self.cell_of_source]
        # Rounding the running sums keeps each cell's total exact.
        running = np.rint((supplied - offsets) * self._rates[self.cell_of_source])
        sent = np.where(supplied - offsets == self.supplies, running, np.diff(running, prepend=0))

        positions = self.targets[:, self.targets.var(axis=0).argmax()]
        sources = np.argsort(positions[self.target_of_source], kind="stable")
        targets = np.argsort(positions, kind="stable")
        given, taken = np.cumsum(sent[sources]), np.cumsum(self.demands[targets])
        marks = np.union1d(given[given > 0], taken)
        sources, targets = sources[given.searchsorted(marks)], targets[taken.searchsorted(marks)]
        return np.asarray(sources * len(self.targets) + targets)

    def solve(self, arcs: Integers, costs: Floats) -> Plan:
        """Find the best plan that uses only these arcs, by the network simplex."""
        n_sources, n_targets = len(self.supplies), len(self.targets)
        sources, targets = np.divmod(arcs, n_targets)
        draining = np.flatnonzero(self._drained[self.cell_of_source] > 0)
        open_cells, drains = np.unique(self.cell_of_source[draining], return_inverse=True)

        # POT multiplies and divides the demands by the total, which is exact for a power of two.
        # One more source, tied to the last sink, pads the total to that.
        total = int(self.supplies.sum())
        padding = (1 << total.bit_length()) - total
        supplies = np.concatenate([self.supplies, [padding]]).astype(np.float64)
        demands = np.concatenate([self.demands, self._drained[open_cells]]).astype(np.float64)
        demands[-1] += padding
        tails = np.concatenate([sources, draining, [n_sources]])
        heads = np.concatenate([targets, n_targets + drains, [len(demands) - 1]])
        prices = np.concatenate([costs, np.zeros(len(draining) + 1)])

        graph = coo_array((prices, (tails, heads)), shape=(len(supplies), len(demands)))
        flows, log = ot.emd(supplies, demands, graph, numItermax=2**62, log=True, center_dual=False)
        if log["result_code"] != _OPTIMAL:
            raise RuntimeError(f"The network simplex failed: {log['warning']}")

        u, v = log["u"] - log["u"][-1], log["v"] + log["u"][-1]
        real = (flows.col < n_targets) & (flows.row < n_sources)
        return Plan(
            cost=float(log["cost"]),
            sent=np.bincount(flows.row[real], flows.data[real], n_sources).astype(np.float64),
            source_potentials=u[:n_sources],
            target_potentials=v[:n_targets],
            dual_value=float((u * supplies).sum() + (v * demands).sum()),
        )

    def probabilities(self, plan: Plan) -> Floats:
        """Share what each source sends equally among its copies."""
        probabilities = np.zeros(self._n)
        probabilities[self._eligible] = (plan.sent / self.supplies)[self._source_of_row]
        return probabilities


def _distinct_rows(points: Floats) -> tuple[Integers, Integers]:
    """Return one row for each distinct point, and each row's point."""
    # Bytes sort much faster than records do. Adding 0.0 turns -0.0 into 0.0.
    keys = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}").ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, inverse
