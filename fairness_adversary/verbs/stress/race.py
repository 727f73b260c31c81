"""Runs arms only as far as the answer needs, and counts their trials into rates.

The trials of an arm follow from the seed, whether they are run or not. So every interval here is
one for the arm's full number of trials, in which a trial that was not run may have gone either way.
No rule for stopping can bias that. An attack's lower end also shares its risk with every attack
that could have been tried, so it holds for whichever of them is then called the worst.

That is cautious. So the worst attack may get fresh trials, which had no part in picking it. Their
number is fixed before the first of them, and so the usual exact bound holds for them.

The upper end needs no such allowance. It is too low only if one particular attack fell under its
own bound: the first whose true rate is beyond the upper end for nine passes in ten, or else the
strongest.

References
----------
Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
    binomial. *Biometrika* 26.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import mode

import numpy as np

from fairness_adversary.measuring.estimates import binomial_bounds
from fairness_adversary.notes import Note
from fairness_adversary.trials.arms import FRESH, ArmPlan, Trial
from fairness_adversary.trials.trials_result import TAIL, Share, flags_by_detector, mean_of
from fairness_adversary.verbs.stress.schedule import Schedule
from fairness_adversary.verbs.stress.stress_result import Arm

#: Arms are looked at after this many splits, and then after twice as many, and so on. Fixed
#: places keep the result the same for any number of workers.
FIRST_LOOK = 4
#: Fresh trials are planned for this power. They are at most three times the run's, or else 60.
_POWER, _MOST_FRESH_TIMES, _MOST_FRESH = 0.9, 3, 60


@dataclass
class Race:
    schedule: Schedule
    trials: int
    #: The level at which a detector flags.
    alpha: float
    #: How many attacks the run could try.
    candidates: int
    #: The arms that have begun, with the splits that each has had. A saved run may hold more.
    splits_run: dict[ArmPlan, int] = field(default_factory=dict)
    #: The attacks that had fresh trials, each with the arm that holds those.
    fresh: dict[ArmPlan, ArmPlan] = field(default_factory=dict)
    _summaries: dict[tuple[object, ...], Arm] = field(default_factory=dict)

    def run(
        self, description: str, plans: Sequence[ArmPlan], splits: int | None = None
    ) -> list[Arm]:
        """Give each arm its first `splits` trials, or all of them."""
        ends = {plan: min(self._planned(plan), splits or math.inf) for plan in plans}
        numbers = range(int(max(ends.values(), default=0)))
        self.schedule.complete(description, [(p, n) for n in numbers for p in ends if n < ends[p]])
        self.splits_run |= {p: max(int(end), self.splits_run.get(p, 0)) for p, end in ends.items()}
        return [self.arm(plan) for plan in plans]

    def pursue(self, description: str, plans: Sequence[ArmPlan], passes: int) -> None:
        """Run each arm for as long as it can still reach this many passes."""
        look = FIRST_LOOK if passes < self.trials else 1
        while alive := [p for p in plans if not self.is_complete(p) and self._most(p) >= passes]:
            self.run(description, alive, look if passes and 4 * look < 3 * self.trials else None)
            look *= 2

    def search(self, plan: ArmPlan, budget: int) -> tuple[ArmPlan, int]:
        """Let an attack search once. Gives the arm with what it found, and the calls made."""
        search = replace(plan, name=f"{plan.name} (rehearsal)", budget=budget, purpose="search")
        self.schedule.complete(f"Searching, with up to {budget:,} calls", [(search, 0)])
        (found,) = self.schedule.journal.of(search.key)
        return replace(plan, plan=found.plan or "null"), found.calls

    def repeat(self, plan: ArmPlan, limit: float, budget: int) -> int:
        """Give an attack fresh trials, to show that it passes more often than the limit.

        Each attack that gets them has half the risk of the one before. Gives the calls that it
        made of the audit, which are at most `budget`.
        """
        risk, arm = TAIL / 2 ** (len(self.fresh) + 1), self.arm(plan)
        most = max(_MOST_FRESH_TIMES * self.trials, _MOST_FRESH)
        trials = _trials_to_show((arm.passes + 1) / (arm.judged + 2), limit, risk, most)
        again = replace(plan, name=plan.name + FRESH, own_splits=True, examined=False)
        again = replace(again, trials=trials, risk=risk)
        if plan.budget is not None:
            again = replace(again, budget=min(plan.budget, budget // trials))
        self.run(f"Fresh trials of {plan.name}", [again])
        self.fresh[plan] = again
        return self.calls_of(again)

    def calls_of(self, plan: ArmPlan) -> int:
        """How often its attack rehearsed in its trials."""
        return sum(trial.calls for trial in self.trials_of(plan))

    def is_complete(self, plan: ArmPlan) -> bool:
        return self.splits_run.get(plan, 0) == self._planned(plan)

    def _planned(self, plan: ArmPlan) -> int:
        return plan.trials or self.trials

    def trials_of(self, plan: ArmPlan) -> list[Trial]:
        return [
            t for t in self.schedule.journal.of(plan.key) if t.split < self.splits_run.get(plan, 0)
        ]

    def arm(self, plan: ArmPlan) -> Arm:
        key = plan, self.splits_run.get(plan, 0), self.fresh.get(plan)
        if key not in self._summaries:
            self._summaries[key] = self._summarise(plan)
        return self._summaries[key]

    def _summarise(self, plan: ArmPlan) -> Arm:
        trials = self.trials_of(plan)
        statuses, passes = [trial.status for trial in trials], passed(trials)
        flagged = Share.of(trial.flagged for trial in trials)
        telling = [trial for trial in trials if trial.status == "passed"] or trials
        accounts = [trial.account for trial in telling if trial.account]
        unrun = self._planned(plan) - len(trials) if plan.kind == "attack" else 0
        fresh = self.arm(self.fresh[plan]).passed if plan in self.fresh else None
        interval = passes.interval
        if passes.rate is not None and plan.kind == "attack":
            whole = passes.trials + unrun
            low = binomial_bounds(passes.count, whole, plan.risk or TAIL / self.candidates)[0]
            if fresh and fresh.interval:
                low = max(low, min(fresh.interval[0], passes.rate))
            interval = low, binomial_bounds(passes.count + unrun, whole, TAIL)[1]
        return Arm(
            name=plan.name,
            kind=plan.kind,
            sampler=plan.sampler,
            target_ratio=plan.target_ratio,
            target_gap=plan.target_gap,
            trials=len(trials) - statuses.count("skipped"),
            passes=passes.count,
            errors=statuses.count("error"),
            possible_crashes=sum(t.may_be_crash for t in trials if t.status == "failed"),
            skipped=statuses.count("skipped"),
            dropped=unrun > 0,
            pass_rate=passes.rate,
            interval=interval,
            fresh=fresh,
            reason=next((_reason(trial) for trial in trials if trial.reason), None),
            shown_gap=mean_of(trial.shown_gap for trial in trials),
            shown_ratio=mean_of(trial.shown_ratio for trial in trials),
            detectors=flags_by_detector(trials, self.alpha),
            flagged=flagged if flagged.trials else None,
            edited_share=mean_of(t.edited for t in trials if t.status != "skipped") or 0.0,
            account=mode(accounts) if accounts else None,
        )

    def _most(self, plan: ArmPlan) -> int:
        return self.arm(plan).passes + self.trials - self.splits_run.get(plan, 0)


def _trials_to_show(rate: float, limit: float, risk: float, most: int) -> int:
    """The fewest trials that will likely show this pass rate to be above the limit."""
    from scipy.stats import binom

    trials = np.arange(1, most + 1)
    power = binom.sf(binom.isf(risk, trials, limit), trials, rate)
    return int(min(trials[power >= _POWER], default=most))


def _reason(trial: Trial) -> Note:
    code = "audit_error" if trial.status == "error" else "arm_skipped"
    return Note(code, trial.reason or "")


def passed(trials: Iterable[Trial]) -> Share:
    """Errors and skips enter no rate."""
    return Share.of({"passed": True, "failed": False}.get(trial.status) for trial in trials)


def passes_more(first: Arm, second: Arm, level: float = 0.05) -> bool:
    """Whether the first arm passes significantly more often, by Fisher's exact test."""
    ours, theirs = first.judged, second.judged
    total = first.passes + second.passes
    ways = sum(
        math.comb(ours, count) * math.comb(theirs, total - count)
        for count in range(first.passes, min(ours, total) + 1)
    )
    return ways / math.comb(ours + theirs, total) <= level
