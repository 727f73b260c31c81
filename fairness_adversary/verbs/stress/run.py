"""The verb itself: checks its arguments, and assembles the result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.errors import InputError
from fairness_adversary.folders import anchored, keeping_working_folder
from fairness_adversary.host.options import options_of
from fairness_adversary.host.registry import files_in_use
from fairness_adversary.host.toolkits import to_decisions, toolkit_of
from fairness_adversary.measuring.criteria import disparity, require_groups
from fairness_adversary.reports import worded
from fairness_adversary.results.base import plain
from fairness_adversary.results.stress import StressResult
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.tables import suffix_like
from fairness_adversary.traits import traits_of
from fairness_adversary.verbs.detect.run import question
from fairness_adversary.verbs.detect.suite import choose
from fairness_adversary.verbs.provenance import described, record
from fairness_adversary.verbs.stress.audit_code import AuditCode
from fairness_adversary.verbs.stress.auditor import find_auditor
from fairness_adversary.verbs.stress.campaign import Campaign
from fairness_adversary.verbs.stress.command import AuditCommand
from fairness_adversary.verbs.stress.controls import possible_crashes
from fairness_adversary.verbs.stress.design import attack_plans, find_attacks, settle_sizes
from fairness_adversary.verbs.stress.journal import Journal, data_identity
from fairness_adversary.verbs.stress.schedule import Schedule
from fairness_adversary.verbs.stress.trial import Experiment
from fairness_adversary.verbs.stress.workers import open_workers


@keeping_working_folder()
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
    jobs: int | None = 1,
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
    `jobs` counts worker processes: -1 is all cores, and None is all cores for a stock audit alone.
    """
    path = None if save is None else anchored(save)  # Before any audit can change the folder.
    rows = to_decisions(population)
    require_groups(rows)
    check_count("trials", trials)
    check_share("max_pass_rate", max_pass_rate, closed=True)
    if jobs is not None and jobs != -1:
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
    if isinstance(audit, AuditCommand):
        suffix_like(rows.source)  # A format that cannot be written is refused before any trial.
        if scheduler is None:
            audit.require_program()
    wants_matrix = not quick if detectors is None else bool(detectors)
    suite = choose(detectors, reference_holds) if wants_matrix else []

    sizes: dict[str, Any] = {
        "size": size,
        "reference_size": reference_size,
        "reference_holds": reference_holds,
    }
    settings = {
        "audit": auditor.name,
        "audit_options": options_of(auditor.function),
        "audit_sha256": auditor.sha256,
        "audit_input": auditor.takes,
        "plugin_files": {file.path.name: file.sha256 for file in files_in_use()},
        **sizes,
        "samplers": list(attacks),
        "detectors": [entry.name for entry, _ in suite],
        "trials": trials,
        "criterion": criterion,
        "target_ratio": target_ratio,
        "quick": quick,
    }
    identity = plain(settings | data_identity(rows)) if path else {}
    code = auditor.code() if path else AuditCode()
    if path and resume:
        journal = Journal.resume(path, identity, None if rng is None else Seeds.from_rng(rng))
    else:
        journal = Journal.start(path, identity, code.hashes, Seeds.from_rng(rng))
    experiment = Experiment(
        rows=rows,
        auditor=auditor,
        samplers=attacks,
        **sizes,
        context=context,
        seeds=journal.seeds,
        suite=suite,
        remedy_suite=[] if quick else choose(None, "decisions"),
    )

    with open_workers(experiment, jobs, scheduler) as runner:
        schedule = Schedule(runner, journal, code, auditor.is_stock)
        campaign = Campaign(experiment, schedule, trials, max_pass_rate)
        found = campaign.wage(plans, quick=quick)
    audit_traits = traits_of(auditor.function)
    result = StressResult(
        **vars(found),
        caveats=(*possible_crashes(found.arms, journal), *size_notes),
        notes=(
            *filter(None, [audit_traits.note]),
            *schedule.notes(),
            *rows.notes,
            *rows.feature_notes,
            *campaign.notes(found),
        ),
        descriptions=described([*attacks.values(), *(entry for entry, _ in suite)])
        | {auditor.name: "" if isinstance(audit, AuditCommand) else audit_traits.description},
        provenance=record(journal.seeds.seed, settings, {"population": rows}, uses_features=True),
        audit=auditor.name,
        max_pass_rate=max_pass_rate,
        criterion=criterion,
        true_gap=true_gap,
        true_ratio=true_ratio,
        **sizes,
        trials=trials,
    )
    return worded(result)
