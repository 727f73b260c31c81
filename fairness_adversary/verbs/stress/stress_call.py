"""A call of `stress`: its options checked, and all that follows from them settled."""

from dataclasses import dataclass, replace
from typing import Any

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.folders import anchored
from fairness_adversary.forging.population import population_of
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.registry import files_in_use
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.options import flag
from fairness_adversary.progress import announce
from fairness_adversary.reports.result import plain
from fairness_adversary.seeds import Seeds
from fairness_adversary.stored import released_settings
from fairness_adversary.tables import Output, TableFile
from fairness_adversary.traits import traits_of
from fairness_adversary.trials.arms import ROSTER_ROOM, ratio_to_clear
from fairness_adversary.verbs.question import DEFAULT
from fairness_adversary.verbs.setting_up import Setup, names_of, set_up
from fairness_adversary.verbs.stress.attack_set import AttackSet, on_benchmarks, on_rosters
from fairness_adversary.verbs.stress.audit_code import AuditCode
from fairness_adversary.verbs.stress.audit_trials import AuditExperiment
from fairness_adversary.verbs.stress.auditor import Auditor
from fairness_adversary.verbs.stress.command import AuditCommand
from fairness_adversary.verbs.stress.controls import run_controls
from fairness_adversary.verbs.stress.journal import Journal, RunHeader, data_identity
from fairness_adversary.verbs.stress.race import Race
from fairness_adversary.verbs.stress.schedule import Schedule
from fairness_adversary.verbs.stress.stages import expected_calls, is_plainly_fooled, run_stages
from fairness_adversary.verbs.stress.stress_options import StressOptions
from fairness_adversary.verbs.stress.stress_run import StressRun
from fairness_adversary.verbs.trial_options import USUAL_TRIALS

#: The fewest trials of which all passes show a rate above 20%, whichever attack has them.
_HURRIED_TRIALS = 6


@dataclass(frozen=True)
class StressCall:
    """A call of `stress`, checked and settled before any trial."""

    options: StressOptions
    setup: Setup
    fair: Decisions | None
    auditor: Auditor
    attacks: dict[str, Entry]
    attack_set: AttackSet
    #: A short run comes first, and ends the matter if an attack passes all its trials.
    is_hurried: bool

    @classmethod
    def of(
        cls, table: Decisions, fair: Decisions | None, auditor: Auditor, options: StressOptions
    ) -> "StressCall":
        may_hurry = options.quick and options.trials is None and not options.remedies
        options = replace(options, trials=options.trials or USUAL_TRIALS)
        resolved = options.resolved(table)
        if auditor.is_stock and not resolved.bar.limits:
            raise InputError(
                f"A stock audit applies the bar, and {resolved.metric.name} has none by default. "
                f"State it with {flag('ratio')} or {flag('gap')}, or give your own {flag('audit')}."
            )
        needs_file = isinstance(auditor.function, AuditCommand) and auditor.reads_reference
        if needs_file and options.reference_holds == "nothing":
            raise InputError(
                f"With {flag('reference_holds', 'nothing')}, there is no {{reference}}."
            )
        if (is_roster := auditor.draws_its_rows) and options.target_ratio is DEFAULT:
            options = replace(options, target_ratio=ratio_to_clear(resolved.bar, ROSTER_ROOM))
        attacks, attack_set = (on_rosters if is_roster else on_benchmarks)(options, resolved)
        may_edit = is_roster or any(entry.traits.edits for entry in attacks.values())
        setup = set_up(options, resolved, may_edit=may_edit, is_whole=is_roster)
        auditor.check(setup.rows, local=options.scheduler is None)
        if fair is not None:
            fair = population_of(options.resolved(fair).table)
            _check_fair(fair, setup, 0 if is_roster else setup.sizes.benchmark)
        is_hurried = may_hurry and not attack_set.all_in_full
        return cls(options, setup, fair, auditor, attacks, attack_set, is_hurried)

    def run(self, experiment: AuditExperiment, schedule: Schedule) -> StressRun:
        options, attack_set, trials = self.options, self.attack_set, self.setup.options.trials

        def begin(trials: int) -> StressRun:
            # Each attack of a hurried run has two chances to be lucky.
            candidates = attack_set.candidates * (2 if self.is_hurried else 1)
            race = Race(schedule, trials, options.alpha, candidates)
            return StressRun(
                experiment,
                race,
                attack_set,
                run_controls(race, experiment),
                options.max_pass_rate,
                options.budget,
                always_sweeps=attack_set.is_named and not options.quick,
                may_compare_errors=self._may_compare_errors,
            )

        if not self.auditor.is_stock:
            fewest = 3 * (_HURRIED_TRIALS if self.is_hurried else trials)
            announce(expected_calls(attack_set, trials, options.budget, fewest=fewest))
        # The longer run begins with the short one's trials, so no call is wasted.
        if self.is_hurried and is_plainly_fooled(run := begin(_HURRIED_TRIALS)):
            return run
        run_stages(run := begin(trials))
        return run

    @property
    def _may_compare_errors(self) -> bool:
        """It takes calls to find out, and only the advice needs it."""
        parts = parts_of(self.setup.resolved.metric.component).values()
        is_unread = self.setup.rows.roles.truth and all(
            "truth" not in traits_of(part).inputs for part in parts
        )
        return bool(is_unread) and not (self.options.quick or self.auditor.is_stock)

    @property
    def settings(self) -> dict[str, Any]:
        """What the trials depend on, beside the audit and the data."""
        options = self.options
        return self.setup.settings | {
            "plugin_files": {file.path.name: file.sha256 for file in files_in_use()},
            "samplers": names_of("attack", options.samplers),
            "detectors": names_of("detector", options.detectors or None),
        }

    @property
    def inputs(self) -> list[Any]:
        sources = [table.source for table in (self.setup.rows, self.fair) if table is not None]
        return [*sources, *self.auditor.files, *(file.path for file in files_in_use())]

    def forgery_files(self) -> list[TableFile]:
        """Where a forgery and its reference are to go. What cannot be written is refused now."""
        if self.options.keep_forgery is None:
            return []
        path, rows = anchored(self.options.keep_forgery), self.setup.rows
        trusted = "source" if self.auditor.draws_its_rows else "reference"
        paths = [path, path.with_name(f"{trusted}-for-{path.name}")]
        inputs = [*self.inputs, self.options.save]
        files = [
            TableFile(one, "stress", inputs=inputs, overwrite=self.options.overwrite)
            for one in paths[: 1 + (self.auditor.reads_reference or self.auditor.draws_its_rows)]
        ]
        for file in files:
            file.check(rows.cells, rows.source)
        return files

    def journal(self, header: RunHeader | None, code: AuditCode) -> Journal:
        options, rows = self.options, self.setup.rows
        if options.save is None:
            return Journal(None, Seeds.from_rng(options.rng), {})
        # No saved trial depends on the limit, or on which remedies are measured.
        settings = {
            n: v for n, v in self.settings.items() if n not in ("max_pass_rate", "remedies")
        }
        settings["fair"] = None if self.fair is None else data_identity(self.fair)["data"]
        identity = plain(self.auditor.identity | settings | data_identity(rows))
        if header is None:
            output = Output(options.save, "stress", inputs=self.inputs, overwrite=options.overwrite)
            return Journal.start(output, identity, code.hashes, Seeds.from_rng(options.rng))
        if header.format < 3:
            then = released_settings(
                header.settings, identity, audit_is_stock=self.auditor.is_stock
            )
            header = replace(header, settings=then)
        given = None if options.rng is None else Seeds.from_rng(options.rng)
        return Journal.resume(anchored(options.save), header, identity, given)


def _check_fair(fair: Decisions, setup: Setup, size: int) -> None:
    rows = setup.rows
    ours, theirs = ((t.roles.group, t.roles.decision, t.kind, set(t.frame)) for t in (rows, fair))
    if ours != theirs:
        raise InputError(f"{flag('fair')} needs the population's columns, read in the same way.")
    if len(fair) <= size:
        raise InputError(
            f"{flag('fair')} has {len(fair):,} rows, and needs more than a benchmark's {size:,}."
        )
