"""Programs written for a release keep working, and what they stored still opens."""

import json
import shutil

import awkward
import pinned
import pytest

import fairness_adversary as fa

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
            if (name, parameter) == ("command stress --jobs", "default"):  # It changes no result.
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


STORED = [path for release in RELEASES for path in sorted(release.glob("*.*.json"))]


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_a_stored_result_opens_whole_and_still_shows_itself(path):
    result, stored = fa.load_result(path), json.loads(path.read_text())
    assert_holds(result.to_dict(), stored | {"format": result.to_dict()["format"]})
    assert stored["headline"][:20] in str(result)
    assert "<h1>" in result.to_html()
    assert len(result.to_frame())


@pytest.mark.parametrize("name", ["forge", "detect", "assess-unbounded", "plan", "stress-blind"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_reads_back_equal_however_the_shell_saved_it(name, encoding, tmp_path):
    result = pinned.RUNS[name]()
    (path := tmp_path / "result.json").write_text(result.to_json(), encoding=encoding)
    assert fa.load_result(path) == result


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[1]", "no result"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "newer release"),
        (lambda text: text.replace('"command": "detect"', '"command": "later"'), "newer release"),
        (lambda text: text.replace('"unrepresentative"', '"fine"'), "In verdict"),
        (lambda text: text.replace('"rejects": true', '"rejects": "no"'), "detectors.0.rejects"),
    ],
)
def test_a_damaged_or_newer_result_is_refused_with_the_place(damage, message, tmp_path):
    text = (RELEASES[0] / "detect.result.json").read_text()
    (path := tmp_path / "result.json").write_text(damage(text))
    with pytest.raises(fa.InputError, match=message):
        fa.load_result(path)


def test_a_run_resumes_with_the_size_and_features_that_it_began_with(tmp_path):
    saved = shutil.copy(RELEASES[0] / "awkward.jsonl", tmp_path / "run.jsonl")
    resumed, fresh = awkward.stress(save=saved, resume=True), awkward.stress()
    assert (resumed.size, resumed.outcome, fresh.size) == (340, "fooled", 400)
    assert "person" in fresh.headline
