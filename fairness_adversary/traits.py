"""What a component may declare about itself, read in one place."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Traits:
    """A component declares one of these by having an attribute of that name. All are optional."""

    #: Any component: what it does, for reports. By default the first line of its docstring.
    description: str = ""
    #: A sampler or an attack: it draws without regard to the gap, and so takes no target.
    honest: bool = False
    #: An attack: it edits cells, so `stress` takes its attacker to be one who edits.
    edits: bool = False
    #: An attack: `(population, goal, *, rng)` rehearses once before the trials. What it returns
    #: must be fit for JSON, and becomes `goal.plan`.
    search: Callable[..., Any] | None = None
    #: A detector: what the reference must hold, of "nothing", "features" and "decisions".
    needs: str = "features"
    #: An audit: the form of its tables, of "frame", "decisions" and the converters' names.
    takes: str | None = None
    #: An audit: a sentence for the notes of every run that uses it.
    note: str | None = None
    #: A metric: `(decisions)` gives an `Estimate` for each group.
    estimates: Callable[..., Any] | None = None
    #: A metric: its values are shares of favourable decisions, so an adverse ratio applies.
    favourable: bool = False
    #: A metric: it is an error or a loss on a scale of its own, and so has no default bar.
    is_error: bool = False
    #: A metric: what it may read, of "decision", "truth" and "score".
    inputs: tuple[str, ...] = ("decision", "truth", "score")
    #: A metric that rests on a mean: `(rows)` gives each row's value, or NaN if it does not count.
    row_values: Callable[..., Any] | None = None
    #: A metric with `row_values`: it is their mean to this power, which for a root is 0.5.
    power: float = 1.0
    #: A metric with `row_values`: each is 1 or 0, so the metric is a share of rows.
    is_share: bool = False
    #: A metric that is a median: `(rows)` gives each row's value, as `row_values` does for a mean.
    median_of: Callable[..., Any] | None = None
    #: A metric of yes/no decisions: `(tally)` gives its hits and denominators from counts alone.
    counts: Callable[..., Any] | None = None
    #: A metric: `(decisions)` gives the metric that it stands for on this kind of decision.
    for_table: Callable[..., Any] | None = None
    #: A metric or a test: the roles that it allows for, of "count", "unit", "weight" and "within".
    #: Counts are expanded for one that lacks "count". For any other role it is refused.
    #: A detector is never refused: if it lacks "unit", it gets one random row of each unit.
    honours: tuple[str, ...] = ()
    #: A metric: `(decisions)` gives its `Clusters`, for a test of units. If the metric honours
    #: "within", they keep the strata apart, and give each stratum's and the common estimates.
    clusters: Callable[..., Any] | None = None
    #: A metric: `(decisions)` gives sentences on what to mind in these data.
    caveats: Callable[..., Any] | None = None
    #: A metric: `(decisions)` gives a toolkit's own number for the whole table.
    figure: Callable[..., Any] | None = None
    #: A metric: `(decisions)` gives the table as its toolkit would read it.
    reads: Callable[..., Any] | None = None
    #: A distance: `(points, subsets, rng=)` gives its value from each subset of rows to all.
    of_subsets: Callable[..., Any] | None = None
    #: A converter: `(function)` gives the metric that its toolkit's function stands for, or None.
    to_metric: Callable[..., Any] | None = None
    #: A converter: `(annotation, is_source)` says whether an audit expects this form, given its
    #: first parameter's annotation as text, and whether the population came in this form.
    expected_by: Callable[[str, bool], bool] | None = None


def traits_of(component: object) -> Traits:
    """Everything that the component declares."""
    declared = {f.name: getattr(component, f.name, f.default) for f in fields(Traits)}
    text = str(declared.pop("description") or inspect.getdoc(component) or "")
    return Traits(description=text.partition("\n")[0], **declared)  # type: ignore[arg-type]
