"""What would fix it: the same benchmarks, against the user's audit plus `detect`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from fairness_adversary.results.base import Reason
from fairness_adversary.results.stress import Arm, Remedy, Share
from fairness_adversary.verbs.stress.journal import Journal
from fairness_adversary.verbs.stress.rates import judged, share
from fairness_adversary.verbs.stress.trial import FAIR_CONTROL

Accepts = Literal["consistent", "inconclusive"]

#: A remedy must keep this much of the fair control's pass rate.
_KEEPS = 0.8


def find_remedies(
    arms: Sequence[Arm], worst: Arm, sizes: Sequence[int], journal: Journal, max_pass_rate: float
) -> tuple[tuple[Remedy, ...], str | None]:
    """Every remedy that was measured, and one recommendation if the audit was fooled."""
    attacks = [arm.name for arm in arms if arm.kind == "attack"]
    policies: tuple[Accepts, ...] = ("consistent", "inconclusive")
    before = arms[0].pass_rate or 0
    remedies = [
        _measure(attacks, size, accepts, journal, max_pass_rate, _KEEPS * before)
        for accepts in policies
        for size in sizes
    ]
    if (worst.pass_rate or 0) <= max_pass_rate:
        return tuple(remedies), None
    # Among equals the strict rule comes first, as only it bounds what an untried attack could hide.
    adequate = (remedy for remedy in remedies if remedy.adequate)
    best = min(adequate, key=lambda r: _rate(r.attack_passed), default=None) or max(
        remedies, key=lambda r: (_rate(r.control_passed) - _rate(r.attack_passed), r.reference_rows)
    )
    advice = Reason("add_detect", remedy=best, attack_before=worst.pass_rate, control_before=before)
    return tuple(replace(r, recommended=r is best) for r in remedies), advice


def _measure(
    attacks: Sequence[str],
    size: int,
    accepts: Accepts,
    journal: Journal,
    most_attacks: float,
    least_controls: float,
) -> Remedy:
    def passed(arm: str) -> Share:
        verdicts = (trial.verdicts.get(str(size)) for trial in judged(journal.of(arm)))
        return share(verdict in ("consistent", accepts) for verdict in verdicts)

    worst = max(attacks, key=lambda arm: (_rate(passed(arm)), passed(arm).trials))
    attack, control = passed(worst), passed(FAIR_CONTROL.name)
    return Remedy(
        reference_rows=size,
        accepts=accepts,
        worst_attack=worst,
        attack_passed=attack,
        control_passed=control,
        adequate=_rate(attack) <= most_attacks and _rate(control) >= least_controls,
        recommended=False,
    )


def _rate(counted: Share) -> float:
    return counted.rate or 0
