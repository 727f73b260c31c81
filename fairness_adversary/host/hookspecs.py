"""The hooks. Each takes no argument and returns a mapping from name to component.

A component is a function, or an instance of a frozen dataclass whose fields are its options.
"""

from collections.abc import Mapping

import pluggy

PROJECT = "fairness_adversary"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def fairness_samplers() -> Mapping[str, object] | None:
    """Attacks: `(population, quota, *, rng)` gives each row's inclusion probability.

    def evenly(population, quota, *, rng):
        return quota.counts[quota.cells] / quota.sizes[quota.cells]

    @hookimpl
    def fairness_samplers():
        return {"evenly": evenly}
    """


@hookspec
def fairness_distances() -> Mapping[str, object] | None:
    """Distances: `(x, y, *, x_weights=None, y_weights=None, rng)` gives a float.

    def between_means(x, y, *, x_weights=None, y_weights=None, rng):
        return np.linalg.norm(np.average(x, 0, x_weights) - np.average(y, 0, y_weights))

    @hookimpl
    def fairness_distances():
        return {"between-means": between_means}
    """


@hookspec
def fairness_tests() -> Mapping[str, object] | None:
    """Tests that groups are treated alike: `(decisions, *, context, rng)` gives `Evidence`.

    def chi_squared(decisions, *, context, rng):
        table = scipy.stats.contingency.crosstab(decisions.group, decisions.decision).count
        result = scipy.stats.chi2_contingency(table)
        return Evidence(statistic=result.statistic, pvalue=result.pvalue)

    @hookimpl
    def fairness_tests():
        return {"chi-squared": chi_squared}
    """


@hookspec
def fairness_detectors() -> Mapping[str, object] | None:
    """Detectors: `(benchmark, reference, *, context, rng)` gives `Evidence`.

    The attribute `needs` says what the reference must hold: "nothing", "features" (the
    default) or "decisions".

    def first_feature(benchmark, reference, *, context, rng):
        x, y = (table.points[table.group == 0, 0] for table in (benchmark, reference))
        result = scipy.stats.ks_2samp(x, y)
        return Evidence(statistic=result.statistic, pvalue=result.pvalue)

    @hookimpl
    def fairness_detectors():
        return {"first-feature": first_feature}
    """


@hookspec
def fairness_metrics() -> Mapping[str, object] | None:
    """Per-group metrics: a `Rate`, a `Compound`, or `(y_true, y_pred)` giving a float.

    @hookimpl
    def fairness_metrics():
        return {"false_omission_rate": Rate(hits=("fn",), among=("fn", "tn"))}
    """


@hookspec
def fairness_audits() -> Mapping[str, object] | None:
    """Stock audits: `(benchmark)` or `(benchmark, reference)` gives True for a pass.

    The attribute `takes` names the form of the tables: "frame" (the default), "decisions", or
    a converter from `fairness_datasets`.

    def large_enough(benchmark):
        return len(benchmark) >= 1000

    @hookimpl
    def fairness_audits():
        return {"large-enough": large_enough}
    """


@hookspec
def fairness_datasets() -> Mapping[str, object] | None:
    """Converters between a toolkit's data and `Decisions`.

    One may also have `to_metric(function)`, which gives the metric that one of the toolkit's
    functions stands for, or None.

    class Records:
        def accepts(self, data):
            return isinstance(data, list)

        def to_decisions(self, data, **roles):
            return Decisions.from_frame(pandas.DataFrame(data), **roles)

        def from_decisions(self, decisions):
            return decisions.to_frame().to_dict("records")

    @hookimpl
    def fairness_datasets():
        return {"records": Records()}
    """
