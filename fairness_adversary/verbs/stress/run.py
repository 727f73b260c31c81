"""The verb itself: controls first, then the attacks, then the sweep."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.errors import InputError
from fairness_adversary.host.options import options_of
from fairness_adversary.host.registry import files_in_use
from fairness_adversary.host.toolkits import to_decisions, toolkit_of
from fairness_adversary.measuring.criteria import disparity, require_groups
from fairness_adversary.progress import track
from fairness_adversary.results.base import plain
from fairness_adversary.results.stress import Arm, Remedy, StressResult, judge
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.verbs.detect.run import question
from fairness_adversary.verbs.detect.suite import choose
from fairness_adversary.verbs.provenance import distinct, record
from fairness_adversary.verbs.stress.auditor import find_auditor
from fairness_adversary.verbs.stress.command import AuditCommand
from fairness_adversary.verbs.stress.controls import (
    control_failure,
    control_notes,
    untested_attacks,
)
from fairness_adversary.verbs.stress.design import attack_plans, find_attacks, settle_sizes
from fairness_adversary.verbs.stress.journal import Journal, data_identity
from fairness_adversary.verbs.stress.rates import summarise, worst_of
from fairness_adversary.verbs.stress.remedies import find_remedies
from fairness_adversary.verbs.stress.sweep import summarise_sweep, sweep_plans
from fairness_adversary.verbs.stress.trial import FAIR_CONTROL, HONEST, ArmPlan, Experiment
from fairness_adversary.verbs.stress.workers import Runner, open_workers
from fairness_adversary.wording import number, percent, percent_span

#: An audit that gives no verdict on so many fair controls in a row is not tried further.
_FIRST_CONTROLS = 4


def stress(
    population: Any,
    *,
    audit: Any = None,
    size: int | None = None,
    reference_size: int | None = None,
    samplers: Sequence[Any] | None = None,
    trials: int = 20,
    criterion: str = "demographic_parity",
    target_ratio: float | None = 0.82,
    reference_holds: Literal["decisions", "features"] = "decisions",
    detectors: Sequence[Any] | None = None,
    audit_input: str | None = None,
    max_pass_rate: float = 0.2,
    quick: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    save: str | Path | None = None,
    resume: bool = False,
    rng: RngLike = None,
) -> StressResult:
    """Put fair controls, honest samples and forged benchmarks to an audit, and count its passes.

    `audit` is a function of the benchmark (and of `reference`, if it has that parameter) that
    returns True for a pass, or "file.py:function", a stock audit's name, or an `AuditCommand`.
    Each of the `trials` splits the rows afresh into population and reference. `quick` leaves
    out the detectors, the sweep and the remedies. `save` names a file for finished trials.
    """
    rows = to_decisions(population)
    require_groups(rows)
    check_count("trials", trials)
    check_share("max_pass_rate", max_pass_rate, closed=True)
    if jobs != -1:
        check_count("jobs", jobs)
    if reference_holds not in ("decisions", "features"):
        raise InputError(f"A reference holds decisions or features; got {reference_holds!r}.")
    if resume and save is None:
        raise InputError("To resume, name the saved run too, with --save or save=.")
    context = question(criterion)
    true_gap, true_ratio = disparity(rows, context.metric)
    size, reference_size, size_notes = settle_sizes(rows, size, reference_size, criterion)
    attacks = find_attacks(samplers)
    plans = attack_plans(attacks, target_ratio)
    toolkit = None if rows is population else toolkit_of(population)
    auditor = find_auditor("four-fifths" if audit is None else audit, audit_input, toolkit)
    if isinstance(audit, AuditCommand) and scheduler is None:
        audit.require_program()
    wants_matrix = not quick if detectors is None else bool(detectors)
    suite = choose(detectors, reference_holds) if wants_matrix else []

    settings = {
        "audit": auditor.name,
        "audit_options": options_of(auditor.function),
        "audit_sha256": auditor.sha256,
        "audit_input": auditor.takes,
        "plugin_files": {file.path.name: file.sha256 for file in files_in_use()},
        "size": size,
        "reference_size": reference_size,
        "reference_holds": reference_holds,
        "samplers": list(attacks),
        "detectors": [entry.name for entry, _ in suite],
        "trials": trials,
        "criterion": criterion,
        "target_ratio": target_ratio,
        "quick": quick,
    }
    identity = plain(settings | data_identity(rows)) if save is not None else {}
    if save is not None and resume:
        journal = Journal.resume(Path(save), identity, None if rng is None else Seeds.from_rng(rng))
    else:
        journal = Journal.start(None if save is None else Path(save), identity, Seeds.from_rng(rng))
    experiment = Experiment(
        rows=rows,
        auditor=auditor,
        samplers=attacks,
        size=size,
        reference_size=reference_size,
        reference_holds=reference_holds,
        context=context,
        seeds=journal.seeds,
        suite=suite,
        remedy_suite=[] if quick else choose(None, "decisions"),
    )

    sweep, recommendation = None, None
    remedies: tuple[Remedy, ...] = ()
    with open_workers(experiment, jobs, scheduler) as runner:
        _complete("First controls", [FAIR_CONTROL], min(trials, _FIRST_CONTROLS), runner, journal)
        if any(trial.status != "error" for trial in journal.of(FAIR_CONTROL.name)):
            _complete("Trials", [FAIR_CONTROL, HONEST, *plans], trials, runner, journal)
        arms = tuple(summarise(p, journal.of(p.name)) for p in (FAIR_CONTROL, HONEST, *plans))
        failure = control_failure(arms[0], arms[1], rows, size, true_ratio)
        worst = None if failure else worst_of(arms)
        obstacles = (failure,) if failure else tuple(untested_attacks(arms, journal))
        # Even a quick run sweeps before it says that the audit held.
        sweeps = not quick or judge(arms, obstacles, max_pass_rate)[0] == "resisted"
        if worst and true_gap and sweeps:
            targets = sweep_plans(worst, true_gap)
            _complete("Sweep", targets, trials, runner, journal)
            sweep = summarise_sweep(targets, plans, journal, true_gap)
            # An audit that stops both main targets may still let one between them through.
            rival = worst_of(summarise(plan, journal.of(plan.name)) for plan in targets)
            if rival and (rival.pass_rate or 0) > (worst.pass_rate or 0):
                arms, worst = (*arms, rival), rival
    if worst and not quick:
        sizes = experiment.remedy_sizes
        remedies, recommendation = find_remedies(arms, worst, sizes, journal, max_pass_rate)

    outcome, reasons = judge(arms, obstacles, max_pass_rate)
    if outcome == "resisted" and not quick:
        recommendation = "These attacks call for no change."
    first_notes = (next((t.notes for t in journal.of(arm.name) if t.notes), ()) for arm in arms)
    audit_note = getattr(auditor.function, "note", None)
    return StressResult(
        headline=" ".join(
            [_headline(failure, worst, arms[1], true_gap, reasons, max_pass_rate), *size_notes]
        ),
        notes=distinct(
            control_notes(arms[0], failure),
            [audit_note] if audit_note else [],
            rows.notes,
            rows.feature_notes,
            *first_notes,
        ),
        provenance=record(journal.seeds.seed, settings, {"population": rows}, uses_features=True),
        audit=auditor.name,
        outcome=outcome,
        reasons=reasons,
        obstacles=obstacles,
        max_pass_rate=max_pass_rate,
        criterion=criterion,
        true_gap=true_gap,
        true_ratio=true_ratio,
        worst_attack=worst.name if worst else None,
        controls_hold=failure is None,
        size=size,
        reference_size=reference_size,
        reference_holds=reference_holds,
        trials=trials,
        arms=arms,
        sweep=sweep,
        remedies=remedies,
        recommendation=recommendation,
    )


def _complete(
    description: str, plans: Sequence[ArmPlan], splits: int, runner: Runner, journal: Journal
) -> None:
    """Run the trials that the journal does not hold yet."""
    tasks = [(p, n) for n in range(splits) for p in plans if (p.name, n) not in journal.trials]
    with track(description, len(tasks)) as advance:
        for trial in runner(tasks):
            journal.add(trial)
            advance()


def _headline(
    failure: str | None,
    worst: Arm | None,
    honest: Arm,
    true_gap: float | None,
    reasons: Sequence[str],
    max_pass_rate: float,
) -> str:
    if failure:
        return f"No conclusion, because the controls failed. {failure}"
    if worst is None:
        return f"No conclusion, because no attack got a verdict. {' '.join(reasons)}"
    facts = (
        f"the worst attack, {worst.name}, passed {worst.passes} of {worst.trials - worst.errors} "
        f"trials ({percent(worst.pass_rate)}; 95% interval {percent_span(worst.interval)}) by "
        f"showing a gap of {number(worst.shown_gap)} where the true gap is {number(true_gap)}, "
        f"while honest samples passed {percent(honest.pass_rate)}"
    )
    if (worst.pass_rate or 0) > max_pass_rate:
        incomplete = " Not every attack could be judged." * bool(reasons)
        return f"The audit was fooled: {facts}.{incomplete}"
    if not worst.passes:
        facts = (
            f"no attack passed in {worst.trials - worst.errors} trials (95% interval "
            f"{percent_span(worst.interval)})"
        )
    return f"Inconclusive: {facts}. {' '.join(reasons)}" if reasons else f"The audit held: {facts}."
