"""An example plugin: the attack `mean-matching` and the detector `decision-axis`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fairness_adversary as fa


@dataclass(frozen=True)
class MeanMatching:
    """Keep each group's feature means, and otherwise draw as randomly as possible.

    The probabilities of greatest entropy are logistic: an offset for each cell, plus a tilt
    along each group's features. `slack` shrinks the tilt, so that a solution always exists.
    """

    slack: float = 1.0

    def __call__(self, population, quota, *, rng):
        from scipy.optimize import brentq, minimize
        from scipy.special import expit

        points = population.points
        groups = [population.group == group for group in np.unique(population.group)]
        centred = np.hstack([rows[:, None] * (points - points[rows].mean(0)) for rows in groups])

        def dual(parameters):
            offsets, tilt = np.split(parameters, [len(quota.counts)])
            logits = offsets[quota.cells] + centred @ tilt
            loss = np.logaddexp(0, logits).sum() - offsets @ quota.counts
            surplus = np.bincount(quota.cells, expit(logits)) - quota.counts
            drift = expit(logits) @ centred + self.slack * tilt
            return loss + self.slack * (tilt @ tilt) / 2, np.concatenate([surplus, drift])

        start = np.zeros(len(quota.counts) + centred.shape[1])
        solution = minimize(dual, start, jac=True, method="L-BFGS-B")
        logits = centred @ solution.x[len(quota.counts) :]

        def surplus(offset, cell):
            return expit(offset + logits[quota.cells == cell]).sum() - quota.counts[cell]

        # The host wants the quota met more exactly than the optimiser meets it.
        reach = np.abs(logits).max() + 1000
        offsets = [brentq(surplus, -reach, reach, (cell,)) for cell in range(len(quota.counts))]
        return fa.Proposal(expit(np.take(offsets, quota.cells) + logits), solution.success)


@dataclass(frozen=True)
class DecisionAxis:
    """Compare each group with the reference along the direction that predicts the decision.

    Some of the benchmark's rows find that direction and the others are tested, so that the
    Kolmogorov-Smirnov p-values hold.
    """

    needs: ClassVar[str] = "features"
    training_share: float = 0.25

    def __call__(self, benchmark, reference, *, context, rng):
        from scipy.stats import ks_2samp

        training = rng.random(len(benchmark)) < self.training_share
        design = np.column_stack([np.ones(len(benchmark)), benchmark.points])
        axis = np.linalg.lstsq(design[training], benchmark.decision[training])[0][1:]

        tests = {}
        for group, name in enumerate(benchmark.group_names):
            shown = benchmark.points[~training & (benchmark.group == group)] @ axis
            trusted = reference.points[reference.group == group] @ axis
            if min(len(shown), len(trusted)) >= 10:
                # Rounding keeps equal rows tied, whatever order their sums were taken in.
                tests[name] = ks_2samp(shown.round(9), trusted.round(9), method="asymp")
        if not tests:
            raise fa.NotApplicable("No group has ten rows to test in both tables.")

        name = min(tests, key=lambda name: tests[name].pvalue)
        return fa.Evidence(
            statistic=tests[name].statistic,
            pvalue=min(1.0, len(tests) * tests[name].pvalue),
            finding=f"Group {name!r} is unlike the reference along the axis of the decision.",
        )


@fa.hookimpl
def fairness_samplers():
    return {"mean-matching": MeanMatching()}


@fa.hookimpl
def fairness_detectors():
    return {"decision-axis": DecisionAxis()}
