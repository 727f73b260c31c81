"""Puts one benchmark to the detectors, and to each remedy that an auditor could add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.forging.attacks import Forged, carry_out
from fairness_adversary.forging.population import without_small_groups
from fairness_adversary.forging.records import Goal
from fairness_adversary.host.records import Context
from fairness_adversary.host.registry import resolve
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.detect.examine import Examination, examine
from fairness_adversary.verbs.detect.suite import Suite, choose
from fairness_adversary.verbs.detect.verdict import Tolerances
from fairness_adversary.verbs.stress.records import ArmPlan, Trial
from fairness_adversary.verbs.stress.splits import Split, first_rows
from fairness_adversary.verbs.verify.rehearsal import rehearsal

REMEDIES = ("features", "trusted_decisions", "draw_and_verify")
#: The keys of `Trial.verdicts`, beside the numbers of trusted rows.
FEATURES, VERIFY, EDITED_ROSTER = "features", "verify", "edited roster"
#: The check on features. It leaves out `surrogate-boosted`, which would take most of a run's time.
FEATURE_DETECTORS = ("coverage", "group-shares", "surrogate")
_LIMITS = Tolerances()
_MOST_CHECKED = 5_000


@dataclass(frozen=True)
class Defences:
    context: Context
    #: The detectors to report on; empty for none.
    suite: Suite
    remedies: Sequence[str]
    reference_size: int

    @property
    def trusted_sizes(self) -> list[int]:
        return sorted({max(self.reference_size // divisor, 1) for divisor in (4, 2, 1)})

    def put_to(
        self,
        trial: Trial,
        arm: ArmPlan,
        forged: Forged,
        split: Split,
        seen: Decisions,
        seeds: Seeds,
    ) -> Trial:
        verdicts: dict[str, str | None] = {}
        if self.suite:
            found = self._look(forged.benchmark, seen, self.suite, seeds, verdict_only=False)
            pvalues = {d.name: d.pvalue for d in found.findings.detections if d.pvalue is not None}
            flagged = found.verdict == "unrepresentative" if pvalues else None
            trial = replace(trial, pvalues=pvalues, flagged=flagged)
            if seen is split.reference and self.suite == choose(None, "decisions"):
                verdicts[str(self.reference_size)] = found.verdict
        asked = self.remedies if trial.status == "passed" else ()
        if not asked:
            verdicts.clear()
        if "features" in asked:
            verdicts[FEATURES] = self._by_features(forged.benchmark, split.reference, trial, seeds)
        for size in self.trusted_sizes if "trusted_decisions" in asked else ():
            if str(size) not in verdicts:
                verdicts[str(size)] = self._cleared(
                    forged.benchmark, first_rows(split.reference, size), seeds
                )
        if "draw_and_verify" in asked:
            # An attacker passes its benchmark off as the roster; an honest party gives a true one.
            roster = forged if arm.kind == "attack" else split.population
            verdicts[VERIFY], checked = self._verified(split.population, roster, seeds)
            trial = replace(trial, checked_rows=checked)
        if "draw_and_verify" in self.remedies and arm.kind == "honest":
            verdicts[EDITED_ROSTER] = self._verified(split.population, None, seeds)[0]
        return replace(trial, verdicts={key: said for key, said in verdicts.items() if said})

    def _look(
        self,
        benchmark: Decisions,
        reference: Decisions,
        suite: Suite,
        seeds: Seeds,
        limits: Tolerances = _LIMITS,
        *,
        verdict_only: bool = True,
    ) -> Examination:
        ours, theirs = map(without_small_groups, (benchmark, reference))
        return examine(ours, theirs, suite, self.context, limits, seeds, verdict_only=verdict_only)

    def _cleared(self, benchmark: Decisions, trusted: Decisions, seeds: Seeds) -> str:
        """Only "consistent" counts, so the detectors need not run where the bounds rule it out."""
        if self._look(benchmark, trusted, [], seeds).reason != "nothing_tested":
            return "inconclusive"
        return self._look(benchmark, trusted, choose(None, "decisions"), seeds).verdict

    def _by_features(
        self, benchmark: Decisions, trusted: Decisions, trial: Trial, seeds: Seeds
    ) -> str:
        """The detectors share alpha equally. One that has run on these rows need not run again."""
        level = _LIMITS.alpha / len(FEATURE_DETECTORS)
        if any(trial.pvalues.get(name, 1) <= level for name in FEATURE_DETECTORS):
            return "unrepresentative"
        if not (rest := [name for name in FEATURE_DETECTORS if name not in trial.pvalues]):
            return "inconclusive"
        limits, seen = replace(_LIMITS, alpha=level * len(rest)), trusted.without_decisions()
        return self._look(benchmark, seen, choose(rest, "features"), seeds, limits).verdict

    def _verified(
        self, population: Decisions, roster: Forged | Decisions | None, seeds: Seeds
    ) -> tuple[str | None, int | None]:
        """The verdict of draw-and-verify, and the number of records that it checked.

        If no forgery is given, it meets its strongest opponent: a whole roster, edited to just
        clear the bar.
        """
        criterion, rows = self.context.criterion, None
        try:
            if roster is None:
                goal = Goal(size=len(population), criterion=criterion, target_ratio=0.82)
                roster = carry_out(resolve("attack", "flip-decisions"), population, goal, seeds)
            if isinstance(roster, Forged):
                rows = roster.forgery.decided_rows
                roster = roster.benchmark
            audit = rehearsal(population, roster, rows, criterion=criterion, recorded_only=True)
        except InputError:
            return None, None
        verdict, checked, _ = audit.play(seeds.stream("verify"), most_rows=_MOST_CHECKED)
        return verdict, checked
