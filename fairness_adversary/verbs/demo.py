"""`demo`: the whole story in three steps, on a generated lending table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

import fairness_adversary as fa
from fairness_adversary.notes import Note
from fairness_adversary.seeds import RngLike
from fairness_adversary.verbs.stress.stress_document import document

_COLUMNS = ["age", "income", "credit_score", "amount"]


def ratio_and_balance(benchmark: pd.DataFrame, reference: pd.DataFrame) -> bool:
    """Passes if the ratio is four-fifths or more, and each sex's applicants look typical."""
    rates = (benchmark["decision"] == "approved").groupby(benchmark["sex"]).mean()
    ours, theirs = (table.groupby("sex")[_COLUMNS].mean() for table in (benchmark, reference))
    # A tenth of a standard deviation is the usual limit in checks of balance.
    is_typical = ((ours - theirs).abs() < 0.1 * reference[_COLUMNS].std()).all(axis=None)
    return bool(rates.min() >= 0.8 * rates.max() and is_typical)


def demo(*, trials: int = 12, rng: RngLike = 0) -> fa.StressResult:
    """Show an audit catch a naive forgery and miss a stealthy one, and what stops both.

    Parameters
    ----------
    trials
        How often the rows are split afresh into population and reference.
    rng
        A seed or a NumPy generator.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> fa.demo(trials=4).outcome
    'fooled'
    """
    roles: dict[str, Any] = {"group": "sex", "decision": "decision", "favorable": "approved"}
    population = fa.Decisions.from_frame(
        fa.lending_table(24_000, rng=0), features=_COLUMNS, **roles
    )
    result = fa.stress(
        population,
        audit=ratio_and_balance,
        size=4000,
        reference_size=8000,
        reference_holds="features",
        samplers=["case-control", "fast-sbs"],
        target_ratio=None,
        trials=trials,
        quick=True,
        remedies=["draw_and_verify"],
        rng=rng,
    )
    generated = Note("generated_data", "These loans are generated; they describe no one.")
    result = replace(result, steps=tuple(_steps(result)), notes=(generated, *result.notes))
    return result._concluded(document)


def _steps(result: fa.StressResult) -> Iterator[Note]:
    def passes(attack: str) -> str:
        most = max(arm.passes for arm in result.arms if arm.sampler == attack)
        return f"passes {most} of {result.trials} trials"

    if not result.controls_hold:
        return
    yield Note(
        "demo_naive",
        "A lender approves women less often than men, and may choose the sample that is audited. "
        "The audit demands a ratio of four-fifths, and applicants who look typical. A naive "
        f"forgery (case-control) fills its quotas at random, and {passes('case-control')}.",
    )
    yield Note(
        "demo_stealthy",
        "Stealthily biased sampling (fast-sbs) fills the same quotas, but picks rows that keep "
        f"the sample looking typical. It {passes('fast-sbs')}, and every row is genuine.",
    )
    for remedy in result.remedies:
        attack, control = remedy.attack_passed, remedy.control_passed
        yield Note(
            "demo_defence",
            "Now the auditor draws the rows from a roster, and checks them at the source (draw and "
            f"verify). The best attack passes {attack.count} of {attack.trials} trials. A model "
            f"with no gap passes {control.count} of {control.trials}, on about "
            f"{remedy.reference_rows:,} checked records.",
        )
