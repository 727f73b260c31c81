import io
from dataclasses import replace

import pytest
from report_samples import EVERY, FOREIGN, MARKUP, sample
from rich.cells import cell_len
from rich.console import Console

from fairness_adversary.reports.terminal import remarks, render, render_text
from fairness_adversary.wording import number, span


@pytest.mark.parametrize("name", EVERY)
def test_text_fits_eighty_columns_with_nothing_cut_off(name):
    text = render_text(sample(name), width=80)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text
    assert " ".join(sample(name).headline.split()[:3]) in text


def test_long_names_wrap_before_figures_do():
    result = sample("odd names")
    text = render_text(result, width=80)
    assert all(span(group.interval) in text for group in result.groups)
    whole = [f"{number(p.difference)} ({span(p.difference_interval)})" for p in result.pairs]
    assert sum(figures in text for figures in set(whole)) >= 14


def test_names_are_not_read_as_markup():
    text = render_text(sample("odd names"), width=200)
    assert all(name in text for name in (*MARKUP, *FOREIGN[:2]))
    assert "Impact ratios by [red]" in text


def test_names_cannot_steer_the_terminal():
    result, wipe = sample("assess"), "\x1b[2J"
    groups = (replace(result.groups[0], name=wipe),)
    result = replace(result, headline=wipe, notes=(wipe,), groups=groups)
    output = io.StringIO()
    Console(file=output, force_terminal=True).print(render(result))
    assert wipe not in output.getvalue() + "".join(remarks(result))
    assert output.getvalue().count(r"\x1b[2J") == 2


def test_errors_and_skips_get_a_column_only_where_there_are_some():
    def header(name):
        lines = render_text(sample(name)).splitlines()
        return next(line for line in lines if line.startswith("benchmark ")).split()[-1]

    names = ["quick", "broken audit", "skipped attack"]
    assert [header(name) for name in names] == ["ratio", "errors", "skipped"]


def test_remarks_give_the_columns_used_and_the_seed():
    *_, columns, seed = remarks(sample("forge"), details=True)
    assert "1,500 rows. group: sex;" in columns
    assert "number: income and credit_score" in columns
    assert seed == "Seed 0."
