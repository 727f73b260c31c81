"""`--help` is short, `--help-all` is whole, and neither lists a flag that the verb refuses."""

import re
import shlex

import pytest
import typer
from typer.testing import CliRunner

import fairness_adversary as fa
from fairness_adversary.cli import app

COMMANDS = typer.main.get_command(app).commands
ROLES = "--group sex --decision decision --favorable approved"
#: The quickest call of each verb that reads a table.
CALLS = {
    "assess": f"assess loans.csv {ROLES} --no-scan",
    "detect": f"detect loans.csv {ROLES}",
    "plan": f"plan loans.csv {ROLES}",
    "forge": f"forge loans.csv {ROLES} --attack case-control --size 200 --out forged.csv",
    "stress": f"stress loans.csv {ROLES} --attack case-control --trials 3 --quick",
    "compare": f"compare loans.csv {ROLES} --attack case-control --detector gap --trials 2 --quick",
    "draw": f"draw loans.csv {ROLES} --id application_id --total 1200",
}


def listed(name, flag):
    shown = CliRunner().invoke(app, [name, flag], env={"COLUMNS": "200"})
    assert shown.exit_code == 0
    return re.findall(r"^[│|] [ *]{0,3}(--[a-z-]+)", shown.stdout, re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_short_help_is_a_part_of_the_whole(name):
    short, whole = listed(name, "--help"), listed(name, "--help-all")
    assert "--help-all" in short and len(short) <= 15
    assert set(short) < set(whole)


def test_the_help_of_stress_opens_with_the_audit():
    assert listed("stress", "--help")[:2] == ["--audit", "--audit-command"]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_parses(name):
    command = COMMANDS[name]
    command.make_context(name, shlex.split(command.callback.help.example))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    "words", ["--weight age", "--unit person", "--within housing", "--short --html page.html"]
)
def test_a_flag_is_listed_if_the_verb_takes_it(name, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans = fa.lending_table(1200, rng=0)
    loans.assign(person=loans.index // 2).to_csv("loans.csv", index=False)
    done = CliRunner().invoke(app, f"{CALLS[name]} {words}".split(), catch_exceptions=False)
    assert (words.split()[0] in listed(name, "--help-all")) == (done.exit_code == 0), done.output
