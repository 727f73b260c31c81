"""Runs the manual's ```python and ```sh blocks. The README's set-up lines are CI's own."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fairness_adversary as fa
from fairness_adversary.cli import app

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("tutorials/*.md")])
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        else:
            lines = code.replace("\\\n", " ").splitlines()
            yield from (shlex.split(x)[1:] for x in lines if x.startswith("fairness-adversary "))


def name(page):
    return str(page.relative_to(ROOT))


# The tutorials' recipes download data, so their own tests run them on local copies.
OFFLINE = [page for page in PAGES if page.parent.name != "tutorials" and any(examples(page))]


@pytest.mark.parametrize("page", OFFLINE, ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fa.lending_table(4000, rng=0).to_csv("loans.csv", index=False)
    fa.lending_table(1500, rng=1).to_csv("trusted.csv", index=False)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, name(page), "exec"), namespace)
        else:
            done = CliRunner().invoke(app, example, catch_exceptions=False)
            assert done.exit_code == 0, done.output


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
