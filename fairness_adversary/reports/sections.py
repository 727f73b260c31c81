"""Lays each result out as titled tables of plain text, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from fairness_adversary.wording import (
    listed,
    number,
    percent,
    percent_span,
    pvalue,
    span,
    spoken,
)

if TYPE_CHECKING:
    from fairness_adversary.results.assess import AssessResult, ImpactTable
    from fairness_adversary.results.base import Input, Result
    from fairness_adversary.results.detect import DetectResult, PlanResult
    from fairness_adversary.results.forge import ForgeResult
    from fairness_adversary.results.plugins import PluginsResult
    from fairness_adversary.results.stress import Share, StressResult

_MOST_PAIRS = 15
_BLANK = "–"


@dataclass(frozen=True)
class Section:
    """A table, sentences that follow it, or both."""

    #: Names the kind of section, so that a page can put a picture beside it.
    key: str
    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    sentences: Sequence[str] = ()
    #: The leading columns that hold words rather than numbers.
    text_columns: int = 1


def sections(result: Result) -> list[Section]:
    return [s for s in _LAYOUTS[result.command](result) if s.rows or s.sentences]


def columns_used(table: Input) -> str:
    """Which columns a run used, and how."""
    uses = ["group", "decision", "truth", "score", "number", "date", "category", "left out"]
    ordered = sorted(table.columns, key=lambda column: uses.index(column.use))
    parts = [
        f"{use}: "
        + listed([f"{c.name} ({c.reason})" if c.reason else c.name for c in columns], most=20)
        for use, columns in groupby(ordered, key=lambda column: column.use)
    ]
    return f"{table.name or table.role.capitalize()}, {table.rows:,} rows. {'; '.join(parts)}."


def _rate(share: Share | None) -> str:
    return percent(share.rate) if share and share.trials else _BLANK


def _rate_with_interval(share: Share) -> str:
    return f"{_rate(share)} ({percent_span(share.interval)})" if share.trials else _BLANK


def _sentences(candidates: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, candidates)))


def _stress(result: StressResult) -> Iterator[Section]:
    arms = [arm for arm in result.arms if arm.trials or arm.skipped]
    yield Section(
        "arms",
        f"Passes of {result.audit} over {result.trials} splits (benchmark {result.size:,} rows; "
        f"reference {result.reference_size:,}, holding {result.reference_holds})",
        ["arm", "gap", "ratio", "passed", "95% interval", "errors"],
        [
            [
                arm.name,
                *(
                    (number(arm.shown_gap), number(arm.shown_ratio, 2))
                    if arm.trials
                    else [_BLANK] * 2
                ),
                f"{arm.passes}/{arm.trials - arm.errors}" if arm.trials else "skipped",
                percent_span(arm.interval) if arm.interval else _BLANK,
                str(arm.errors),
            ]
            for arm in arms
        ],
        [
            "The fair control should pass and honest samples should fail. An attack aims at "
            "parity, or at the ratio after its @.",
            *(reason for reason in result.reasons if reason not in result.headline),
            *(
                f"{listed([arm.name for arm in arms if arm.reason == reason])}: {reason}"
                for reason in _sentences(arm.reason for arm in arms)
                if not any(reason in said for said in (result.headline, *result.reasons))
            ),
        ],
    )
    if detectors := list(dict.fromkeys(name for arm in arms for name in arm.detectors)):
        yield Section(
            "detectors",
            "Flagged by each detector alone at 5%, and by all together",
            ["arm", *detectors, "together"],
            [
                [arm.name, *(_rate(arm.detectors.get(d)) for d in detectors), _rate(arm.flagged)]
                for arm in arms
                if arm.trials
            ],
            ["The rows of the fair control and of honest samples are false alarms."],
        )
    if sweep := result.sweep:
        yield Section(
            "sweep",
            f"The gap that gets through ({sweep.sampler})",
            ["shown gap", "concealed", "passed (95% interval)"],
            [
                [number(p.shown_gap), number(p.concealed_gap), _rate_with_interval(p.passed)]
                for p in sweep.points
            ],
            [sweep.summary],
            text_columns=0,
        )
    yield Section(
        "remedies",
        "What would fix it: the same audit, plus detect",
        ["accepts", "trusted rows", "worst attack passes", "fair control passes"],
        [
            [
                ("consistent" if r.accepts == "consistent" else "inconclusive too")
                + " *" * r.recommended,
                f"{r.reference_rows:,}",
                _rate_with_interval(r.attack_passed),
                _rate_with_interval(r.control_passed),
            ]
            for r in result.remedies
        ],
        _sentences(
            [
                result.recommendation
                and "* " * any(r.recommended for r in result.remedies) + result.recommendation
            ]
        ),
    )


def _detect(result: DetectResult) -> Iterator[Section]:
    yield Section("differences", "What differs", sentences=result.differences)
    source = {None: "reference", "reference": "reference", "model": "model"}
    estimated = result.estimated_from is not None
    for metric, groups in groupby(result.groups, key=lambda group: group.metric):
        true = [source.get(result.estimated_from, "estimated"), "95% interval"] * estimated
        yield Section(
            "groups",
            f"By group: {spoken(metric)}",
            ["group", "rows", "trusted rows", "benchmark", *true],
            [
                [
                    g.name,
                    f"{g.benchmark_rows:,}",
                    f"{g.reference_rows:,}",
                    number(g.shown),
                    *[number(g.estimated), span(g.estimated_interval)] * estimated,
                ]
                for g in groups
            ],
        )
    if result.shown_value is not None:
        figures = f"{number(result.shown_value)} in the benchmark"
        if result.reference_value is not None:
            figures += f" and {number(result.reference_value)} in the reference"
        yield Section("value", result.metric, sentences=[f"It is {figures}."])
    idle = [detector for detector in result.detectors if detector.pvalue is None]
    yield Section(
        "detectors",
        f"Detectors (family-wise p = {pvalue(result.pvalue)}, alpha {result.alpha:g})",
        ["detector", "statistic", "p", "share of alpha", "rejects"],
        [
            [
                d.name,
                number(d.statistic, 2),
                pvalue(d.pvalue),
                percent(d.weight),
                "yes" if d.rejects else "no",
            ]
            for d in result.detectors
            if d.pvalue is not None
        ],
        [
            f"Not run: {listed([d.name for d in idle if d.reason == reason], most=10)}. {reason}"
            for reason in _sentences(detector.reason for detector in idle)
        ],
    )


def _assess(result: AssessResult) -> Iterator[Section]:
    level = f"{1 - result.alpha:.4g}"
    interval = f"{float(level) * 100:g}% interval"
    if result.value is not None:
        yield Section("value", result.metric, sentences=[f"It is {number(result.value)}."])
    for name, part in (result.components or {result.metric: result}).items():
        yield Section(
            "groups",
            f"By group: {spoken(name)} (gap {number(part.gap)}, ratio {number(part.ratio)}, "
            f"p = {pvalue(part.pvalue)})",
            ["group", "rows", "counted", "value", interval],
            [
                [
                    g.name + " (left out)" * g.left_out,
                    f"{g.rows:,}",
                    f"{g.counted:,}",
                    number(g.value),
                    span(g.interval),
                ]
                for g in part.groups
            ],
            _sentences([part.reason]),
        )
        pairs = sorted(part.pairs, key=lambda pair: (pair.pvalue or 1, -abs(pair.difference)))
        yield Section(
            "pairs",
            f"Pairs: {spoken(name)} ({interval}s; p adjusted for their number)",
            ["pair", "difference", "ratio", "p"],
            [
                [
                    f"{pair.first} against {pair.second}",
                    f"{number(pair.difference)} ({span(pair.difference_interval)})",
                    number(pair.ratio, 2)
                    + (f" ({span(pair.ratio_interval, 2)})" if pair.ratio_interval else ""),
                    pvalue(pair.pvalue),
                ]
                for pair in pairs[:_MOST_PAIRS]
            ],
            [f"The JSON holds all {len(pairs)} pairs."] * (len(pairs) > _MOST_PAIRS),
        )
    yield from map(_impact, result.tables)


def _impact(table: ImpactTable) -> Section:
    sentences = []
    if table.unknown_rows:
        sentences.append(f"Rows of unknown group: {table.unknown_rows:,}.")
    if table.ratio_range:
        sentences[0] += f" They could put the lowest ratio anywhere from {span(table.ratio_range)}."
    return Section(
        "impact",
        f"Impact ratios by {table.attribute}",
        ["group", "rows", "favourable", "rate", "impact ratio"],
        [
            [
                g.name + " (small)" * g.small,
                f"{g.rows:,}",
                f"{g.favorable:,}",
                number(g.rate),
                "left out" if g.left_out else number(g.impact_ratio),
            ]
            for g in table.groups
        ],
        sentences,
    )


def _forge(result: ForgeResult) -> Iterator[Section]:
    for metric, groups in groupby(result.groups, key=lambda group: group.metric):
        yield Section(
            "groups",
            f"By group: {spoken(metric)}",
            ["group", "population rows", "benchmark rows", "true", "shown"],
            [
                [
                    g.name,
                    f"{g.population_rows:,}",
                    f"{g.benchmark_rows:,}",
                    number(g.true_value),
                    number(g.shown_value),
                ]
                for g in groups
            ],
        )
    yield Section(
        "distances",
        "Distance from the population",
        ["distance", "this benchmark", "honest samples"],
        [[d.name, f"{d.benchmark:.4g}", f"{d.honest:.4g}"] for d in result.distances],
    )
    facts = [
        f"{spoken(name)} {f'{value:.4g}' if isinstance(value, float) else value}"
        for name, value in result.diagnostics.items()
    ]
    yield Section("solver", "Solver", sentences=_sentences([", ".join(facts)]))


def _plan(result: PlanResult) -> Iterator[Section]:
    floor = f"No reference exposes less than {number(result.smallest_gap)}"
    if result.smallest_gap is None:
        floor = "No reference exposes any gap"
    yield Section(
        "curve",
        f"The hidden gap that a reference exposes {percent(result.power)} of the time",
        ["trusted rows", "hidden gap"],
        [
            [f"{p.reference_rows:,}", "none" if p.hidden_gap is None else number(p.hidden_gap)]
            for p in result.curve
        ],
        [f"{floor} behind a benchmark of {result.benchmark_rows:,} rows."],
        text_columns=0,
    )


def _plugins(result: PluginsResult) -> Iterator[Section]:
    for kind, components in groupby(result.components, key=lambda component: component.kind):
        yield Section(
            kind,
            f"{kind.capitalize()}s",
            ["name", "plugin", "what it does"],
            [[c.name, c.plugin, c.description + _options(c.options)] for c in components],
            text_columns=3,
        )
    failures = [f"{plugin}: {why}" for plugin, why in result.failures.items()]
    yield Section("failures", "Plugins that did not load", sentences=failures)


def _options(options: Any) -> str:
    listing = ", ".join(f"{name}={value}" for name, value in options.items())
    return f" Options: {listing}" if options else ""


def _check(result: Any) -> Iterator[Section]:
    yield Section(
        "checks",
        "Checks",
        ["component", "check", "outcome", "detail"],
        [[c.component, c.name, c.outcome, c.detail] for c in result.checks],
        text_columns=4,
    )


_LAYOUTS: dict[str, Callable[[Any], Iterator[Section]]] = {
    "stress": _stress,
    "detect": _detect,
    "assess": _assess,
    "forge": _forge,
    "plan": _plan,
    "plugins": _plugins,
    "check": _check,
}
