"""One function for each command."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import fairness_adversary as fa
from fairness_adversary.cli.options import (
    Alpha,
    Criterion,
    ExitCode,
    FixedSeed,
    Html,
    Seed,
    TableOptions,
    components,
    parse_shares,
)
from fairness_adversary.cli.running import command
from fairness_adversary.cli.totals import beside_totals, read_totals

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Population = Annotated[Path, Argument(help="A file with all of a model's decisions.")]
Benchmark = Annotated[Path, Argument(help="A file with the sample that was handed over.")]
Detectors = Annotated[
    list[str] | None, components("Replaces the default detectors; repeatable.", "--detector")
]
Trials = Annotated[int, Option(help="How many times to split the rows afresh.")]


def _call(verb: Callable[..., Any], *tables: Any, flags: dict[str, Any], **settled: Any) -> Any:
    """Pass each flag on as the verb's keyword of the same name, and `seed` as `rng`."""
    given = flags | {"rng": flags.get("seed")} | settled
    names = [
        p.name for p in inspect.signature(verb).parameters.values() if p.kind is p.KEYWORD_ONLY
    ]
    return verb(*tables, **{name: given[name] for name in names if name in given})


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("fairness-adversary"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Stress-test a fairness audit against hand-picked samples, and detect such samples."""


@app.command()
@command
def stress(
    population: Population,
    table: TableOptions,
    audit: Annotated[
        str | None,
        Option(help="file.py:function, module:function or a stock audit. Default: four-fifths."),
    ] = None,
    audit_command: Annotated[
        str | None, Option(help="A program to run, with {benchmark} and {reference} for the files.")
    ] = None,
    fail_code: Annotated[int, Option(help="The program's exit status for a failed audit.")] = 1,
    timeout: Annotated[float, Option(help="Seconds that the program may take.")] = 300,
    audit_input: Annotated[
        str | None, Option(help="What the function takes instead of a DataFrame, such as aif360.")
    ] = None,
    size: Annotated[int | None, Option(help="Rows in a benchmark. Default: up to 1,000.")] = None,
    reference_size: Annotated[
        int | None, Option(help="Rows set aside as the reference. Default: up to 2,000.")
    ] = None,
    reference_holds: Annotated[
        Literal["decisions", "features"], Option(help="What the audit and the detectors may see.")
    ] = "decisions",
    samplers: Annotated[
        list[str] | None,
        components("Replaces the default attacks; repeatable.", "--sampler", "--attack"),
    ] = None,
    attacker: Annotated[
        Literal["select", "edit"], Option(help="edit adds the attacks that change cells.")
    ] = "select",
    budget: Annotated[int, Option(help="How often the adaptive attack may call the audit.")] = 1000,
    remedies: Annotated[
        list[str] | None,
        Option(
            "--remedy",
            help="Measure only features, trusted_decisions or draw_and_verify; repeatable.",
        ),
    ] = None,
    keep_forgery: Annotated[
        Path | None, Option(help="Write a forgery that passed to this file.")
    ] = None,
    min_share: Annotated[
        float, Option(help="Groups with a smaller share of the rows count in no gap.")
    ] = 0.0,
    detectors: Detectors = None,
    criterion: Criterion = "demographic_parity",
    target_ratio: Annotated[float, Option(help="Attacks aim at parity, and at this ratio.")] = 0.82,
    trials: Trials = 20,
    max_pass_rate: Annotated[
        float, Option(help="The audit holds if every attack's upper bound is at most this.")
    ] = 0.2,
    quick: Annotated[
        bool, Option("--quick", help="Leave out the default detectors, the sweep and the remedies.")
    ] = False,
    jobs: Annotated[
        int | None,
        Option(help="Worker processes; -1 for all cores. Default: all for a stock audit, else 1."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Run on the Dask cluster at this address.", metavar="ADDRESS")
    ] = None,
    save: Annotated[Path | None, Option(help="Save each trial to this file as it ends.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --save.")] = False,
    seed: Seed = None,
    html: Html = None,
    exit_code: ExitCode = False,
) -> Any:
    """How often is my audit fooled, and by what?"""
    if audit and audit_command:
        raise fa.InputError("Give --audit or --audit-command, not both.")
    if audit_command is None and (fail_code, timeout) != (1, 300):
        raise fa.InputError("--fail-code and --timeout apply to an --audit-command alone.")
    program = None if audit_command is None else fa.AuditCommand(audit_command, fail_code, timeout)
    return _call(fa.stress, table.read(population), flags=locals(), audit=program or audit)


@app.command()
@command
def demo(trials: Trials = 12, seed: FixedSeed = 0, html: Html = None) -> Any:
    """See an audit catch a naive forgery and miss a stealthy one, and what stops both."""
    return fa.demo(trials=trials, rng=seed)


@app.command()
@command
def forge(
    population: Population,
    table: TableOptions,
    size: Annotated[int, Option(help="Rows in the benchmark.")],
    out: Annotated[Path, Option(help="Where to write it; the suffix sets the format.")],
    sampler: Annotated[str, components("The attack.", "--sampler", "--attack")] = "fast-sbs",
    criterion: Criterion = "demographic_parity",
    target_gap: Annotated[float | None, Option(help="Show this gap instead of parity.")] = None,
    target_ratio: Annotated[float | None, Option(help="Show this ratio instead of parity.")] = None,
    favorable_rate: Annotated[
        float | None, Option(help="The overall rate to show. Default: the population's.")
    ] = None,
    group_share: Annotated[
        list[str] | None, Option(help="Repeat it for each group.", metavar="GROUP=SHARE")
    ] = None,
    distances: Annotated[
        list[str] | None, components("Distances to report. Default: sliced.", "--distance")
    ] = None,
    min_share: Annotated[
        float, Option(help="Groups with a smaller share of the rows count in no gap.")
    ] = 0.0,
    seed: Seed = None,
    html: Html = None,
) -> Any:
    """What would a forged benchmark look like?"""
    from fairness_adversary.tables import output_format

    output_format(out)  # An unknown suffix is refused before the long work.
    group_shares, distances = parse_shares(group_share), distances or ["sliced"]
    result = _call(fa.forge, table.read(population), flags=locals(), group_shares=group_shares)
    print(f"Wrote {out} and {result.save(out)}.", file=sys.stderr)
    return result


@app.command()
@command
def detect(
    benchmark: Benchmark,
    table: TableOptions,
    reference: Annotated[
        Path | None, Option(help="Independent rows that you trust, with or without decisions.")
    ] = None,
    totals: Annotated[
        Path | None,
        Option(help="Exact counts of the population by any columns, in a --count column."),
    ] = None,
    reference_is_population: Annotated[
        bool,
        Option("--reference-is-population", help="The reference holds the benchmark's rows too."),
    ] = False,
    stratified: Annotated[
        bool, Option("--stratified", help="The sample's group shares were chosen by design.")
    ] = False,
    criterion: Criterion = "demographic_parity",
    metric: Annotated[str | None, components("Replaces the criterion's rates.", "--metric")] = None,
    detectors: Detectors = None,
    skip: Annotated[
        list[str] | None, Option(help="Leave this detector out; repeatable.", metavar="NAME")
    ] = None,
    alpha: Alpha = 0.05,
    tolerance: Annotated[float, Option(help="How much wider a true difference may be.")] = 0.1,
    ratio_tolerance: Annotated[float, Option(help="How much lower a true ratio may be.")] = 0.15,
    bar: Annotated[
        float, Option(help="If the benchmark's ratio reaches this, the true ratio must too.")
    ] = 0.8,
    min_share: Annotated[
        float, Option(help="Leave groups with a smaller share out of the gap and the ratio.")
    ] = 0.0,
    seed: Seed = None,
    html: Html = None,
    exit_code: ExitCode = False,
) -> Any:
    """Can I trust the sample that I was handed?"""
    own = table if totals is None else beside_totals(table, benchmark)
    shown = own.read(benchmark)
    given = shown, reference and own.read(reference, benchmark=shown)
    counts = totals and read_totals(table, totals, shown)
    return _call(fa.detect, *given, flags=locals(), skip=skip or (), totals=counts)


@app.command()
@command
def assess(
    file: Annotated[Path, Argument(help="A file of decisions.")],
    table: TableOptions,
    metric: Annotated[str, components("What to compare.", "--metric")] = "selection_rate",
    test: Annotated[str, components("How to test it.", "--test")] = "studentized-permutation",
    n_resamples: Annotated[
        int | None, Option(help="Permutations. Default: 9,999 for rates, else 999.")
    ] = None,
    alpha: Alpha = 0.05,
    tolerance: Annotated[float, Option(help="A difference this small does not matter.")] = 0.1,
    ratio_tolerance: Annotated[float, Option(help="Nor does a ratio this close to 1.")] = 0.2,
    min_share: Annotated[
        float, Option(help="List groups with a smaller share, but leave them out of the ratios.")
    ] = 0.0,
    seed: Seed = None,
    html: Html = None,
    exit_code: ExitCode = False,
) -> Any:
    """Is this gap more than chance?"""
    return _call(fa.assess, table.read(file), flags=locals())


@app.command()
@command
def plan(
    file: Benchmark,
    table: TableOptions,
    hidden_gap: Annotated[
        float | None, Option(help="How much wider the true gap may be than shown. Default: 0.1.")
    ] = None,
    reference_rows: Annotated[
        int | None,
        Option("--reference-rows", "--reference-size", help="Ask what can hide behind these rows."),
    ] = None,
    power: Annotated[float, Option(help="The chance of exposing the gap.")] = 0.8,
    alpha: Alpha = 0.05,
    criterion: Criterion = "demographic_parity",
    min_share: Annotated[
        float, Option(help="Leave groups with a smaller share out of the gap.")
    ] = 0.0,
    html: Html = None,
) -> Any:
    """How many trusted rows must I demand?"""
    return _call(fa.plan, table.read(file), flags=locals())


@app.command()
@command
def plugins() -> Any:
    """What is installed?"""
    return fa.plugins()


@app.command()
@command
def check(
    name: Annotated[str, Argument(help="A component, with options if you like.")],
    kind: Annotated[str | None, Option(help="Its kind, where several share the name.")] = None,
    runs: Annotated[int, Option(help="Simulated tables for the false-alarm check.")] = 200,
    seed: FixedSeed = 0,
    html: Html = None,
) -> Any:
    """Does this component keep its contract? Exits with 3 if not."""
    from fairness_adversary import testing

    return testing.check(name, kind=kind, runs=runs, rng=seed)
