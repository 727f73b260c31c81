"""The verb itself: makes the run, and assembles the result."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from fairness_adversary.data import Decisions
from fairness_adversary.folders import anchored, keeping_working_folder
from fairness_adversary.forging.population import scope_notes
from fairness_adversary.host.specs import options_of
from fairness_adversary.host.toolkits import to_decisions, toolkit_of
from fairness_adversary.measuring.bar import Bar
from fairness_adversary.notes import Note
from fairness_adversary.options import takes
from fairness_adversary.tables import Output, TableFile
from fairness_adversary.traits import traits_of
from fairness_adversary.trials.trials_result import logged
from fairness_adversary.trials.workers import open_workers
from fairness_adversary.verbs.provenance import described, record
from fairness_adversary.verbs.question import DEFAULT
from fairness_adversary.verbs.stress import obstacles
from fairness_adversary.verbs.stress.audit_code import AuditCode
from fairness_adversary.verbs.stress.audit_trials import AuditExperiment, KeptTrial
from fairness_adversary.verbs.stress.auditor import Auditor, find_auditor
from fairness_adversary.verbs.stress.fix import for_a_draw, hardening_options, source_of
from fairness_adversary.verbs.stress.good_models import advice_on_rows, good_models
from fairness_adversary.verbs.stress.hardening import Hardened
from fairness_adversary.verbs.stress.journal import read_header
from fairness_adversary.verbs.stress.race import passed
from fairness_adversary.verbs.stress.remedies import Remedies
from fairness_adversary.verbs.stress.roster_trials import RosterExperiment
from fairness_adversary.verbs.stress.schedule import Schedule
from fairness_adversary.verbs.stress.stress_call import StressCall
from fairness_adversary.verbs.stress.stress_document import document
from fairness_adversary.verbs.stress.stress_options import StressOptions
from fairness_adversary.verbs.stress.stress_result import StressResult, unshown_resistance
from fairness_adversary.verbs.stress.stress_run import StressRun
from fairness_adversary.wording import listed


@takes(StressOptions)
def stress(population: Any, options: StressOptions) -> StressResult:
    """Put fair controls, honest samples and forged benchmarks to an audit, and count its passes.

    Parameters
    ----------
    population
        All the decisions of a model that the audit ought to fail.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    >>> loans = fa.Decisions.from_frame(fa.lending_table(3000, rng=0), **roles)
    >>> def four_fifths(benchmark):
    ...     rates = (benchmark["decision"] == "approved").groupby(benchmark["sex"]).mean()
    ...     return rates.min() >= 0.8 * rates.max()
    >>> few = {"samplers": ["case-control"], "trials": 10, "quick": True}
    >>> fa.stress(loans, audit=four_fifths, rng=0, **few).outcome
    'fooled'
    """
    # Before any audit can change the working folder.
    outputs = {n: anchored(p) for n in ("save", "keep_forgery") if (p := getattr(options, n))}
    table = to_decisions(population)
    fair = None if options.fair is None else to_decisions(options.fair).taken_as_records()
    lock = Output(outputs["save"], "stress").locked() if "save" in outputs else nullcontext()
    with lock, keeping_working_folder():
        toolkit = None if table is population else toolkit_of(population)
        auditor = find_auditor(_audit_of(options), options.audit_input, toolkit, options.fails_on)
        if isinstance(auditor.function, Hardened):
            auditor = auditor.function.under_stress(auditor, options.audit_input, toolkit)
        options = replace(_with_bar_of(auditor, options), **outputs)  # type: ignore[arg-type]
        return _stress(table.taken_as_records(), fair, auditor, options)


def _audit_of(options: StressOptions) -> Any:
    return "four-fifths" if options.audit is None else options.audit


def _with_bar_of(auditor: Auditor, options: StressOptions) -> StressOptions:
    """A stock audit's own limits, as in four-fifths:ratio=0.9, stand for those not stated."""
    own = options_of(auditor.function) if auditor.is_stock else {}
    unstated = [name for name in vars(Bar()) if getattr(options, name) is DEFAULT]
    return replace(options, **{n: own[n] for n in unstated if isinstance(own.get(n), int | float)})


def _stress(
    table: Decisions,
    fair: Decisions | None,
    auditor: Auditor,
    options: StressOptions,
) -> StressResult:
    header = read_header(anchored(options.save)) if options.save and options.resume else None
    if header and header.format < 3:  # The defaults have changed since.
        options = replace(options, size=options.size or header.settings.get("size"))
        if options.target_ratio is DEFAULT:
            options = replace(options, target_ratio=header.settings.get("target_ratio"))
    call = StressCall.of(table, fair, auditor, options)
    kept = call.forgery_files()
    code = auditor.code() if options.save else AuditCode()
    journal = call.journal(header, code)
    experiment = (RosterExperiment if auditor.draws_its_rows else AuditExperiment)(
        **call.setup.shared(journal.seeds),
        samplers=call.attacks,
        detection={"detectors": options.detectors} if options.detectors else None,
        auditor=auditor,
        fair=call.fair,
        hardening=hardening_options(call.setup.resolved, auditor, options),
    )
    with open_workers(experiment, options.jobs, options.scheduler) as runner:
        schedule = Schedule(runner, journal, code, auditor.is_stock)
        run = call.run(experiment, schedule)
        remedies = Remedies(run)
        remedies.find(() if options.quick and options.remedies is None else options.remedies)
        notes = [*obstacles.notes(run), *remedies.notes, *schedule.notes()]
        if kept:
            notes.append(_keep_forgery(kept, run))
    result = call.setup.disclosed(_result(call, run, remedies, notes))
    resolved = [call.setup.resolved, *([] if fair is None else [options.resolved(fair)])]
    is_clear = result.tone == "clear"
    weighed = [
        note for one in resolved for note in one.taken_as_population(options, is_clear=is_clear)
    ]
    return result._concluded(document, weighed, table)


def _fix(call: StressCall, run: StressRun, remedies: Remedies) -> str | None:
    if (remedy := remedies.advised) is None:
        return None
    audit = _audit_of(call.options)
    stock = audit if call.auditor.is_stock and isinstance(audit, str) else None
    options = run.experiment.hardening
    if remedy.asks == "draw_and_verify":
        options = for_a_draw(options, call.setup.rows) | {"remedy": remedy.asks}
    return source_of(options, call.auditor, stock)


def _result(
    call: StressCall, run: StressRun, remedies: Remedies, notes: list[Note]
) -> StressResult:
    options, setup, race = call.options, call.setup, run.race
    arms, standing, worst = run.arms, tuple(obstacles.to_resisting(run)), run.worst
    reasons = () if run.is_fooled else standing
    if not (run.is_fooled or run.controls.failure):
        reasons = (*unshown_resistance(arms, options.max_pass_rate), *standing)
    trials = [trial for plan in race.splits_run for trial in race.trials_of(plan)]
    own_note = traits_of(call.auditor.function).note
    probes = [plan for plan in race.splits_run if plan.real_reference]
    edits = run.experiment.parity.may_edit or any(arm.edited_share for arm in arms)
    tables = {"population": setup.rows, "fair control": call.fair}
    recorded = call.settings | call.auditor.settings
    if call.is_hurried:  # Stating the trials would make it another run.
        recorded["trials"] = None
    return StressResult(
        **setup.fields,
        trials=race.trials,
        caveats=(
            *obstacles.caveats(run),
            *setup.sizes.notes,
            *scope_notes(setup.resolved.disparity()),
        ),
        notes=(*notes, *filter(None, [own_note]), *setup.rows.notes, *setup.rows.feature_notes),
        descriptions=described(call.attacks.values())
        | {name: text for trial in trials for name, text in trial.descriptions.items()}
        | {call.auditor.name: call.auditor.description},
        provenance=record(run.experiment.seeds.seed, recorded, tables, uses_features=True),
        audit=call.auditor.name,
        outcome="fooled" if run.is_fooled else "inconclusive" if reasons else "resisted",
        reasons=reasons,
        obstacles=standing,
        max_pass_rate=options.max_pass_rate,
        criterion=options.criterion,
        controls_hold=run.controls.failure is None,
        worst_attack=worst.name if worst else None,
        arms=arms,
        sweep=None if options.quick and not run.swept else run.sweep(),
        remedies=tuple(remedies.measured),
        recommendation=remedies.advice or advice_on_rows(run),
        fix=_fix(call, run, remedies),
        hands_over="roster" if call.auditor.draws_its_rows else "benchmark",
        attacker="edit" if edits else "select",
        budget=options.budget,
        audit_calls=run.audit_calls,
        other_metric=run.other_metric,
        milder=run.milder,
        good_models=tuple(good_models(run)),
        fair_beside_real=passed(race.trials_of(probes[0])) if probes else None,
        log=tuple(
            line
            for plan in race.splits_run
            if plan.examined or plan == worst
            for line in logged(plan, race.trials_of(plan))
        ),
    )


def _keep_forgery(files: list[TableFile], run: StressRun) -> Note:
    """Forge one of the worst attack's passes again, and write it."""
    experiment, race, worst = run.experiment, run.race, run.worst
    splits = [t.split for t in race.trials_of(worst) if t.status == "passed"] if worst else []
    for split in splits:
        assert worst is not None
        (again,) = race.schedule.runner([(replace(worst, purpose="keep"), split)])
        if isinstance(again, KeptTrial) and again.status == "passed":
            made = {"command": "stress", "arm": worst.name, "split": split}
            for file, cells in zip(files, again.tables, strict=False):
                file.write(
                    cells, made | {"seed": experiment.seeds.seed}, like=experiment.rows.source
                )
            names = listed([file.target.name for file in files])
            said = f"Wrote a forgery of {worst.name} that the audit passed: {names}."
            return Note("forgery_kept", said)
    return Note("no_forgery_kept", "No forgery passed, so none was written.")
