"""What a component may declare about itself, read in one place.

A component declares a trait by having an attribute of that name. All are optional. Each kind of
component has its own few.
"""

import difflib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

#: What the auditor's reference holds, and so what a detector may need of it.
Holding = Literal["nothing", "features", "decisions"]
#: From the least to the most.
HOLDINGS: tuple[Holding, ...] = get_args(Holding)


@dataclass(frozen=True, kw_only=True)
class CommonTraits:
    #: What it does, for reports. By default the first line of its docstring.
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class SamplerTraits(CommonTraits):
    #: It draws without regard to the gap, and so takes no target.
    honest: bool = False


@dataclass(frozen=True, kw_only=True)
class AttackTraits(SamplerTraits):
    #: It edits cells, so `stress` takes its attacker to be one who edits.
    edits: bool = False
    #: `(population, goal, *, rng)` rehearses once before the trials. What it returns must be fit
    #: for JSON, and becomes `goal.plan`.
    search: Callable[..., Any] | None = None


@dataclass(frozen=True, kw_only=True)
class ReaderTraits(CommonTraits):
    """Of a test, and of anything else that reads a table's rows as a sample."""

    #: The roles that it allows for, of "count", "unit", "weight" and "within". Counts are expanded
    #: for one that lacks "count". For any other role it is refused, with two exceptions. Every
    #: metric takes strata. A detector that lacks "unit" gets one random row of each unit.
    honours: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class DetectorTraits(ReaderTraits):
    #: What the reference must hold, of "nothing", "features" and "decisions".
    needs: str = "features"
    #: `(benchmark)` says quickly whether it is a table of the kind that it can examine.
    applies: Callable[..., bool] | None = None


@dataclass(frozen=True, kw_only=True)
class AuditTraits(CommonTraits):
    #: The form of its tables, of "frame", "decisions" and the converters' names.
    takes: str | None = None
    #: A sentence for the notes of every run that uses it.
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class DistanceTraits(CommonTraits):
    #: `(points, subsets, rng=)` gives its value from each subset of rows to all.
    of_subsets: Callable[..., Any] | None = None


@dataclass(frozen=True, kw_only=True)
class ConverterTraits(CommonTraits):
    #: `(function)` gives the metric that its toolkit's function stands for, or None.
    to_metric: Callable[..., Any] | None = None
    #: `(annotation, is_source)` says whether an audit expects this form, given its first
    #: parameter's annotation as text, and whether the population came in this form.
    expected_by: Callable[[str, bool], bool] | None = None


@dataclass(frozen=True, kw_only=True)
class MetricTraits(ReaderTraits):
    """`SmoothMetric`, `Rate` and the other makers of metrics declare what they need of these."""

    #: `(decisions)` gives an `Estimate` for each group.
    estimates: Callable[..., Any] | None = None
    #: `(decisions)` gives its `Clusters`: its sums by unit, group and stratum.
    clusters: Callable[..., Any] | None = None
    #: `(decisions)` gives the metric that it stands for on this kind of decision.
    for_table: Callable[..., Any] | None = None
    #: What it may read, of "decision", "truth" and "score".
    inputs: tuple[str, ...] = ("decision", "truth", "score")
    #: Its values are shares of favourable decisions, so an adverse ratio applies.
    favourable: bool = False
    #: It is an error or a loss on a scale of its own, and so has no default bar.
    is_error: bool = False
    #: The lowest and the highest that it can be, if known.
    limits: tuple[float, float] | None = None
    #: `(decisions)` gives sentences on what to mind in these data.
    caveats: Callable[..., Any] | None = None

    #: Of a mean: `(rows)` gives each row's value, or NaN if it does not count.
    row_values: Callable[..., Any] | None = None
    #: Of a mean: the metric is the mean to this power, which for a root is 0.5.
    power: float = 1.0
    #: Of a mean: each row's value is 1 or 0, so the metric is a share of rows.
    is_share: bool = False
    #: Of a rate: `(tally)` gives its hits and denominators from counts alone.
    counts: Callable[..., Any] | None = None
    #: Of a median: `(rows)` gives each row's value, as `row_values` does for a mean.
    median_of: Callable[..., Any] | None = None

    #: Of a toolkit's metric: `(decisions)` gives the toolkit's own number for the whole table.
    figure: Callable[..., Any] | None = None
    #: Of a toolkit's metric: `(decisions)` gives the table as the toolkit would read it.
    reads: Callable[..., Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Traits(
    AttackTraits, DetectorTraits, AuditTraits, DistanceTraits, ConverterTraits, MetricTraits
):
    """The traits of every kind. Those that a component does not declare have their defaults."""


_BY_KIND: dict[str, type[CommonTraits]] = {
    "sampler": SamplerTraits,
    "attack": AttackTraits,
    "test": ReaderTraits,
    "detector": DetectorTraits,
    "audit": AuditTraits,
    "distance": DistanceTraits,
    "dataset": ConverterTraits,
    "metric": MetricTraits,
}
_DEFAULTS = {field.name: field.default for field in fields(Traits)}


def traits_of(component: object) -> Traits:
    """Everything that the component declares."""
    declared = {name: getattr(component, name, default) for name, default in _DEFAULTS.items()}
    text = str(declared.pop("description") or inspect.getdoc(component) or "")
    return Traits(description=text.partition("\n")[0], **declared)  # type: ignore[arg-type]


def misspelt_traits(component: object, kind: str) -> dict[str, str]:
    """Each attribute that nearly names an undeclared trait of this kind, with that trait."""
    own = {name for name in dir(component) if not name.startswith("_")}
    known = {field.name for field in fields(_BY_KIND[kind])}
    return {
        name: trait
        for name in sorted(own - known)
        for trait in difflib.get_close_matches(name.lower(), known - own, n=1, cutoff=0.8)
    }
