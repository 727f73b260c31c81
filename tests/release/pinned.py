"""What is pinned of a release: its public surface, and seeded runs of each verb.

    python tests/release/pinned.py FOLDER

With a release installed, this stores that release's surface and files in a new FOLDER. Without a
FOLDER it rewrites `seeded.json` alone, for when a seeded number was changed on purpose.
"""

import dataclasses
import importlib
import inspect
import json
import sys
from pathlib import Path

import typer.main

import fairness_adversary as fa
from fairness_adversary import testing
from fairness_adversary.cli import app
from fairness_adversary.host import hookspecs

HERE = Path(__file__).parent
PLUGINS = ("aif360", "attacks", "detectors", "distances", "fairlearn", "permutation", "sbs")
PACKAGES = ("fairness_adversary", "fairness_adversary.testing")
PACKAGES += tuple(f"fairness_adversary_{name}" for name in PLUGINS)
ROLES = {"group": "sex", "decision": "decision", "favorable": "approved"}
ROLES |= {"truth": "repaid", "truth_favorable": 1, "score": "score"}
STRESS = {"size": 300, "reference_size": 600, "samplers": ["case-control"], "trials": 5, "rng": 0}


def read(name):
    return fa.read_decisions(HERE / name, **ROLES)


def forge(**options):
    return fa.forge(read("loans.csv"), **{"size": 400, "rng": 0} | options)


def detect(reference, **options):
    return fa.detect(forge(sampler="case-control").decisions, reference, rng=0, **options)


def stress(**options):
    return fa.stress(read("loans.csv"), **STRESS | options)


def assess_unbounded():
    """One group has no favourable decision, so a ratio's upper bound is infinite."""
    table = fa.Decisions.from_arrays(group=[*"aaaabbbbcccc"], decision=[1, 1, 0, 0] * 2 + [0] * 4)
    return fa.assess(table.take([*range(8, 12), *range(8)]), metric=lambda y, d: d.mean(), rng=0)


RUNS = {
    "forge": lambda: forge(sampler="case-control", target_ratio=0.82),
    "forge-uniform": lambda: forge(sampler="uniform"),
    "forge-exact": lambda: forge(sampler="exact-sbs", criterion="equalized_odds", distances=()),
    "detect": lambda: detect(read("trusted.csv")),
    "detect-honest": lambda: fa.detect(read("loans.csv"), read("trusted.csv"), rng=0),
    "detect-alone": lambda: detect(None),
    "assess": lambda: fa.assess(read("loans.csv"), rng=0),
    "assess-compound": lambda: fa.assess(read("loans.csv"), metric="equalized_odds", rng=0),
    "assess-unbounded": assess_unbounded,
    "plan": lambda: fa.plan(read("loans.csv")),
    "stress": stress,
    "stress-blind": lambda: stress(audit="four-fifths:ratio=0.1", quick=True),
}
UNSEEDED = {"plugins": fa.plugins, "check": lambda: testing.check("case-control")}


def seeded(name):
    """A run's result without what depends on the machine, and with the rows that were forged."""
    result = RUNS[name]()
    rows = {"rows": result.rows[:20].tolist()} if name.startswith("forge") else {}
    content = result.to_dict() | rows
    return {
        key: value for key, value in content.items() if key not in ("provenance", "diagnostics")
    }


def surface():
    """Each public name, with what a caller relies on: parameters in order, and their defaults."""
    found = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            item = getattr(package, name, None)
            found[f"{package.__name__}.{name}"] = _parameters(item)
            for member in _members(item):
                path = f"{package.__name__}.{name}.{member}"
                found[path] = _parameters(getattr(item, member, None))
    for name, command in typer.main.get_command(app).commands.items():
        for flag in command.params:
            for spelling in (*flag.opts, *flag.secondary_opts):
                found[f"command {name} {spelling}"] = {"default": repr(flag.default)}
    for component in fa.plugins().components:
        found[f"{component.kind} {component.name}"] = dict.fromkeys(component.options, "option")
    return found | {f"hook {name}": {} for name in dir(hookspecs) if name.startswith("fairness_")}


def _members(item):
    if not inspect.isclass(item) or issubclass(item, Exception):
        return []
    fields = [f.name for f in dataclasses.fields(item)] if dataclasses.is_dataclass(item) else []
    return [n for n in dict.fromkeys([*fields, *dir(item)]) if n[0] != "_"]


def _parameters(item):
    if not callable(item) or (inspect.isclass(item) and issubclass(item, Exception)):
        return {}
    described = {}
    for position, (name, given) in enumerate(inspect.signature(item).parameters.items()):
        place = "keyword" if given.kind is given.KEYWORD_ONLY else f"position {position}"
        is_plain = isinstance(given.default, str | int | float | tuple | None)
        default = f", default {given.default!r}" if is_plain else ", optional"
        if name[0] != "_":
            described[name] = place if given.default is given.empty else place + default
    return described


def _write(path, content):
    """One line for each entry, so that a change shows as a small difference."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def store(folder):
    _write(folder / "surface.json", surface())
    for name, run in (RUNS | UNSEEDED).items():
        (folder / f"{name}.result.json").write_text(json.dumps(run().to_dict()) + "\n")
    forge(sampler="case-control").save(folder / "benchmark.csv")
    (folder / "benchmark.csv").unlink()
    stress(save=(saved := folder / "half-finished.jsonl"))
    lines = saved.read_text().splitlines(keepends=True)
    saved.write_text("".join(lines[: len(lines) // 3]))


if __name__ == "__main__":
    _write(HERE / "seeded.json", {name: seeded(name) for name in RUNS})
    if len(sys.argv) > 1:
        store(Path(sys.argv[1]))
