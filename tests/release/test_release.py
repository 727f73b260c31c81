"""Programs written for a release keep working, and what they stored still opens."""

import json
import shutil

import pinned
import pytest

RELEASES = sorted(pinned.HERE.glob("format-*"))
SEEDED = json.loads((pinned.HERE / "seeded.json").read_text())


def assert_holds(now, then, path=""):
    """Everything that was there still is. More keys may have come."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{path}/{key} is gone"
            assert_holds(now[key], value, f"{path}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}/{position}")
    else:
        assert now == (pytest.approx(then, 1e-5) if isinstance(then, float) else then), path


def key_paths(content):
    if isinstance(content, list):
        return set().union(*map(key_paths, content))
    items = content.items() if isinstance(content, dict) else ()
    return {(key, *rest) for key, value in items for rest in {(), *key_paths(value)}}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_no_name_parameter_or_flag_is_gone_and_no_new_parameter_is_required(release):
    now, then = pinned.surface(), json.loads((release / "surface.json").read_text())
    for name, parameters in then.items():
        for parameter, promise in parameters.items():
            if parameter == "default" and promise == "None":  # A required flag may become optional.
                continue
            assert now[name][parameter].startswith(promise), (name, parameter)
        assert all(
            "," in now[name][new] or "option" in now[name][new]
            for new in now[name].keys() - parameters.keys()
        ), name


@pytest.mark.parametrize("name", SEEDED)
def test_a_seed_gives_the_pinned_result_under_the_released_keys(name):
    now = pinned.seeded(name)
    assert_holds(now, SEEDED[name])
    for release in RELEASES:
        then = json.loads((release / f"{name}.result.json").read_text())
        gone = key_paths(then) - key_paths(now)
        assert {path[0] for path in gone} <= {"provenance", "diagnostics"}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_half_finished_run_resumes_and_keeps_its_trials(release, tmp_path):
    saved = shutil.copy(release / "half-finished.jsonl", tmp_path / "run.jsonl")
    before = saved.read_text()
    result = pinned.stress(save=saved, resume=True)
    assert saved.read_text().startswith(before)
    then = json.loads((release / "stress.result.json").read_text())
    assert result.outcome == then["outcome"]
    assert [arm.passes for arm in result.arms] == [arm["passes"] for arm in then["arms"]]
