import textwrap

import numpy as np
import pytest

import fairness_adversary as fa

EVENLY = """
def evenly(population, quota, *, rng):
    return (quota.counts / quota.sizes)[quota.cells] * {factor}

@fa.hookimpl
def fairness_samplers():
    return {{"{name}": evenly}}
"""


@pytest.fixture
def plugin(tmp_path):
    def write(code):
        path = tmp_path / "mine.py"
        path.write_text("import fairness_adversary as fa\n" + textwrap.dedent(code))
        return fa.use_plugins(path)

    return write


def test_a_file_is_a_plugin_inside_the_block_alone(plugin, lending):
    with plugin(EVENLY.format(name="evenly", factor=1)):
        assert fa.forge(lending, size=200, sampler="evenly", rng=0).shown_gap < 0.02
        assert fa.forge(lending, size=200, sampler="blended-sbs:first=evenly", rng=0).converged
    with pytest.raises(fa.InputError, match="no sampler 'evenly'"):
        fa.find_component("sampler", "evenly")


def test_another_plugin_changes_no_result(plugin, lending):
    def run():
        return fa.detect(lending.take(np.arange(300)), lending.take(np.arange(300, 900)), rng=0)

    alone = run()
    with plugin("@fa.hookimpl\ndef fairness_detectors():\n    return {'aaa': print}"):
        assert run() == alone


def test_a_plugin_that_fails_to_import_costs_only_itself(plugin):
    with plugin("import no_such_module"), pytest.warns(UserWarning, match="mine.py"):
        listing = fa.plugins()
    assert "no_such_module" in listing.failures["mine.py"]
    assert "fast-sbs" in [component.name for component in listing.components]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("@fa.hookimpl\ndef fairness_sampler():\n    return {}", "fairness_sampler'"),
        ("def fairness_samplers():\n    return {}", "without @hookimpl"),
        ("@fa.hookimpl\ndef fairness_samplers(rng):\n    return {}", "faulty hook"),
        ("@fa.hookimpl\ndef fairness_samplers():\n    return []", "must return a mapping"),
        (EVENLY.format(name="fast-sbs", factor=1), "'sbs' and 'mine.py' both register"),
        (EVENLY.format(name="evenly", factor=0.9), "broke its quota"),
        (EVENLY.format(name="evenly", factor=-1), "between 0 and 1"),
        (EVENLY.format(name="evenly", factor="float('nan')"), "between 0 and 1"),
        (EVENLY.format(name="evenly", factor="(1 / 0)"), "ZeroDivisionError"),
    ],
)
def test_faults_name_the_plugin(plugin, lending, code, message):
    with plugin(code), pytest.raises(fa.PluginError, match=message) as error:
        fa.forge(lending, size=100, sampler="evenly")
    assert "mine.py" in str(error.value)


def test_options_are_converted_by_their_annotations():
    audit = fa.find_component("audit", "hardened:accept=inconclusive, tolerance=0.05")
    assert (audit.accept, audit.tolerance) == ("inconclusive", 0.05)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("fast-sbs:solvr=paper", "plugin 'sbs'.*no option 'solvr'.*solver"),
        ("fast-sbs:solver=magic", "plugin 'sbs'.*paper"),
        ("blended-sbs:weight=half", "a number"),
        ("fast-sbs:paper", "option=value"),
        ("fastsbs", "Did you mean 'fast-sbs'"),
    ],
)
def test_bad_specs(spec, message):
    with pytest.raises(fa.InputError, match=message):
        fa.find_component("sampler", spec)


def test_a_nan_statistic_never_becomes_a_small_p_value(lending):
    def careless(benchmark, reference, *, context, rng):
        return fa.Evidence(statistic=float("nan"), pvalue=0.001)

    result = fa.detect(lending, lending, detectors=[careless], rng=0)
    assert (result.pvalue, result.detectors[0].pvalue) == (None, None)
    assert result.detectors[0].reason
