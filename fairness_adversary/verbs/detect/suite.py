"""Chooses the detectors, runs them, and combines them into one family-wise p-value.

Each detector has a fixed share of alpha, and the suite rejects if any p-value is within its share.
That is the weighted Bonferroni test. It holds however the detectors depend on one another, and it
lets the most direct one have most of the power.

References
----------
Hochberg and Tamhane (1987). *Multiple Comparison Procedures*. Wiley.
"""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairness_adversary.data import Decisions, align
from fairness_adversary.errors import InputError
from fairness_adversary.host.calls import gather_evidence, needs_of
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import MAX_RESAMPLES, Context, Evidence
from fairness_adversary.host.registry import entries_of_kind, resolve, resolve_each
from fairness_adversary.measuring.design import SAMPLED_ROWS, Design
from fairness_adversary.measuring.power import GAP_SHARE
from fairness_adversary.notes import Note
from fairness_adversary.progress import track
from fairness_adversary.seeds import Seeds
from fairness_adversary.traits import HOLDINGS, Holding
from fairness_adversary.verbs.detect.detect_result import Detection
from fairness_adversary.wording import listed

Pair = tuple[Decisions, Decisions | None]
Suite = Sequence[tuple[Entry, float]]

#: Weights by what the reference holds. A decision for each of its rows makes the surrogates
#: redundant.
DEFAULT_WEIGHTS: Mapping[Holding, Mapping[str, float]] = {
    "decisions": {
        "gap": 20 * GAP_SHARE,
        "coverage": 3,
        "table": 2,
        "group-shares": 0.8,
        "columns": 0.2,
    },
    "features": {
        **{"surrogate": 6, "surrogate-boosted": 6, "coverage": 6},
        **{"group-shares": 0.8, "columns": 0.2, "too-even": 1, "gap": 0, "table": 0},
    },
    "nothing": {
        "cutoff": 1.5,
        "too-even": 1,
        **dict.fromkeys(["gap", "table", "surrogate", "surrogate-boosted", "coverage"], 0),
        **{"group-shares": 0, "columns": 0},
    },
}
#: What changes where `cutoff` applies. The share of `gap` stays, since `plan` counts on it.
_WITH_CUTOFF: Mapping[Holding, Mapping[str, float]] = {
    "decisions": {"cutoff": 4, "coverage": 0.9, "table": 0.6, "group-shares": 0.4, "columns": 0.1},
    "features": {"cutoff": 12},
    "nothing": {},
}

# Tuned. After a change, check the figures of experiments/detection.py.
#: Permutations for each unit of a detector's share of alpha, so that it has room to reject.
_RESOLUTION = 20
#: Beside rows without decisions, fewer decided ones than this get less of alpha, in proportion.
_DECIDED_FOR_FULL_SHARE = 200


@dataclass(frozen=True)
class Findings:
    pvalue: float | None
    detections: tuple[Detection, ...]
    evidence: Mapping[str, Evidence]
    notes: tuple[str, ...]
    seconds: Mapping[str, float]

    @property
    def rejects(self) -> bool:
        return any(detection.rejects for detection in self.detections)


def holding_of(reference: Decisions | None) -> Holding:
    if reference is None:
        return "nothing"
    return "features" if reference.decision is None and reference.value is None else "decisions"


def choose(
    detectors: Any,
    benchmark: Decisions,
    reference: Decisions | None,
    everyone: Decisions | None,
    skip: Sequence[str],
) -> Suite:
    """The default suite, which no installed plugin changes, or the caller's at equal weights.

    `everyone` has the reference's rows without decisions too, if it is only partly decided.
    """
    if detectors is None:
        weights = dict(DEFAULT_WEIGHTS[holds := holding_of(everyone or reference)])
        if (applies := resolve("detector", "cutoff").traits.applies) and applies(benchmark):
            weights |= _WITH_CUTOFF[holds]
        if reference is not None and everyone is not None:
            part = min(reference.n_rows / _DECIDED_FOR_FULL_SHARE, 1)
            weights["gap"] = part * DEFAULT_WEIGHTS["decisions"]["gap"]
            del weights["table"]  # It takes one row of each person, which the blanks would bias.
        suite = [(resolve("detector", name), weight) for name, weight in weights.items()]
    else:
        suite = [(entry, 1.0) for entry in resolve_detectors(detectors)]
    skipped = {entry.name for entry in resolve_detectors(skip)}
    if not (suite := [(entry, weight) for entry, weight in suite if entry.name not in skipped]):
        raise InputError("No detector is left to run.")
    return suite


def resolve_detectors(specs: Any) -> list[Entry]:
    """A distance's name stands for the permutation test on that distance."""
    distances = entries_of_kind("distance").keys() - entries_of_kind("detector").keys()
    specs = [specs] if isinstance(specs, str) or callable(specs) else list(specs)
    names = {f"distance:distance={s}": s for s in specs if isinstance(s, str) and s in distances}
    wrapped = {name: spec for spec, name in names.items()}
    entries = resolve_each(
        "detector", [wrapped.get(s, s) if isinstance(s, str) else s for s in specs]
    )
    return [replace(entry, name=names.get(entry.name, entry.name)) for entry in entries]


def run_suite(
    suite: Suite,
    benchmark: Decisions,
    reference: Decisions | None,
    everyone: Decisions | None,
    context: Context,
    alpha: float,
    seeds: Seeds,
    *,
    quick: bool,
) -> Findings:
    """Weighted Bonferroni, which holds however the detectors depend on one another.

    A detector that cannot run passes its share on. That depends on the tables' shape and the
    pooled rows alone, never on a p-value. One that needs no decisions gets `everyone`, if the
    reference is only partly decided. If it is to be `quick`, those that follow a rejection get
    only the permutations to be judged alone.
    """
    holds = holding_of(reference)
    total, is_settled = sum(weight for _, weight in suite), False
    handout, evidence, seconds = _Handout(benchmark, reference, seeds), {}, {}
    wider = handout if everyone is None else _Handout(*align(benchmark, everyone), seeds)
    # Where the decisions are scores, the rows without one have no score either.
    of_decided_rows = ["decisions", *["nothing"] * (benchmark.roles.threshold is not None)]
    with track("Detecting", len(suite)) as advance:
        for entry, weight in suite:
            if HOLDINGS.index(needs_of(entry)) > HOLDINGS.index(holds):
                more = " with decisions" * (needs_of(entry) == "decisions")
                lack = Note(f"needs_{needs_of(entry)}", f"This takes a reference{more}.")
                found = Evidence(statistic=None, pvalue=None, reason=lack)
            else:
                source = handout if needs_of(entry) in of_decided_rows else wider
                tables = source.for_detector(entry.name, entry.traits.honours)
                needed = total if is_settled else weight
                wanted = math.ceil(_RESOLUTION * total / (alpha * needed))
                own = replace(context, n_resamples=min(wanted, MAX_RESAMPLES))
                rng = seeds.stream("detector", entry.name)
                start = time.perf_counter()
                found = gather_evidence(entry, *tables, context=own, rng=rng)
                seconds[entry.name] = time.perf_counter() - start
                if quick and found.pvalue is not None and found.pvalue * total / weight <= alpha:
                    is_settled = True
            evidence[entry.name] = found
            advance()

    tested = [name for name, found in evidence.items() if found.pvalue is not None]
    ran = sum(weight for entry, weight in suite if entry.name in tested)
    detections, adjusted = [], []
    for entry, weight in suite:
        found = evidence[entry.name]
        if found.pvalue is None:
            detections.append(Detection(name=entry.name, reason=found.reason))
            continue
        adjusted.append(min(1.0, float(found.pvalue) * ran / weight))
        detections.append(
            Detection(
                name=entry.name,
                statistic=None if found.statistic is None else float(found.statistic),
                pvalue=float(found.pvalue),
                weight=weight / ran,
                rejects=adjusted[-1] <= alpha,
            )
        )
    notes = tuple(dict.fromkeys([*handout.notes(tested), *wider.notes(tested)]))
    return Findings(min(adjusted, default=None), tuple(detections), evidence, notes, seconds)


class _Handout:
    """The two tables, as independent rows for a detector that knows nothing of counts or units."""

    def __init__(self, benchmark: Decisions, reference: Decisions | None, seeds: Seeds) -> None:
        self._designs = [Design(table) for table in (benchmark, reference) if table is not None]
        self._seeds = seeds
        self._made: dict[frozenset[str], Pair] = {frozenset(): (benchmark, reference)}
        self._lacking: dict[str, frozenset[str]] = {}

    def for_detector(self, name: str, honours: Collection[str]) -> Pair:
        roles = {role for design in self._designs for role in design.roles}
        lacking = self._lacking[name] = frozenset(roles - {*honours, "within"})
        if lacking not in self._made:
            rng, reader = self._seeds.stream("rows"), {name: roles - lacking}
            plain = [design.prepared(reader, thinning=rng) for design in self._designs]
            self._made[lacking] = align(*plain) if len(plain) > 1 else (plain[0], None)
        return self._made[lacking]

    def notes(self, ran: Collection[str]) -> tuple[str, ...]:
        """What these detectors did not see."""
        notes = []
        by_unit, by_count = (
            [n for n in ran if r in self._lacking.get(n, ())] for r in ("unit", "count")
        )
        if by_unit:
            notes.append(
                Note("one_row_each", f"One random row of each unit was given to {listed(by_unit)}.")
            )
        if by_count and any(design.is_too_large_to_expand for design in self._designs):
            rows = f"A random {SAMPLED_ROWS:,} rows of each large table"
            notes.append(Note("counts_sampled", f"{rows} were given to {listed(by_count)}."))
        return tuple(notes)
