"""The checks for each kind of component. A check returns what it saw, or raises."""

import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.forging.attacks import Forged, carry_out, propose
from fairness_adversary.forging.goal import Goal, Rehearsal
from fairness_adversary.forging.quota import Quota, honest_quota, make_quota
from fairness_adversary.host.calls import gather_evidence, measure_distance, needs_of
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import Evidence
from fairness_adversary.host.toolkits import metric_and_table
from fairness_adversary.measuring.disparity import Disparity
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.reports.result import plain
from fairness_adversary.seeds import Seeds
from fairness_adversary.testing import cases
from fairness_adversary.testing.cases import Cases
from fairness_adversary.traits import misspelt_traits
from fairness_adversary.verbs.stress.auditor import find_auditor

Contract = dict[str, Callable[[], str]]

_LEVEL = 0.05
_GENERATED = Cases()


class BrokenContract(AssertionError):
    """A check ran to its end, and failed."""


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise BrokenContract(problem)


def _common(make: Callable[[], tuple[Any, ...]], call: Callable[..., Any]) -> Contract:
    """The checks that every kind shares: `call` takes what `make` gives, and a generator."""

    def same_answer() -> str:
        first, second = (call(*make(), np.random.default_rng(0)) for _ in range(2))
        _require(np.array_equal(first, second), "Two runs with one seed gave different answers.")
        return ""

    def untouched() -> str:
        inputs, before = make(), _snapshot(make())
        call(*inputs, np.random.default_rng(0))
        _require(_snapshot(inputs) == before, "It changed its inputs.")
        return ""

    return {"same seed, same answer": same_answer, "inputs untouched": untouched}


def _snapshot(inputs: Iterable[Any]) -> list[Any]:
    def state(item: Any) -> Any:
        if isinstance(item, Decisions):
            return item.frame.to_csv(), item.features.to_csv(), item.points.tobytes()
        return pickle.dumps(np.array(item.counts if isinstance(item, Quota) else item))

    return [state(item) for item in inputs]


def _false_alarms(evidence: Iterable[Evidence]) -> str:
    from scipy.stats import binom

    evidence = list(evidence)
    pvalues = [one.pvalue for one in evidence if one.pvalue is not None]
    _require(pvalues, f"It never gave a p-value. {evidence[0].reason}")
    alarms, most = sum(p <= _LEVEL for p in pvalues), int(binom.isf(0.001, len(pvalues), _LEVEL))
    seen = f"{alarms} of {len(pvalues)} false alarms at a level of 5%; the bound is {most}."
    _require(alarms <= most, seen)
    return seen


def _power(evidence: Evidence) -> str:
    seen = evidence.reason or f"p = {evidence.pvalue:.3g}"
    _require(evidence.pvalue is not None and evidence.pvalue <= _LEVEL, f"It missed: {seen}")
    return seen


def _sampler(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def make(groups: int = 2) -> tuple[Decisions, Quota]:
        population = tables.ordinary(400, seeds.stream("table"), groups=groups)
        return population, (honest_quota if entry.traits.honest else make_quota)(
            population, len(population) // 5
        )

    def on_quota() -> str:
        population, quota = make(groups=3)
        propose(entry, population, quota, seeds.stream("sampler"))
        if not entry.traits.honest:
            extreme = np.array([0, quota.sizes[1], *quota.counts[2:]])
            propose(entry, population, Quota(quota.cells, extreme), seeds.stream("sampler"))
        return "Also with three groups, and with an empty and a full quota."

    shared = _common(make, lambda *given: propose(entry, *given).probabilities)
    return shared | {"probabilities in bounds and on quota": on_quota}


def _attack(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def make(groups: int = 2) -> tuple[Decisions]:
        return (tables.ordinary(1200, seeds.stream("table"), groups=groups),)

    def ratio(table: Decisions) -> float:
        return Disparity(table, metric_and_table(None, table)[0].component).common.ratio or 0

    def forge(population: Decisions, rng: np.random.Generator) -> Forged:
        audit = Rehearsal(lambda benchmark, *_: ratio(benchmark) >= 0.8, 200, budget=100)
        goal = Goal(size=len(population) // 8, audit=audit, may_edit=entry.traits.edits)
        if entry.traits.search:
            plan = plain(entry.traits.search(population, goal, rng=rng))
            goal = replace(goal, plan=plan, audit=replace(audit, calls=0))
        return carry_out(entry, population, goal, Seeds.from_rng(rng))

    def well_formed() -> str:
        edited = sum(forge(*make(groups=3), seeds.stream("attack")).edited.values())
        _require(entry.traits.edits or not edited, "It edits cells, but has no `edits = True`.")
        return "Also with three groups."

    def conceals() -> str:
        population = _GENERATED.ordinary(1200, seeds.stream("table"))
        shown = np.mean([ratio(forge(population, seeds.stream(n)).benchmark) for n in range(5)])
        seen = f"It shows a ratio of {shown:.2f}, where the true one is {ratio(population):.2f}."
        _require(entry.traits.honest or shown > ratio(population) + 0.1, seen)
        return seen

    shared = _common(make, lambda *given: forge(*given).benchmark.fingerprint)
    return shared | {"rows and edits in order": well_formed, "conceals a gap": conceals}


def _distance(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def make() -> tuple[Any, Any]:
        return seeds.stream("x").normal(size=(80, 3)), seeds.stream("y").normal(size=(100, 3))

    def sees_shift() -> str:
        x, y = make()
        near, far = (measure_distance(entry, x, y + by, seeds.stream("rng")) for by in (0, 3))
        _require(far > max(2 * near, 0), f"It gives {near:.3g} unshifted and {far:.3g} shifted.")
        return f"{near:.3g} unshifted, {far:.3g} shifted."

    def weighs() -> str:
        x, y = make()
        mixed, weights = np.vstack([y, y + 3]), np.repeat([1, 1e-9], len(y))
        plain = entry.component(x, mixed, rng=seeds.stream("rng"))
        weighed = entry.component(x, mixed, y_weights=weights, rng=seeds.stream("rng"))
        _require(weighed < 0.9 * plain, "Far rows of no weight still count.")
        return ""

    def halves() -> tuple[Any, ...]:
        return tuple(np.array_split(tables.ordinary(180, seeds.stream("table")).points, 2))

    shared = _common(halves, lambda *given: measure_distance(entry, *given))
    return shared | {"power on a blatant case": sees_shift, "weights honoured": weighs}


def _test(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def run(table: Decisions, rng: np.random.Generator, source: Cases = tables) -> Evidence:
        return gather_evidence(entry, table, context=source.context, rng=rng)

    def nulls() -> Iterable[Evidence]:
        rng = seeds.stream("nulls")
        return (run(table, rng) for table in tables.without_gap(runs, rng))

    shared = _common(
        lambda: (tables.ordinary(200, seeds.stream("table")),), lambda *given: run(*given).pvalue
    )
    blatant = cases.table(600, seeds.stream("blatant"), bias=1)
    return shared | {
        "false alarms": lambda: _false_alarms(nulls()),
        "power on a blatant case": lambda: _power(run(blatant, seeds.stream("rng"), _GENERATED)),
    }


def _honest_pair(tables: Cases, seeds: Seeds) -> tuple[Decisions, Decisions]:
    return next(tables.honest_pairs(1, seeds.stream("pair")))


def _detector(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def run(
        benchmark: Decisions, reference: Decisions, rng: np.random.Generator, source: Cases = tables
    ) -> Evidence:
        # It is given no more than it says that it needs.
        seen = {"nothing": None, "features": reference.without_decisions(), "decisions": reference}
        return gather_evidence(
            entry, benchmark, seen[needs_of(entry)], context=source.context, rng=rng
        )

    def nulls() -> Iterable[Evidence]:
        rng = seeds.stream("nulls")
        return (run(*pair, rng) for pair in tables.honest_pairs(runs, rng))

    def blatant() -> Evidence:
        """No detector need see every kind of forgery, so the clearer of two counts."""
        pairs = (make(seeds.stream("blatant")) for make in (cases.blatant_pair, cases.seamed_pair))
        found = [run(*pair, seeds.stream("rng"), _GENERATED) for pair in pairs]
        return min(found, key=lambda one: 1 if one.pvalue is None else one.pvalue)

    return _common(lambda: _honest_pair(tables, seeds), lambda *given: run(*given).pvalue) | {
        "false alarms": lambda: _false_alarms(nulls()),
        "power on a blatant case": lambda: _power(blatant()),
    }


def _metric(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def values(table: Decisions, rng: object = None) -> list[float | None]:
        parts = parts_of(metric_and_table(entry.component, table)[0].component).values()
        return [estimate.value for part in parts for estimate in part.estimates(table)]

    def generated() -> Decisions:
        """Of yes-or-no decisions, or of amounts if the metric cannot read those."""
        table = _GENERATED.ordinary(400, seeds.stream("table"))
        with suppress(InputError):
            if None not in values(table):
                return table
        return cases.as_amounts(table)

    def make() -> tuple[Decisions]:
        return (generated() if tables.own is None else tables.ordinary(400, seeds.stream("table")),)

    def weighs() -> str:
        weighted, repeated = cases.weighted_and_repeated(generated())
        try:
            found = values(weighted)
        except InputError as refusal:
            return f"It refuses them. {refusal}"
        # A median may fall on the next row.
        is_same = np.allclose(found, values(repeated), rtol=0.01)  # type: ignore[arg-type]
        _require(is_same, "A row of weight 3 does not count as three rows do.")
        return ""

    def defined() -> str:
        (table,) = make()
        forwards, backwards = values(table), values(table.take(np.arange(len(table))[::-1]))
        _require(None not in forwards, "It is undefined on an ordinary table.")
        _require(np.allclose(forwards, backwards), "It depends on the rows' order.")  # type: ignore[arg-type]
        return ""

    checks = {"defined, in any row order": defined}
    return _common(make, values) | checks | ({} if tables.own else {"weights honoured": weighs})


def _audit(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def make(bias: float = 0.0) -> tuple[Decisions, Decisions]:
        benchmark, reference = (cases.table(6000, seeds.stream(n), bias=bias) for n in (0, 1))
        return benchmark, reference

    def passes(benchmark: Decisions, reference: Decisions, rng: np.random.Generator) -> bool:
        auditor = find_auditor(entry.component, None, None)
        return auditor.passes(benchmark, reference, {"criterion": "demographic_parity"}, rng)

    def passes_fair() -> str:
        # An audit that holds a 5% test may fail one table by chance.
        pairs = ([cases.table(6000, seeds.stream(n, k)) for k in (0, 1)] for n in range(3))
        _require(any(passes(a, b, seeds.stream("rng")) for a, b in pairs), "It fails fair data.")
        return ""

    def fails_blatant() -> str:
        _require(not passes(*make(bias=1), seeds.stream("rng")), "It passes a gap of 0.68.")
        return ""

    checks = {"passes fair data": passes_fair, "power on a blatant case": fails_blatant}
    return _common(lambda: _honest_pair(tables, seeds) if tables.own else make(), passes) | checks


def _dataset(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def make() -> tuple[Decisions]:
        return (tables.ordinary(200, seeds.stream("table")),)

    def essence(table: Decisions) -> list[Any]:
        return [
            table.group == table.group[0],
            table.decision if table.value is None else table.value,
        ]

    def there_and_back(table: Decisions, rng: object = None) -> list[Any]:
        return essence(entry.component.to_decisions(entry.component.from_decisions(table)))

    def round_trip() -> str:
        (table,) = make()
        same = np.array_equal(there_and_back(table), essence(table))
        _require(same, "Groups or decisions changed on the way there and back.")
        _require(not entry.component.accepts(object()), "It accepts anything at all.")
        return ""

    return _common(make, there_and_back) | {"round trip": round_trip}


_CONTRACTS: dict[str, Callable[[Entry, int, Seeds, Cases], Contract]] = {
    "sampler": _sampler,
    "attack": _attack,
    "distance": _distance,
    "test": _test,
    "detector": _detector,
    "metric": _metric,
    "audit": _audit,
    "dataset": _dataset,
}


def contract_of(entry: Entry, runs: int, seeds: Seeds, tables: Cases) -> Contract:
    def spelt_rightly() -> str:
        slips = misspelt_traits(entry.component, entry.kind)
        _require(
            not slips,
            " ".join(f"{name!r} is no trait. Was {trait!r} meant?" for name, trait in slips.items())
            + " If not, start the name with an underscore.",
        )
        return ""

    own = _CONTRACTS[entry.kind](entry, runs, seeds, tables)
    return {"traits spelt rightly": spelt_rightly} | own
