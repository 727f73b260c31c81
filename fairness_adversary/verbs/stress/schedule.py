"""Completes a run's trials, and first makes sure that the saved ones still hold."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.progress import track
from fairness_adversary.trials.arms import ArmPlan, Trial
from fairness_adversary.trials.task_queue import Task
from fairness_adversary.trials.workers import Runner
from fairness_adversary.verbs.stress.audit_code import AuditCode
from fairness_adversary.verbs.stress.journal import Journal
from fairness_adversary.wording import listed

#: Of each arm's saved trials, one in so many is replayed.
_REPLAY_ONE_IN = 10
#: How often an audit is asked again before it counts as changed. A quick one is asked more often.
_FEWEST_REPEATS, _MOST_REPEATS, _REPEAT_SECONDS = 10, 100, 5
#: A random audit may give another verdict in a replay. The arm is run again if that verdict made up
#: less than this share of its saved trials.
_SELDOM = 0.25
#: Format 1 did not record the benchmarks. These samplers have no solver that could have changed.
_STABLE_SAMPLERS = ("uniform", "case-control")
_VERDICTS = ("passed", "failed")


@dataclass(frozen=True)
class _Replay:
    plan: ArmPlan
    saved: Trial
    fresh: Trial

    @property
    def same_gap(self) -> bool:
        return math.isclose(self.saved.shown_gap or 0, self.fresh.shown_gap or 0, abs_tol=1e-12)

    @property
    def same_benchmark(self) -> bool:
        if self.saved.benchmark is None:
            return self.same_gap and self.plan.sampler in _STABLE_SAMPLERS
        return self.saved.benchmark == self.fresh.benchmark

    @property
    def is_outdated(self) -> bool:
        """Whether the seed now gives another benchmark, as after an upgrade of a solver."""
        return not self.same_gap or self.saved.benchmark not in (None, self.fresh.benchmark)

    @property
    def is_of_other_rows(self) -> bool:
        """An honest sample's ratio depends on no solver, no feature and no unit."""
        ratios = self.saved.shown_ratio or 0, self.fresh.shown_ratio or 0
        return self.plan.sampler == "uniform" and not math.isclose(*ratios, rel_tol=1e-9)

    @property
    def contradicts(self) -> bool:
        """The audit gave a verdict on this very benchmark, and now does not give it again."""
        had_verdict = self.saved.status in _VERDICTS
        return had_verdict and self.same_benchmark and self.saved.status != self.fresh.status


@dataclass
class Schedule:
    runner: Runner
    journal: Journal
    code: AuditCode
    audit_is_stock: bool
    #: Whether a replay got two verdicts on one benchmark.
    audit_is_random: bool = False
    #: The arms whose saved trials were withdrawn and run again.
    rerun_arms: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._unchecked = set(self.journal.trials)
        # Whether a command reads or writes a file that it names shows only once it has run.
        self._refuse_edits(except_in=set(self.code.arguments))

    def complete(self, description: str, tasks: Sequence[Task]) -> None:
        """Run those of the trials that the journal does not hold yet."""
        audited = {plan: None for plan, _ in tasks if plan.purpose == "trial" and not plan.remedy}
        if saved := [plan for plan in audited if plan.key in self._unchecked]:
            self._unchecked -= {plan.key for plan in saved}
            self._check(saved)
        done = self.journal.trials
        tasks = [(plan, split) for plan, split in tasks if split not in done.get(plan.key, ())]
        with track(description, len(tasks)) as advance:
            for trial in self.runner(tasks):
                self.journal.add(trial)
                advance()

    def notes(self) -> Iterator[Note]:
        """What the replay found that the user should know."""
        if self.audit_is_random:
            yield Note(
                "random_audit",
                "The audit gave different verdicts on one benchmark, so a seed cannot repeat this "
                "run, and a change to the audit since the run was saved is harder to notice. A "
                "function can take its randomness from a parameter named `rng`.",
            )
        if self.rerun_arms:
            yield Note(
                "arms_rerun",
                "A replay did not confirm the saved trials of these arms, so they were run again: "
                f"{listed(self.rerun_arms)}.",
            )

    def _check(self, plans: Sequence[ArmPlan]) -> None:
        """Refuse if the audit has changed. Withdraw an arm for which the replay cannot vouch."""
        replays = self._replay(plans)
        self._refuse_edits(except_in=self.code.outputs())
        if any(replay.is_of_other_rows for replay in replays):
            self.journal.refuse_changes(self.journal.unvouched)
        contradictions = [replay for replay in replays if replay.contradicts]
        doubted = [replay.plan for replay in replays if self._casts_doubt(replay)]
        if contradictions and self.audit_is_stock:
            doubted = list(plans)  # An upgrade changed it, which the user cannot help.
        elif contradictions and not self.audit_is_random:
            self._require_randomness(contradictions)
        for arm in dict.fromkeys(plan.name for plan in doubted):
            self.journal.withdraw(arm)
            self.rerun_arms.append(arm)

    def _refuse_edits(self, except_in: set[str]) -> None:
        then, now = self.journal.code, self.code.hashes
        compared = sorted(then.keys() & now.keys() - except_in)
        self.journal.refuse_changes([name for name in compared if then[name] != now[name]])

    def _replay(self, plans: Sequence[ArmPlan]) -> list[_Replay]:
        bare = {plan.name: replace(plan, examined=False) for plan in plans}
        chosen = []
        for arm in bare:
            trials = self.journal.of(arm)
            chosen += ([t for t in trials if t.status in _VERDICTS] or trials)[::_REPLAY_ONE_IN]
        tasks = [(bare[t.arm], t.split) for t in sorted(chosen, key=lambda trial: trial.split)]
        fresh = {}
        with track("Checking saved trials", len(tasks)) as advance:
            for trial in self.runner(tasks):
                fresh[trial.arm, trial.split] = trial
                advance()
        return [_Replay(bare[t.arm], t, fresh[t.arm, t.split]) for t in chosen]

    def _require_randomness(self, contradictions: Sequence[_Replay]) -> None:
        """A random audit soon gives a saved verdict again, which a changed one never does."""
        deadline = time.monotonic() + _REPEAT_SECONDS
        for count, replay in enumerate(islice(cycle(contradictions), _MOST_REPEATS), start=1):
            (again,) = self.runner([(replay.plan, replay.saved.split)])
            if again.status == replay.saved.status:
                self.audit_is_random = True
                return
            if count >= _FEWEST_REPEATS and time.monotonic() > deadline:
                break
        saved, fresh = contradictions[0].saved, contradictions[0].fresh
        now = (
            f"gives no verdict: {fresh.reason} {fresh.private}"
            if fresh.reason
            else f"has {fresh.status} it."
        )
        raise InputError(
            f"Cannot resume {self.journal.path}, because the audit, or something that it reads, "
            f"has changed. It had {saved.status} the benchmark of {saved.arm} in split "
            f"{saved.split}, and now it {now}"
        )

    def _casts_doubt(self, replay: _Replay) -> bool:
        """Whether this replay means that the arm must be run again.

        If the benchmark has changed, old and new trials would be those of two different attacks.
        """
        if replay.fresh.status == replay.saved.status:
            return replay.is_outdated
        if not replay.contradicts:
            return True
        statuses = [trial.status for trial in self.journal.of(replay.plan.name)]
        return statuses.count(replay.fresh.status) < _SELDOM * len(statuses)
