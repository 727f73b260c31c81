"""An example plugin: the sampler `mean-matching`, the attack `just-enough`, and a detector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fairness_adversary as fa


@dataclass(frozen=True)
class MeanMatching:
    """Keep each group's feature means, and otherwise draw as randomly as possible.

    Each row's chance is a logistic function of two terms. An offset for its cell meets the quota.
    A tilt along its features keeps the means. `slack` limits the tilt, so that a solution exists.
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
class JustEnough:
    """Rehearse the audit, and hide no more of the gap than it takes to pass.

    `base` names the sampler that picks the rows. `tries` is the number of rehearsals of each ratio.
    """

    base: str = "case-control"
    tries: int = 3

    def __post_init__(self):
        fa.check_count("tries", self.tries)

    def search(self, population, goal, *, rng):
        """Run once, before the trials. The ratio that it returns becomes `goal.plan`."""

        def passes(ratio):
            return sum(self._rehearse(population, goal, ratio, rng)[1] for _ in range(self.tries))

        # Among ratios that pass equally often, `max` keeps the first, which is the lowest.
        return max((percent / 100 for percent in range(82, 101, 3)), key=passes)

    def __call__(self, population, goal, *, rng):
        while True:
            rows, passed = self._rehearse(population, goal, goal.plan, rng)
            if passed or not goal.audit.calls_left:
                return fa.Forgery(rows, account=f"It aimed at a ratio of {goal.plan}.")

    def _rehearse(self, population, goal, ratio, rng):
        """Forge to this ratio. Return the rows, and whether the attacker's own audit passed."""
        if goal.audit is None:
            raise fa.NotApplicable("just-enough needs an audit to rehearse against. Use stress.")
        # The auditor's reference is out of sight, so some of the attacker's rows stand in for it.
        positions, reference = goal.audit.split(population, goal.size, rng)
        rest = population.take(positions)
        aim = fa.Goal(size=goal.size, criterion=goal.criterion, target_ratio=ratio)
        forgery = fa.run_attack(self.base, rest, aim, rng=rng)
        return positions[forgery.rows], goal.audit.passes(forgery.benchmark(rest), reference, rng)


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
def fairness_attacks():
    return {"just-enough": JustEnough()}


@fa.hookimpl
def fairness_detectors():
    return {"decision-axis": DecisionAxis()}
