"""Flags, keywords and keys of --config are one set of options."""

import inspect
import json
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.core
import typer.main
from typer.testing import CliRunner

import fairness_adversary as fa
from fairness_adversary.cli import app, main

ENGAGEMENT = """
group = ["sex"]
decision = "decision"
favorable = "approved"
min-share = 0.01
ratio = 0.9
adverse_ratio = "none"
total = 2000

[assess]
alpha = 0.01
"""


@pytest.fixture
def run(loans_csv, monkeypatch):
    monkeypatch.chdir(loans_csv.parent)

    def run(line, config=ENGAGEMENT, encoding="utf-8"):
        Path("audit.toml").write_text(config, encoding=encoding, newline="\r\n")
        words = [*line.split(), "--config", "audit.toml"]
        return CliRunner().invoke(app, words, catch_exceptions=False, env={"COLUMNS": "200"})

    return run


def options_of(done):
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)["provenance"]["options"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_config_serves_each_command_and_a_section_only_its_own(run, encoding):
    assessed = options_of(run("assess loans.csv --json", encoding=encoding))
    asked = {"min_share": 0.01, "ratio": 0.9, "gap": 0.1, "adverse_ratio": None, "alpha": 0.01}
    assert assessed.items() >= asked.items()
    detected = options_of(run("detect loans.csv --json"))
    assert (detected["group"], detected["ratio"], detected["alpha"]) == (["sex"], 0.9, 0.05)


def test_flags_override_the_config(run):
    options = options_of(run("assess loans.csv --json --group housing --alpha 0.1 --ratio none"))
    assert (options["group"], options["alpha"], options["ratio"]) == (["housing"], 0.1, None)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("min_shares = 0.02", "'min_shares'"),
        ("[assess]\ntotal = 3", "'assess.total'"),
        ("[asses]\nalpha = 0.1", "'asses'"),
        ('decision = ["a", "b"]', "one value"),
        ('drop_undecided = "no"', "true or false"),
        ("group = sex", "line 1"),
    ],
)
def test_a_mistake_in_the_config_is_refused(run, config, message):
    done = run("assess loans.csv --group sex", config)
    assert (done.exit_code, message in done.stderr) == (2, True)


@pytest.mark.parametrize("repeated", ["--decision a --decision b", "--alpha 0.1 --alpha=0.2"])
def test_a_flag_that_takes_one_value_is_refused_twice(run, repeated):
    done = run(f"assess loans.csv {repeated}")
    assert (done.exit_code, "more than once" in done.stderr) == (2, True)


def test_the_config_is_never_replaced(run):
    assert run("assess loans.csv --html audit.toml --overwrite").exit_code == 2


@pytest.mark.parametrize("verb", ["assess", "compare", "detect", "forge", "plan", "stress"])
def test_every_keyword_of_a_verb_is_a_flag(verb):
    flags = {flag.name for flag in typer.main.get_command(app).commands[verb].params}
    _, *keywords = inspect.signature(getattr(fa, verb)).parameters
    assert set(keywords) - flags <= {"model", "executor"}


def test_a_message_names_the_keyword_in_python_and_the_flag_in_the_command(run, lending):
    with pytest.raises(fa.InputError, match=r"^min_share must"):
        fa.assess(lending, min_share=2)
    assert "Error: --min-share must" in run("assess loans.csv --min-share 2").stderr


def test_a_wildcard_stays_a_label_on_windows(loans_csv, monkeypatch, capsys):
    monkeypatch.chdir(loans_csv.parent)
    Path("x").touch()
    roles = ["--group", "sex", "--decision", "decision", "--favorable", "approved"]
    words = ["assess", "loans.csv", *roles, "--json", "--title", "?"]
    monkeypatch.setattr(sys, "argv", ["fairness-adversary", *words])
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit):
        main()
    assert json.loads(capsys.readouterr().out)["cover"]["title"] == "?"
